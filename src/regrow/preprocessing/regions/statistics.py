"""Regions and their contacts, as sums and extremes, so that merging never goes back to the points."""

from typing import NamedTuple

import numpy as np

from regrow.geometry.vectors import dot, squared_distance
from regrow.parallel import kernel
from regrow.preprocessing.regions.patches import REACH, Surface

# Columns of `Regions.sums`. The last three groups hold 3 or 6 values; products are xx, yy, zz, xy, xz, yz.
POINTS, AREA, CURVATURE, COLOUR_SQUARES, COLOUR, POSITION, PRODUCTS, NORMAL_PRODUCTS = 0, 1, 2, 3, 4, 7, 10, 16
REGION_SUMS = 22
# Columns of `Regions.contacts`. TOUCHING counts the pairs that are within reach, and LENGTH their spacings.
PAIRS, TOUCHING, LENGTH, GAP, COSINE, STEP, COLOUR_STEP, ROUGHNESS, PLACE, PLACE_SQUARES = 0, 1, 2, 3, 4, 5, 6, 7, 8, 11
CONTACT_SUMS = 14
SIDED = 6
DIAGONAL = np.float32(np.sqrt(0.5))


class Regions(NamedTuple):
    """R regions, and E pairs of them whose points are among each other's nearest neighbours."""

    sums: np.ndarray  # (R, REGION_SUMS) over the points
    low: np.ndarray  # (R, 5) least coordinate along x, y, z and the two horizontal diagonals
    high: np.ndarray  # (R, 5)
    pairs: np.ndarray  # (E, 2) ascending, the lower region first
    contacts: np.ndarray  # (E, CONTACT_SUMS) over the pairs of neighbouring points
    gaps: np.ndarray  # (E,) the least distance of such a pair, in metres
    attributes: np.ndarray  # (R, A) further sums, which attributes.py defines
    borders: np.ndarray  # (E, B) float32 likewise. The last SIDED columns come in twos, one for each region of the pair


