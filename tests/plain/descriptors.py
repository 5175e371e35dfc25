"""Keypoints and descriptors as their definitions read: float64, all distances, and real angles.

Each descriptor takes all points and normals, the row of one keypoint, and the radius as a length.
"""

import numpy as np
from scipy.spatial.distance import cdist


def near(xyz, row, radius):
    """The other rows within the radius, nearest first."""
    distances = np.linalg.norm(xyz - xyz[row], axis=1)
    order = np.argsort(distances)
    return order[(distances[order] < radius) & (order != row)]


def normal(xyz, row, radius):
    return np.linalg.eigh(np.cov(xyz[[row, *near(xyz, row, radius)]].T))[1][:, 0]


def iss(xyz, resolution):
    saliency = np.zeros(len(xyz))
    for row in range(len(xyz)):
        offsets = xyz[near(xyz, row, 6 * resolution)] - xyz[row]
        third, second, first = np.linalg.eigvalsh(offsets.T @ offsets)
        if len(offsets) >= 4 and second / first < 0.975 and third / second < 0.975:
            saliency[row] = third
    close = cdist(xyz, xyz) < 4 * resolution
    return np.flatnonzero((saliency > 0) & (close.sum(axis=1) >= 5) & (saliency == (close * saliency).max(axis=1)))


def grid(xyz, size):
    nearest = {}
    for row in np.argsort(np.linalg.norm(xyz / size - np.rint(xyz / size), axis=1)):
        nearest.setdefault(tuple(np.rint(xyz[row] / size)), row)
    return sorted(nearest.values())


def spin_image(xyz, normals, row, radius):
    offsets = (xyz[near(xyz, row, radius)] - xyz[row]) / (radius / 8 / np.sqrt(2))
    beta, alpha = offsets @ normals[row], np.linalg.norm(np.cross(offsets, normals[row]), axis=1)
    inside = (abs(beta) < 8) & (alpha < 8)
    across = np.maximum(0, 1 - abs(alpha[inside, None] - np.arange(9)))
    along = np.maximum(0, 1 - abs(beta[inside, None] - np.arange(-8, 9)))
    return (across.T @ along).ravel() / inside.sum()


def shot_frame(xyz, row, radius):
    offsets = xyz[near(xyz, row, radius)] - xyz[row]
    z, _, x = np.linalg.eigh(offsets.T * (radius - np.linalg.norm(offsets, axis=1)) @ offsets)[1].T
    for axis in (x, z):
        sides, middle = np.sign(offsets @ axis), len(offsets) // 2
        axis *= np.sign(sides.sum() or sides[middle - 2 : middle + 3].sum())
    return np.array([x, np.cross(z, x), z])


def spherical(offsets, frame):
    """Azimuth from -π to π, inclination and distance."""
    x, y, z = frame @ offsets.T
    return np.arctan2(y, x), np.arctan2(np.hypot(x, y), z), np.linalg.norm(offsets, axis=1)


def shape_context_in(frame, divisions, xyz, row, radius):
    others = near(xyz, row, radius)
    azimuth, inclination, distance = spherical((xyz[others] - xyz[row]) / radius, frame)
    turns, tilts = np.linspace(0, 2 * np.pi, divisions[0] + 1), np.linspace(0, np.pi, divisions[1] + 1)
    shells = np.geomspace(0.1, 1, divisions[2] + 1)
    density = (cdist(xyz[others], xyz) < radius / 5).sum(axis=1)
    places = [azimuth % (2 * np.pi), inclination, distance.clip(shells[0])]
    sums = np.histogramdd(places, [turns, tilts, shells], weights=1 / density)[0]
    volumes = np.einsum("i,j,k", np.diff(turns), -np.diff(np.cos(tilts)), np.diff(shells**3) / 3)
    return (sums / np.cbrt(volumes)).ravel()


