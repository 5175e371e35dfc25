"""Voxel thinning by hashing: time follows the points, and memory the occupied voxels."""

import numpy as np

from regrow.parallel import kernel

FINEST = 1e-6  # of the cloud's extent: a voxel this small merges only duplicates
BLOCK = 1 << 13  # points hashed before any is looked up, so that the look-ups can wait for memory together


@kernel
def _doubled(table: np.ndarray) -> np.ndarray:
    larger = np.full((2 * len(table), 2), -1, np.int64)
    mask = len(larger) - 1
    for old in range(len(table)):
        if table[old, 1] >= 0:
            slot = (table[old, 0] >> 32) & mask
            while larger[slot, 1] >= 0:
                slot = (slot + 1) & mask
            larger[slot, 0], larger[slot, 1] = table[old, 0], table[old, 1]
    return larger


@kernel
def _hash(xyz: np.ndarray, origin: np.ndarray, size: float, keys: np.ndarray) -> None:
    """An odd key for each point's voxel, and 0 for none. Two voxels with one key are over a million voxels apart."""
    for row in range(len(xyz)):
        u, v, w = (xyz[row, 0] - origin[0]) / size, (xyz[row, 1] - origin[1]) / size, (xyz[row, 2] - origin[2]) / size
        keys[row] = 0
        if abs(u) + abs(v) + abs(w) < 1e15:  # false for NaN, infinity and the huge values that stand in for them
            x, y, z = np.int64(np.floor(u + 0.5)), np.int64(np.floor(v + 0.5)), np.int64(np.floor(w + 0.5))
            keys[row] = 2 * (x * 0x2545F4914F6CDD1D + y * 0x1B03738712FAD5C9 + z * 0x5851F42D4C957F2D) + 1


@kernel
def _number(keys: np.ndarray, table: np.ndarray, voxel: np.ndarray, count: int) -> int:
    """Enter the keys in a table that has room for them. Return the voxels so far."""
    mask = len(table) - 1
    for row in range(len(keys)):
        slot = (keys[row] >> 32) & mask
        while table[slot, 0] != keys[row] and table[slot, 1] >= 0:
            slot = (slot + 1) & mask
        if table[slot, 1] < 0 and keys[row]:
            table[slot, 0], table[slot, 1] = keys[row], count
            count += 1
        voxel[row] = table[slot, 1]
    return count


def assign_voxels(xyz: np.ndarray, origin: np.ndarray, size: float) -> tuple[np.ndarray, int]:
    """Return each point's voxel (-1 where not finite), numbered as first met, and their count.

    `xyz` is contiguous (N, 3) float64. One voxel is centred on `origin`.
    """
    voxel, keys, count = np.empty(len(xyz), np.int32), np.empty(BLOCK, np.int64), 0
    table = np.full((4 * BLOCK, 2), -1, np.int64)  # open addressing; a row is a voxel's key and number
    for start in range(0, len(xyz), BLOCK):
        block = xyz[start : start + BLOCK]
        if 2 * (count + len(block)) > len(table):
            table = _doubled(table)
        _hash(block, origin, size, keys)
        count = _number(keys[: len(block)], table, voxel[start:], count)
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
