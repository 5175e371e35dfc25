"""Leica's PTX: scans one after another, each a grid of `x y z intensity [r g b]` in the scanner's frame."""

import codecs
from pathlib import Path
from typing import BinaryIO

import numpy as np

from regrow.cloud import Cloud
from regrow.errors import RegrowError
from regrow.io.columns import NORMALS, RGB, XYZ, as_declared, check_count, cloud_from_columns, cut_short
from regrow.io.scanners.poses import apply_pose, join_scans
from regrow.io.text.bare_numbers import read_last_columns, read_numbers

# Columns, rows, the scanner's position and its three axes, then the matrix that holds the same pose.
_HEADER_WIDTHS = [1, 1, 3, 3, 3, 3, 4, 4, 4, 4]
_NAMES = {
    3: XYZ,
    4: (*XYZ, "intensity"),
    6: (*XYZ, *RGB),
    7: (*XYZ, "intensity", *RGB),
    10: (*XYZ, "intensity", *RGB, *NORMALS),
}
_MAX_LINE = 4096


def read(path: Path) -> Cloud:
    """Read every scan into the common frame. A cell with no return, 0 0 0, becomes a row of NaN."""
    scans: list[Cloud] = []
    with path.open("rb") as file:
        while header := _read_header(file, len(scans) + 1):
            count, pose = header
            check_count(count + sum(map(len, scans)) or 1)
            if count:
                scans.append(_read_points(file, count, path.stat().st_size))
                apply_pose(scans[-1], pose[:3, :3], pose[3, :3])
    return join_scans(scans)


def _next_line(file: BinaryIO) -> list[bytes]:
    while line := file.readline(_MAX_LINE):
        if words := line.removeprefix(codecs.BOM_UTF8).split():
            return words
    return []


def _read_header(file: BinaryIO, number: int) -> tuple[int, np.ndarray] | None:
    """Return the number of points and the (4, 4) pose, for row vectors. None at the end of the file."""
    lines = [_next_line(file) for _ in _HEADER_WIDTHS]
    if not lines[0]:
        return None
    try:
        pose = np.array(lines[6:], dtype=np.float64)
        if list(map(len, lines)) != _HEADER_WIDTHS or not (lines[0][0] + lines[1][0]).isdigit():
            raise ValueError("lines of other lengths")
    except ValueError:
        raise RegrowError(
            f"is not a PTX file, or is cut short or damaged: scan {number} must start with its columns, its rows, "
            "four lines of three numbers and four lines of four"
        ) from None
    if not np.isfinite(pose).all() or not np.linalg.det(pose[:3, :3]):
        raise RegrowError(f"the file is damaged: the matrix of scan {number} is not a pose")
    return int(lines[0][0]) * int(lines[1][0]), pose


def _read_points(file: BinaryIO, count: int, file_size: int) -> Cloud:
    start = file.tell()
    width = len(_next_line(file))
    if width not in _NAMES or 2 * count * width - 1 > file_size - start:
        raise cut_short(f"{count:,} points of x y z intensity, with or without r g b,")
    file.seek(start)
    values = read_last_columns(file, count, width) or _read_columns(file, count, width, file_size)
    columns = {
        name: as_declared(column, np.dtype(np.uint8)) if name in RGB else column.astype(np.float64, copy=False)
        for name, column in zip(_NAMES[width], values, strict=True)
    }
    scan = cloud_from_columns(columns)
    rows = np.flatnonzero(columns["x"] == 0)
    scan.xyz[rows[~scan.xyz[rows].any(axis=1)]] = np.nan
    return scan


def _read_columns(file: BinaryIO, count: int, width: int, file_size: int) -> list[np.ndarray]:
    parts, missing = [], count * width
    while missing > 0 and file.tell() < file_size:  # more than once only after blank lines
        parts.append(read_numbers(file, -(-missing // width)))
        missing -= len(parts[-1])
        if missing % width:
            break
    if missing:
        raise cut_short(f"{count:,} points of {width} numbers")
    return list((parts[0] if len(parts) == 1 else np.concatenate(parts)).reshape(count, width).T)
