"""Our own format for scenes and results: named NumPy arrays in a zip file, never pickled."""

import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from regrow.cloud import Cloud, Scene
from regrow.errors import RegrowError
from regrow.io.columns import check_count, checked_faces, cut_short, eight_bit
from regrow.result import Segmentation

VERSION = 1
_VERSION_KEY = "regrow_version"
_MAX_DEFLATE_RATIO = 1032


def read(path: Path) -> Cloud:
    """Read `xyz`, `normals`, `rgb` and `faces`. Every other array with a row per point is a field."""
    arrays = _load(path)
    version = arrays.pop(_VERSION_KEY, np.array(VERSION))
    if version.shape or version.dtype.kind not in "iu" or version > VERSION:
        raise RegrowError(f"has format version {version}, and this regrow reads up to {VERSION}: upgrade regrow")
    names = ", ".join(arrays) or "none"
    xyz = _take_triples(arrays, "xyz")
    if xyz is None:
        raise RegrowError(f"has no array named xyz; its arrays are: {names}")
    normals, rgb = (_take_triples(arrays, name, len(xyz)) for name in ("normals", "rgb"))
    faces = _take_triples(arrays, "faces")
    for name in ("instance", "structure", "segment"):
        if name in arrays and arrays[name].shape[:1] != (len(xyz),):
            raise RegrowError(f"{name} has shape {arrays[name].shape}, but there are {len(xyz)} points")
    return Cloud(
        xyz.astype(np.float64, copy=False),
        None if normals is None else normals.astype(np.result_type(normals, np.float32), copy=False),
        None if rgb is None else eight_bit(rgb),
        None if faces is None else checked_faces(faces, len(xyz)),
        {name: values for name, values in arrays.items() if values.shape[:1] == (len(xyz),)},
    )


def _load(path: Path) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {
                member.filename.removesuffix(".npy"): _load_array(archive, member, path.stat().st_size)
                for member in archive.infolist()
                if member.filename.endswith(".npy")
            }
    except RegrowError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError, SyntaxError, TokenError) as error:
        raise RegrowError(f"is not an NPZ file, or is cut short or damaged: {error}") from error


def _load_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, archive_size: int) -> np.ndarray:
    """`np.load` allocates whatever an array's header claims, so compare that with the file first."""
    with archive.open(member) as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            raise RegrowError(f"{member.filename} holds pickled objects, which could run code: save plain arrays")
        if member.filename == "xyz.npy" and shape:
            check_count(shape[0])
        if math.prod(shape) * dtype.itemsize > min(member.file_size, archive_size * _MAX_DEFLATE_RATIO):
            raise cut_short(f"{member.filename} of shape {shape}")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def _take_triples(arrays: dict[str, np.ndarray], name: str, rows: int | None = None) -> np.ndarray | None:
    values = arrays.pop(name, None)
    if values is None or (values.shape[1:] == (3,) and values.dtype.kind in "iuf" and rows in (None, len(values))):
        return values
    raise RegrowError(f"{name} must be numbers of shape ({rows or 'N'}, 3), not {values.dtype} {values.shape}")


def write_result(file: BinaryIO, cloud: Cloud, result: Segmentation) -> None:
    """Write the cloud and `segment`."""
    _save(file, cloud, segment=result.labels)


def write_scene(file: BinaryIO, scene: Scene) -> None:
    """Write the cloud, `instance` and `structure`."""
    _save(file, scene.cloud, instance=scene.instance, structure=scene.structure)


def _save(file: BinaryIO, cloud: Cloud, **labels: np.ndarray) -> None:
    arrays = {_VERSION_KEY: VERSION, "xyz": cloud.xyz, "normals": cloud.normals, "rgb": cloud.rgb, "faces": cloud.faces}
    arrays |= labels
    for name, values in cloud.fields.items():
        while name in arrays:
            name = f"scan_{name}"
        arrays[name] = values
    # np.savez takes the names as keywords, so a field could not be called `file`.
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            if array is not None:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    npy.write_array(member, np.asarray(array), allow_pickle=False)
