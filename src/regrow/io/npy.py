"""NumPy's NPY: a table of numbers or an array with named fields, never pickled."""

import math
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy

from regrow.cloud import Cloud
from regrow.errors import RegrowError
from regrow.io import columns as named
from regrow.io.text.guessing import names_by_value, titles

_TRIPLES = {"xyz": named.XYZ, "normals": named.NORMALS, "rgb": named.RGB}
_MAX_COLUMNS = 4096
BLOCK_BYTES = 1 << 18  # a zip file copies and sums what passes through it, which is quick within the CPU's cache


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype


def read(path: Path) -> Cloud:
    """Read (N, 3 + F) numbers or N records. An image of either, (H, W, ...), is read row by row."""
    with path.open("rb") as file:
        if file.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
            raise RegrowError("is not an NPY file: it does not start as one")
        file.seek(0)
        shape, _, dtype = header = read_header(file, "the file")
        is_table = dtype.kind in "iuf" and len(shape) in (2, 3) and 3 <= shape[-1] <= _MAX_COLUMNS
        if not is_table and not (dtype.names and len(shape) in (1, 2)):
            raise RegrowError(f"holds {dtype} {shape}: expected numbers of shape (N, 3 or more), or fields x, y and z")
        if is_table and len(shape) == 2 and shape[0] == 3 and shape[1] > 64:
            raise RegrowError(f"has shape {shape}, with a point in each column: save its transpose")
        named.check_count(count := math.prod(shape[:-1] if is_table else shape))
        array = read_array(file, header, path.stat().st_size)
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


def read_header(file: BinaryIO, what: str) -> Header:
    """Read from the start of the file to the start of its values."""
    try:
        reader = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        header = Header(*reader(file))
    except (SyntaxError, TokenError, RecursionError) as error:
        raise RegrowError(f"{what} is cut short or damaged: {error}") from error
    if header.dtype.hasobject:
        raise RegrowError(f"{what} holds pickled objects, which could run code: save plain arrays")
    return header


def read_array(file: BinaryIO, header: Header, available: int) -> np.ndarray:
    """Read the rest of a file of at most `available` bytes. `np.load` would allocate whatever its header claims."""
    shape, fortran_order, dtype = header
    too_short = named.cut_short(f"array of shape {shape}")
    if min(shape, default=0) < 0 or math.prod(shape) * max(dtype.itemsize, 1) > available - file.tell():
        raise too_short
    if dtype.kind not in "biuf":  # the names of fields may be UTF-8, which only NumPy's whole reader decodes
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
    array = np.empty(shape, dtype, "F" if fortran_order else "C")
    content = array.reshape(-1, order="A").view(np.uint8)
    for some in named.blocks(len(content), BLOCK_BYTES):
        if file.readinto(content[some]) < some.stop - some.start:  # type: ignore[attr-defined]
            raise too_short
    return array