@kernel
def _sum_points(surface: Surface, patch: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sums = np.zeros((count, REGION_SUMS))
    low, high = np.full((count, 5), np.inf, np.float32), np.full((count, 5), -np.inf, np.float32)
    xyz, normals, colours = surface.xyz, surface.normals, surface.colours
    for point in range(len(patch)):
        own = patch[point]
        sums[own, POINTS] += 1
        sums[own, AREA] += surface.spacing[point] ** 2
        sums[own, CURVATURE] += surface.curvature[point]
        sums[own, COLOUR_SQUARES] += dot(colours, point, colours, point)
        for axis in range(3):
            sums[own, COLOUR + axis] += colours[point, axis]
            sums[own, POSITION + axis] += xyz[point, axis]
        for column, (a, b) in enumerate(((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))):
            sums[own, PRODUCTS + column] += np.float64(xyz[point, a]) * xyz[point, b]
            sums[own, NORMAL_PRODUCTS + column] += normals[point, a] * normals[point, b]
        x, y, z = xyz[point, 0], xyz[point, 1], xyz[point, 2]
        for axis, value in enumerate((x, y, z, (x + y) * DIAGONAL, (x - y) * DIAGONAL)):
            low[own, axis], high[own, axis] = min(low[own, axis], value), max(high[own, axis], value)
    return sums, low, high


@kernel
def _sum_contacts(surface: Surface, patch: np.ndarray, order: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """One row for each patch and each patch that it sees. `order` lists the points patch by patch."""
    xyz, normals, curvature, colours, spacing, neighbours, distances = surface
    row_of = np.full(count, -1)
    seen_by = np.full(count, -1)
    rows = 0
    for point in order:
        for other in neighbours[point]:
            if patch[other] != patch[point] and seen_by[patch[other]] != patch[point]:
                seen_by[patch[other]] = patch[point]
                rows += 1
    pairs, sums, gaps = np.empty((rows, 2), np.int32), np.zeros((rows, CONTACT_SUMS)), np.full(rows, np.inf, np.float32)
    seen_by[:], rows = -1, 0
    for point in order:
        own = patch[point]
        for slot in range(neighbours.shape[1]):
            other = neighbours[point, slot]
            theirs = patch[other]
            if theirs == own:
                continue
            if seen_by[theirs] != own:
                seen_by[theirs], row_of[theirs], pairs[rows, 0], pairs[rows, 1] = own, rows, own, theirs
                rows += 1
            row, distance, unit = row_of[theirs], distances[point, slot], min(spacing[point], spacing[other])
            gaps[row] = min(gaps[row], distance)
            sums[row, PAIRS] += 1
            if distance < REACH / 2 * unit:
                sums[row, TOUCHING] += 1
                sums[row, LENGTH] += unit
            sums[row, GAP] += distance / unit
            sums[row, COSINE] += abs(dot(normals, point, normals, other))
            sums[row, STEP] += abs(dot(xyz, other, normals, point) - dot(xyz, point, normals, point)) / unit
            sums[row, COLOUR_STEP] += np.sqrt(squared_distance(colours, point, colours, other))
            sums[row, ROUGHNESS] += np.sqrt(curvature[point])
            for axis in range(3):
                middle = (np.float64(xyz[point, axis]) + xyz[other, axis]) / 2
                sums[row, PLACE + axis] += middle
                sums[row, PLACE_SQUARES + axis] += middle * middle
    return pairs, sums, gaps


def describe_patches(surface: Surface, patch: np.ndarray, count: int) -> Regions:
    """The regions that patches are before any merging."""
    seen = _sum_contacts(surface, patch, np.argsort(patch, kind="stable"), count)
    nothing_more = np.empty((count, 0)), np.empty((len(seen[0]), 0), np.float32)
    return merge(Regions._make([*_sum_points(surface, patch, count), *seen, *nothing_more]), np.arange(count))


def merge(regions: Regions, group: np.ndarray) -> Regions:
    """Unite the regions of each group. `group` (R,) numbers the groups from 0 without gaps."""
    count, ends = int(group.max()) + 1, group[regions.pairs].astype(np.int64)
    first, second = np.minimum(ends[:, 0], ends[:, 1]), np.maximum(ends[:, 0], ends[:, 1])
    between = np.flatnonzero(first != second)
    keys, pair = np.unique(first[between] * count + second[between], return_inverse=True)
    pairs = np.column_stack(np.divmod(keys, count)).astype(np.int32)
    sums, low, high, *rest = _unite(regions, group, count, between, pair, len(keys))
    return Regions(sums, low, high, pairs, *rest)


def crop(regions: Regions, kept: np.ndarray) -> Regions:
    """Only those where `kept` is true."""
    sums, low, high, pairs, contacts, gaps, attributes, borders = regions
    both = kept[pairs].all(axis=1)
    pairs = (np.cumsum(kept, dtype=np.int32) - 1)[pairs[both]]
    return Regions(
        sums[kept], low[kept], high[kept], pairs, contacts[both], gaps[both], attributes[kept], borders[both]
    )


@kernel
def _unite(
    regions: Regions, group: np.ndarray, count: int, between: np.ndarray, pair: np.ndarray, pairs: int
) -> tuple[np.ndarray, ...]:
    sums, contacts = np.zeros((count, REGION_SUMS)), np.zeros((pairs, CONTACT_SUMS))
    low, high = np.full((count, 5), np.inf, np.float32), np.full((count, 5), -np.inf, np.float32)
    gaps = np.full(pairs, np.inf, np.float32)
    attributes = np.zeros((count, regions.attributes.shape[1]))
    borders = np.zeros((pairs, regions.borders.shape[1]), np.float32)
    for old, new in enumerate(group):
        for column in range(attributes.shape[1]):
            attributes[new, column] += regions.attributes[old, column]
        for column in range(REGION_SUMS):
            sums[new, column] += regions.sums[old, column]
        for axis in range(5):
            low[new, axis] = min(low[new, axis], regions.low[old, axis])
            high[new, axis] = max(high[new, axis], regions.high[old, axis])
    for index, old in enumerate(between):
        gaps[pair[index]] = min(gaps[pair[index]], regions.gaps[old])
        for column in range(CONTACT_SUMS):
            contacts[pair[index], column] += regions.contacts[old, column]
        swapped, sided = group[regions.pairs[old, 0]] > group[regions.pairs[old, 1]], borders.shape[1] - SIDED
        for column in range(borders.shape[1]):
            source = sided + ((column - sided) ^ 1) if swapped and column >= sided else column
            borders[pair[index], column] += regions.borders[old, source]
    return sums, low, high, contacts, gaps, attributes, borders
