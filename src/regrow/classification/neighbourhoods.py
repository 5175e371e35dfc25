"""Radius search on a grid whose columns are runs of sorted points."""

from typing import NamedTuple

import numpy as np

from regrow.errors import RegrowError
from regrow.parallel import kernel

MAX_PAIRS = 2**26  # of a centre and a neighbour in one search: 256 MB, and every pair of 8,192 points
MAX_CELLS = 64  # along an axis; points beyond them fall in the outermost, so far strays cost nothing


class Neighbourhoods(NamedTuple):
    """The points nearer than `radius` to centre k, itself first, are `rows[starts[k]:starts[k + 1]]`."""

    centres: np.ndarray  # (K,) uint32. Rows are unsigned, which spares numba a test for negative indices
    starts: np.ndarray  # (K + 1,) int64
    rows: np.ndarray  # uint32
    radius: float

    @property
    def sizes(self) -> np.ndarray:
        return self.starts[1:] - self.starts[:-1]


class Grid(NamedTuple):
    """Points sorted by cell, with z running fastest."""

    points: np.ndarray  # (3, N) float32, sorted
    rows: np.ndarray  # (N,) uint32: the input row of each
    starts: np.ndarray  # the first point of each cell, then N
    corner: np.ndarray  # (3,) float64
    cells: np.ndarray  # (3,) int64
    per_length: float  # cells to a unit of length


@kernel
def _cell(position: float, cells: int) -> int:
    return int(min(max(position, 0.0), cells - 1.0))


@kernel
def _lay_out(xyz: np.ndarray, per_length: float, corner: np.ndarray, cells: np.ndarray) -> None:
    reach = MAX_CELLS / 2 / per_length
    for axis in range(3):
        low = high = 0.0
        for row in range(len(xyz)):
            low, high = min(low, xyz[row, axis]), max(high, xyz[row, axis])
        corner[axis] = max(low, -reach)
        cells[axis] = _cell((high - corner[axis]) * per_length, MAX_CELLS) + 1


@kernel
def _sort(xyz: np.ndarray, grid: Grid, cell_of: np.ndarray) -> None:
    points, rows, starts, corner, cells, per_length = grid
    for row in range(len(xyz)):
        cell = 0
        for axis in range(3):
            cell = cell * cells[axis] + _cell((xyz[row, axis] - corner[axis]) * per_length, cells[axis])
        cell_of[row] = cell
        starts[cell] += 1
    total = 0
    for cell in range(len(starts)):
        total += starts[cell]
        starts[cell] = total
    for row in range(len(xyz) - 1, -1, -1):
        starts[cell_of[row]] -= 1
        slot = starts[cell_of[row]]
        points[0, slot], points[1, slot], points[2, slot], rows[slot] = xyz[row, 0], xyz[row, 1], xyz[row, 2], row


def _build_grid(xyz: np.ndarray, size: float) -> Grid:
    corner, cells = np.empty(3), np.empty(3, np.int64)
    _lay_out(xyz, 1 / size, corner, cells)
    points, rows = np.empty((3, len(xyz)), np.float32), np.empty(len(xyz), np.uint32)
    grid = Grid(points, rows, np.zeros(cells.prod() + 1, np.uint32), corner, cells, 1 / size)
    _sort(xyz, grid, np.empty(len(xyz), np.uint32))
    return grid


@kernel
def _search(xyz: np.ndarray, grid: Grid, found: Neighbourhoods, first: int) -> int:
    """Fill in the centres from `first` on while a whole cloud would still fit. Return the next one."""
    points, rows, starts, corner, cells, per_length = grid
    out, limit = found.rows, np.float32(found.radius * found.radius)
    reach = found.radius * per_length * 1.0001  # a little more, for float32's rounding of the distance
    count = np.uint64(found.starts[first])
    for index in range(first, len(found.centres)):
        if np.int64(count) + len(xyz) >= len(out):
            return index
        centre = found.centres[index]
        x, y, z = xyz[centre, 0], xyz[centre, 1], xyz[centre, 2]
        u, v, w = (x - corner[0]) * per_length, (y - corner[1]) * per_length, (z - corner[2]) * per_length
        out[count] = centre
        count += np.uint64(1)
        front, back = _cell(v - reach, cells[1]), _cell(v + reach, cells[1])
        bottom, top = _cell(w - reach, cells[2]), _cell(w + reach, cells[2])
        for i in range(_cell(u - reach, cells[0]), _cell(u + reach, cells[0]) + 1):
            for j in range(front, back + 1):
                column = (i * cells[1] + j) * cells[2]
                for slot in range(starts[column + bottom], starts[column + top + 1]):
                    at = np.uint64(slot)
                    dx, dy, dz = points[0, at] - x, points[1, at] - y, points[2, at] - z
                    out[count] = rows[at]  # kept or overwritten: a branch here could not be predicted
                    squared = dx * dx + dy * dy + dz * dz
                    count += np.uint64((squared < limit) & (squared > 0))
        found.starts[index + 1] = count
    return len(found.centres)


def find_neighbourhoods(xyz: np.ndarray, centres: np.ndarray, radius: float) -> Neighbourhoods:
    """Search contiguous (N, 3) float32 points that lie round the origin, from their rows `centres`."""
    grid = _build_grid(xyz, radius / 2)
    starts, rows = np.zeros(len(centres) + 1, np.int64), np.empty(8 * len(xyz), np.uint32)
    found = Neighbourhoods(centres.astype(np.uint32), starts, rows, float(radius))
    done = 0
    while (done := _search(xyz, grid, found, done)) < len(centres):
        filled = int(starts[done])
        if filled > MAX_PAIRS:
            raise RegrowError(f"more than {MAX_PAIRS:,} pairs of points are neighbours: lower max_points or the radius")
        rows = np.empty(min(2 * filled * len(centres) // done, MAX_PAIRS) + len(xyz) + 1, np.uint32)
        rows[:filled] = found.rows[:filled]
        found = found._replace(rows=rows)
    return found._replace(rows=rows[: starts[-1]])