def shape_context(xyz, normals, row, radius):
    centred = xyz - xyz.mean(axis=0)
    longest = np.linalg.svd(centred, full_matrices=False)[2][0]
    y = np.cross(normals[row], longest * np.sign(((centred @ longest) ** 3).sum()))
    y /= np.linalg.norm(y)
    return shape_context_in(np.array([np.cross(y, normals[row]), y, normals[row]]), (12, 11, 15), xyz, row, radius)


def unique_shape_context(xyz, normals, row, radius):
    return shape_context_in(shot_frame(xyz, row, radius), (14, 14, 10), xyz, row, radius)


def shot(xyz, normals, row, radius):
    others, frame = near(xyz, row, radius), shot_frame(xyz, row, radius)
    azimuth, inclination, distance = spherical(xyz[others] - xyz[row], frame)
    # Along each dimension, bins have their middles at the whole numbers.
    places = np.c_[
        (azimuth + np.pi) / (np.pi / 4) - 0.5,
        distance / (radius / 2) - 0.5,
        1.5 - inclination / (np.pi / 2),
        5 + 5 * normals[others] @ frame[2],
    ]
    histogram = np.zeros((8, 2, 2, 11))
    for place in places:
        own = np.rint(place).astype(int)
        for dimension, period in enumerate((8, None, None, 10)):
            off, beside = place[dimension] - own[dimension], own.copy()
            histogram[tuple(own)] += 1 - abs(off)
            beside[dimension] += 1 if off > 0 else -1
            if period:
                beside[dimension] %= period
            if period or beside[dimension] in (0, 1):
                histogram[tuple(beside)] += abs(off)
    return histogram.ravel() / np.linalg.norm(histogram)


def pair_bins(xyz, normals, first, second, bins):
    """The (3, P) bins of θ, α and φ."""
    line = xyz[second] - xyz[first]
    line /= np.linalg.norm(line, axis=1, keepdims=True)
    swap = (abs(np.vecdot(normals[first], line)) < abs(np.vecdot(normals[second], line)))[:, None]
    u, n = np.where(swap, normals[second], normals[first]), np.where(swap, normals[first], normals[second])
    line = np.where(swap, -line, line)
    v = np.cross(line, u)
    v /= np.linalg.norm(v, axis=1, keepdims=True)
    theta = np.arctan2(np.vecdot(np.cross(u, v), n), np.vecdot(u, n))
    features = np.array([theta / np.pi, np.vecdot(v, n), np.vecdot(u, line)])
    return np.floor(bins * (features + 1) / 2).astype(int).clip(0, bins - 1)


def pfh(xyz, normals, row, radius):
    members = np.array([row, *near(xyz, row, radius)])
    first, second = (members[side] for side in np.triu_indices(len(members), 1))
    return 100 * np.bincount([1, 5, 25] @ pair_bins(xyz, normals, first, second, 5), minlength=125) / len(first)


def fpfh(xyz, normals, row, radius):
    blocks = np.zeros((3, 11))
    for other in near(xyz, row, radius):
        partners = near(xyz, other, radius)
        bins = pair_bins(xyz, normals, np.full(len(partners), other), partners, 11)
        blocks += (bins[:, :, None] == np.arange(11)).mean(axis=1) / ((xyz[other] - xyz[row]) ** 2).sum()
    return (100 * blocks / blocks.sum(axis=1, keepdims=True)).ravel()


def potato(count, seed=0):
    """Points on a lumpy closed surface without symmetry."""
    rng = np.random.default_rng(seed)
    directions = sphere(count, seed)
    return directions * (1 + 0.1 * np.sin(directions @ rng.normal(0, 3, (3, 4))).sum(axis=1))[:, None] * [1.5, 1, 0.7]


def sphere(count, seed=0):
    directions = np.random.default_rng(seed).normal(size=(count, 3))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def lattice(side):
    """A square of points one apart, at z = 0."""
    return np.mgrid[:side, :side, :1].reshape(3, -1).T.astype(float)
