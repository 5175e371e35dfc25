"""Exact nearest neighbours from a balanced k-d tree."""

from functools import partial
from typing import NamedTuple

import numpy as np

from regrow.parallel import kernel, spread

LEAF_SIZE = 24


class Tree(NamedTuple):
    """Cell i has the children 2i + 1 and 2i + 2, which halve its range of rows."""

    xyz: np.ndarray  # (N, 3) float32, in tree order
    order: np.ndarray  # (N,) the input row of each
    axis: np.ndarray  # per inner cell
    split: np.ndarray


@kernel
def _partition(xyz: np.ndarray, order: np.ndarray, axis: int, low: int, high: int, middle: int) -> None:
    """Hoare's selection on rows low..high inclusive: `middle` gets the row that sorting would put there."""
    while low < high:
        pivot = xyz[middle, axis]
        left, right = low, high
        while left <= right:
            while xyz[left, axis] < pivot:
                left += 1
            while xyz[right, axis] > pivot:
                right -= 1
            if left <= right:
                for column in range(3):
                    xyz[left, column], xyz[right, column] = xyz[right, column], xyz[left, column]
                order[left], order[right] = order[right], order[left]
                left += 1
                right -= 1
        if right < middle:
            low = left
        if middle < left:
            high = right


@kernel
def _split_cells(tree: Tree) -> None:
    xyz = tree.xyz
    ranges = np.empty((2 * len(tree.axis) + 1, 2), np.int64)
    ranges[0, 0], ranges[0, 1] = 0, len(xyz)
    for cell in range(len(tree.axis)):
        start, stop = ranges[cell, 0], ranges[cell, 1]
        widest = -1.0
        for axis in range(3):
            low = high = xyz[start, axis]
            for row in range(start, stop):
                low, high = min(low, xyz[row, axis]), max(high, xyz[row, axis])
            if high - low > widest:
                widest, tree.axis[cell] = high - low, axis
        middle = (start + stop) // 2
        _partition(xyz, tree.order, np.int64(tree.axis[cell]), start, stop - 1, middle)
        tree.split[cell] = xyz[middle, tree.axis[cell]]
        ranges[2 * cell + 1, 0], ranges[2 * cell + 1, 1] = start, middle
        ranges[2 * cell + 2, 0], ranges[2 * cell + 2, 1] = middle, stop


def build_tree(xyz: np.ndarray) -> Tree:
    """Index finite (N, 3) points that lie around a local origin. Tree order keeps near points near in memory."""
    inner = 2 ** (len(xyz) // LEAF_SIZE).bit_length() - 1
    points = np.array(xyz, np.float32, order="C")
    tree = Tree(points, np.arange(len(xyz), dtype=np.int32), np.zeros(inner, np.int8), np.zeros(inner, np.float32))
    _split_cells(tree)
    return tree


@kernel
def _search(tree: Tree, neighbours: np.ndarray, distances: np.ndarray, first: int, last: int) -> None:
    xyz, axes, splits = tree.xyz, tree.axis, tree.split
    k = neighbours.shape[1]
    cells = np.empty((64, 3), np.int64)  # a stack of (cell, start, stop)
    gaps = np.empty(64)
    best = np.empty(k)
    found = np.empty(k, np.int32)
    for query in range(first, last):
        x, y, z = np.float64(xyz[query, 0]), np.float64(xyz[query, 1]), np.float64(xyz[query, 2])
        best[:] = np.inf
        cells[0, 0], cells[0, 1], cells[0, 2], gaps[0] = 0, 0, len(xyz), 0.0
        depth, filled = 1, 0
        while depth:
            depth -= 1
            if gaps[depth] >= best[k - 1]:
                continue
            cell, start, stop, gap = cells[depth, 0], cells[depth, 1], cells[depth, 2], gaps[depth]
            while cell < len(axes):
                offset = np.float64(xyz[query, axes[cell]]) - splits[cell]
                middle = (start + stop) // 2
                gaps[depth] = max(gap, offset * offset)
                if offset < 0:
                    cells[depth, 0], cells[depth, 1], cells[depth, 2] = 2 * cell + 2, middle, stop
                    cell, stop = 2 * cell + 1, middle
                else:
                    cells[depth, 0], cells[depth, 1], cells[depth, 2] = 2 * cell + 1, start, middle
                    cell, start = 2 * cell + 2, middle
                depth += 1
            for row in range(start, stop):
                squared = (xyz[row, 0] - x) ** 2 + (xyz[row, 1] - y) ** 2 + (xyz[row, 2] - z) ** 2
                if squared < best[k - 1] and row != query:
                    slot = min(filled, k - 1)
                    filled += 1
                    while slot and best[slot - 1] > squared:
                        best[slot], found[slot] = best[slot - 1], found[slot - 1]
                        slot -= 1
                    best[slot], found[slot] = squared, row
        for slot in range(k):
            neighbours[query, slot], distances[query, slot] = found[slot], np.sqrt(best[slot])


def nearest_neighbours(tree: Tree, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (N, k) rows of `tree.xyz` nearest to each of its points, itself left out, and their distances."""
    count = len(tree.xyz)
    if not 0 < k < count:
        raise ValueError(f"{count} points cannot have {k} neighbours each")
    neighbours, distances = np.empty((count, k), np.int32), np.empty((count, k), np.float32)
    spread(partial(_search, tree, neighbours, distances), count, grain=2000)
    return neighbours, distances
