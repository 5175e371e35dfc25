"""The Point Cloud Library's PCD, through pypcd4."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from pypcd4 import Encoding, MetaData, PointCloud

from regrow.cloud import Cloud
from regrow.errors import RegrowError
from regrow.io.columns import RGB, XYZ, check_count, check_unique, cloud_from_columns, cut_short, find_names, is_whole

_MAX_HEADER_BYTES = 1 << 16
_MAX_LZF_RATIO = 88  # a back-reference of 3 bytes stands for at most 264
_PACKED = ("rgb", "rgba")
_PADDING = "#$%&~~"  # how pypcd4 starts the name that it gives a padding field, `_`


def read(path: Path) -> Cloud:
    """Read all three encodings. VIEWPOINT is the sensor's pose, and as in PCL it does not move the points."""
    with path.open("rb") as file:
        header = _read_header(file)
        check_count(header.points)
        check_unique(header.fields)
        try:
            _check_size(file, header, path.stat().st_size - file.tell())
            table = _read_ascii(file, header) if header.data == Encoding.ASCII else PointCloud.from_path(path).pc_data
            if len(table) != header.points:
                raise ValueError("another number of rows")
        except (ValueError, LookupError, RuntimeError, TypeError, struct.error) as error:
            raise cut_short(f"{header.points:,} points") from error
    return cloud_from_columns(_unpack_colour(_columns(table, header)))


def _read_header(file: BinaryIO) -> MetaData:
    lines: list[str] = []
    while (line := file.readline(_MAX_HEADER_BYTES)) and file.tell() < _MAX_HEADER_BYTES:
        lines.append(line.decode("utf-8-sig", errors="replace").strip())
        if lines[-1].startswith("DATA"):
            break
    else:
        raise RegrowError("is not a PCD file, or is cut short: its header has no DATA line")
    try:
        # The versions differ only in which lines they may leave out. Without COUNT, every field is one number.
        ones = [f"COUNT {'1 ' * len(line.split()[1:])}" for line in lines if line.startswith("FIELDS")]
        header = MetaData.parse_header([*ones, *lines, "VERSION 0.7"])
    except (ValueError, IndexError) as error:
        raise RegrowError("the header is damaged: it needs valid FIELDS, SIZE, TYPE, WIDTH, POINTS and DATA") from error
    if not len(header.fields) == len(header.size) == len(header.type) == len(header.count):
        raise RegrowError("the header is damaged: FIELDS, SIZE, TYPE and COUNT differ in length")
    return header


def _check_size(file: BinaryIO, header: MetaData, available: int) -> None:
    """pypcd4 allocates whatever the header claims, so compare that with the file first."""
    claimed = header.points * sum(size * count for size, count in zip(header.size, header.count, strict=True))
    if header.data == Encoding.ASCII:
        fits = 2 * header.points * sum(header.count) - 1 <= available
    elif header.data == Encoding.BINARY:
        fits = claimed <= available
    else:
        packed, unpacked = struct.unpack("<II", file.read(8))
        fits = packed <= available - 8 and claimed == unpacked <= packed * _MAX_LZF_RATIO
    if not fits:
        raise ValueError("fewer bytes than the header claims")


def _read_ascii(file: BinaryIO, header: MetaData) -> np.ndarray:
    # pypcd4 would round to the declared 4 bytes, which moves survey coordinates by decimetres.
    sizes = [
        8 if name.lower() in XYZ + _PACKED else size for name, size in zip(header.fields, header.size, strict=True)
    ]
    return np.loadtxt(file, header.derive(size=tuple(sizes)).build_dtype(), ndmin=1)


def _columns(table: np.ndarray, header: MetaData) -> dict[str, np.ndarray]:
    columns = {}
    for name, count in zip(header.fields, header.count, strict=True):
        if name.startswith(_PADDING):
            continue
        if count == 1:
            columns[name] = table[name]
            continue
        columns[name] = structured_to_unstructured(table[[f"{name}__{index:04d}" for index in range(count)]])
        if header.data not in (Encoding.ASCII, Encoding.BINARY):
            # PCL compresses a field point by point, but pypcd4 cuts it up as if it were `count` whole columns.
            columns[name] = columns[name].T.reshape(-1, count)
    return columns


def _unpack_colour(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Split 0xAARRGGBB, which is stored as a number or as the float with the same bits."""
    found = find_names(columns, [[name] for name in _PACKED])
    if not found or columns[found[0]].ndim > 1:
        return columns
    packed = columns.pop(found[0])
    with np.errstate(invalid="ignore"):  # some colours have the bits of a signalling NaN
        as_bits = packed.dtype.kind == "f" and not is_whole(packed, 0, 2**32 - 1)
    bits = packed.astype("<f4" if as_bits else "<u4")
    blue, green, red, alpha = bits.view(np.uint8).reshape(-1, 4).T
    columns.update(zip(RGB, (red, green, blue), strict=True))
    if found[0].lower() == "rgba" and alpha.any():
        columns["alpha"] = alpha
    return columns
