"""NumPy's NPY: a table of numbers or an array with named fields, never pickled."""

import math
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from regrow.cloud import Cloud
from regrow.errors import RegrowError
from regrow.io import columns as named
from regrow.io.text.guessing import names_by_value, titles

_TRIPLES = {"xyz": named.XYZ, "normals": named.NORMALS, "rgb": named.RGB}
_MAX_COLUMNS = 4096


def read(path: Path) -> Cloud:
    """Read (N, 3 + F) numbers or N records. An image of either, (H, W, ...), is read row by row."""
    with path.open("rb") as file:
        if file.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
            raise RegrowError("is not an NPY file: it does not start as one")
        file.seek(0)
        shape, dtype = read_header(file, "the file")
        is_table = dtype.kind in "iuf" and len(shape) in (2, 3) and 3 <= shape[-1] <= _MAX_COLUMNS
        if not is_table and not (dtype.names and len(shape) in (1, 2)):
            raise RegrowError(f"holds {dtype} {shape}: expected numbers of shape (N, 3 or more), or fields x, y and z")
        if is_table and len(shape) == 2 and shape[0] == 3 and shape[1] > 64:
            raise RegrowError(f"has shape {shape}, with a point in each column: save its transpose")
        named.check_count(count := math.prod(shape[:-1] if is_table else shape))
        array = read_array(file, "the file", path.stat().st_size)
    if not is_table:
        return named.with_unpacked_colour(named.cloud_from_columns(_record_columns(array.reshape(count))))
    if shape[-1] == 3:
        return Cloud(np.ascontiguousarray(array.reshape(count, 3), np.float64))
    columns = dict(enumerate(array.reshape(count, -1).T))
    names = titles(list(columns), names_by_value(columns))
    return named.cloud_from_columns(dict(zip(names, columns.values(), strict=True)))


def _record_columns(records: np.ndarray) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    for name in records.dtype.names or ():
        if name in _TRIPLES and records[name].shape[1:] == (3,):
            columns.update(zip(_TRIPLES[name], records[name].T, strict=True))
        else:
            columns[name] = records[name]
    return columns


def read_header(file: BinaryIO, what: str) -> tuple[tuple[int, ...], np.dtype]:
    """Return an array's shape and type."""
    try:
        reader = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = reader(file)
    except (SyntaxError, TokenError, RecursionError) as error:
        raise RegrowError(f"{what} is cut short or damaged: {error}") from error
    if dtype.hasobject:
        raise RegrowError(f"{what} holds pickled objects, which could run code: save plain arrays")
    return shape, dtype


def read_array(file: BinaryIO, what: str, available: int) -> np.ndarray:
    """Read a file of at most `available` bytes. `np.load` would allocate whatever its header claims."""
    file.seek(0)
    shape, dtype = read_header(file, what)
    if min(shape, default=0) < 0 or math.prod(shape) * max(dtype.itemsize, 1) > available - file.tell():
        raise named.cut_short(f"array of shape {shape}")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
