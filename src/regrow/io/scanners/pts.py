"""Leica's PTS: scans one after another, each a line with its number of points and rows of `x y z intensity r g b`."""

from pathlib import Path

import numpy as np

from regrow.cloud import Cloud
from regrow.errors import RegrowError
from regrow.io.columns import check_count, cut_short
from regrow.io.text.layout import find_layout
from regrow.io.text.table import cloud_from_table, read_table


def read(path: Path) -> Cloud:
    """Read every scan. They are in one frame already."""
    layout = find_layout(path)
    table = read_table(path, layout)
    first, *others = table.columns
    counts, is_count = [layout.count or 0], np.zeros(len(table), bool)
    if table[others[0]].hasnans:
        is_count = table[others].isna().to_numpy().all(axis=1)
        counts += [_count(cell, line) for line, cell in table[first][is_count].items()]
    sizes = np.diff([-1, *np.flatnonzero(is_count), len(table)]) - 1
    check_count(max(sum(counts), len(table)))
    for number, (count, size) in enumerate(zip(counts, sizes, strict=True), 1):
        if size < count:
            raise cut_short(f"{count:,} points of scan {number}")
    cloud = cloud_from_table(table[~is_count] if is_count.any() else table, layout, intensity_first=True)
    if len(sizes) > 1:
        cloud.fields.setdefault("scan_index", np.arange(len(sizes), dtype=np.min_scalar_type(len(sizes))).repeat(sizes))
    return cloud


def _count(cell: float | str, line: int) -> int:
    if not (digits := str(cell).strip().removesuffix(".0")).isdecimal():
        raise RegrowError(f"line {line}: {str(cell)[:40]!r} is neither a point nor a number of points")
    return int(digits)
