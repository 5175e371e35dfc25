"""Voxel thinning by hashing: time follows the points, and memory the occupied voxels."""

import numpy as np

from regrow.parallel import kernel

FINEST = 1e-6  # of the cloud's extent: a voxel this small merges only duplicates


@kernel
def _slot(x: int, y: int, z: int, mask: int) -> int:
    mixed = x * 0x2545F4914F6CDD1D + y * 0x1B03738712FAD5C9 + z * 0x5851F42D4C957F2D
    return (mixed ^ (mixed >> 32)) & mask


@kernel
def _doubled(table: np.ndarray) -> np.ndarray:
    larger = np.full((2 * len(table), 4), -1, np.int64)
    mask = len(larger) - 1
    for old in range(len(table)):
        if table[old, 3] >= 0:
            slot = _slot(table[old, 0], table[old, 1], table[old, 2], mask)
            while larger[slot, 3] >= 0:
                slot = (slot + 1) & mask
            for column in range(4):
                larger[slot, column] = table[old, column]
    return larger


@kernel
def _fill(
    xyz: np.ndarray, origin: np.ndarray, size: float, table: np.ndarray, voxel: np.ndarray, row: int, count: int
) -> tuple[int, int]:
    """Enter points from `row` on until the table is half full. Return the next row and the voxels so far."""
    mask = len(table) - 1
    while row < len(xyz) and 2 * count < len(table):
        u, v, w = (xyz[row, 0] - origin[0]) / size, (xyz[row, 1] - origin[1]) / size, (xyz[row, 2] - origin[2]) / size
        voxel[row] = -1
        if abs(u) + abs(v) + abs(w) < 1e15:  # false for NaN, infinity and the huge values that stand in for them
            x, y, z = np.int64(np.floor(u + 0.5)), np.int64(np.floor(v + 0.5)), np.int64(np.floor(w + 0.5))
            slot = _slot(x, y, z, mask)
            while table[slot, 3] >= 0 and (table[slot, 0] != x or table[slot, 1] != y or table[slot, 2] != z):
                slot = (slot + 1) & mask
            if table[slot, 3] < 0:
                table[slot, 0], table[slot, 1], table[slot, 2], table[slot, 3] = x, y, z, count
                count += 1
            voxel[row] = table[slot, 3]
        row += 1
    return row, count


def assign_voxels(xyz: np.ndarray, origin: np.ndarray, size: float) -> tuple[np.ndarray, int]:
    """Return each point's voxel (-1 where not finite), numbered as first met, and their count.

    `xyz` is contiguous (N, 3) float64. One voxel is centred on `origin`.
    """
    voxel = np.empty(len(xyz), np.int32)
    table = np.full((1 << 15, 4), -1, np.int64)  # open addressing; a row is a voxel's coordinates and number
    row, count = _fill(xyz, origin, size, table, voxel, 0, 0)
    while row < len(xyz):
        table = _doubled(table)
        row, count = _fill(xyz, origin, size, table, voxel, row, count)
    return voxel, count


def voxel_size_for(xyz: np.ndarray, origin: np.ndarray, extent: float, target: int) -> float:
    """Find a size that leaves about `target` voxels, or that merges only duplicates if fewer points are distinct."""
    finest = FINEST * extent
    if len(xyz) <= target or assign_voxels(xyz, origin, finest)[1] <= target:
        return finest
    size = extent / np.sqrt(target)
    for _ in range(20):
        excess = assign_voxels(xyz, origin, size)[1] / target
        if abs(excess - 1) < 0.02:
            break
        size *= np.sqrt(excess)  # points lie on surfaces, so voxels fall with the square of their size
    return float(size)


@kernel
def voxel_centroids(xyz: np.ndarray, origin: np.ndarray, voxel: np.ndarray, count: int) -> np.ndarray:
    """Return the (count, 3) mean position of each voxel's points, relative to `origin`."""
    sums = np.zeros((count, 4))
    for row in range(len(xyz)):
        if voxel[row] >= 0:
            for axis in range(3):
                sums[voxel[row], axis] += xyz[row, axis] - origin[axis]
            sums[voxel[row], 3] += 1
    for index in range(count):
        for axis in range(3):
            sums[index, axis] /= sums[index, 3]
    return sums[:, :3]


@kernel
def voxel_normals(normals: np.ndarray, voxel: np.ndarray, count: int) -> np.ndarray:
    """Return each voxel's mean unit normal with the sign of its first, or zero where none is usable."""
    sums = np.zeros((count, 3))
    for row in range(len(normals)):
        x, y, z = np.float64(normals[row, 0]), np.float64(normals[row, 1]), np.float64(normals[row, 2])
        index = voxel[row]
        length = np.sqrt(x * x + y * y + z * z)
        if index >= 0 and 0 < length < np.inf:
            if sums[index, 0] * x + sums[index, 1] * y + sums[index, 2] * z < 0:
                length = -length
            for axis in range(3):
                sums[index, axis] += normals[row, axis] / length
    for index in range(count):
        length = np.sqrt(sums[index, 0] ** 2 + sums[index, 1] ** 2 + sums[index, 2] ** 2)
        for axis in range(3):
            sums[index, axis] /= length if length else 1.0
    return sums
