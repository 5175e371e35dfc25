"""Global descriptors that need no pose: size, a height profile, and the statistics of point pairs."""

import numpy as np

from regrow.classification.descriptors.base import Descriptor
from regrow.classification.descriptors.posed import fitted_box, joint_histogram, soft_bins
from regrow.classification.shape import Shape

THINNEST = 0.01  # of the longest side: keeps logarithms and ratios finite for a flat object


class Size(Descriptor):
    """The logarithms of the spread and the extent along each principal axis. It alone depends on the unit."""

    size = 6

    def __call__(self, shape: Shape) -> np.ndarray:
        lengths = np.append(np.sqrt(shape.eigenvalues), shape.extents)
        return np.log(lengths + THINNEST * lengths.max()).astype(np.float32)


class HeightProfile(Descriptor):
    """How the points spread over height, and from the middle of the upright box to its sides."""

    LEVELS, RINGS = 12, 4
    size = LEVELS * RINGS

    def __call__(self, shape: Shape) -> np.ndarray:
        box = fitted_box(shape, "upright")
        x, y, z = box.points / np.maximum(box.sides, THINNEST)[:, None]
        ring = 2 * np.maximum(np.abs(x), np.abs(y))
        return joint_histogram(soft_bins(z + 0.5, self.LEVELS), soft_bins(ring, self.RINGS))


class PointPairs(Descriptor):
    """Distances and angles of random pairs of points with their normals (Wahl 2003). No turn changes them."""

    PAIRS, LENGTHS, TURNS, SLOPES = 4096, 8, 3, 4
    LONGEST = 3.0  # times the root mean square distance from the middle
    size = LENGTHS * TURNS * SLOPES**2

    def __init__(self) -> None:
        self.draws = np.random.default_rng(0).random((2, self.PAIRS))

    def __call__(self, shape: Shape) -> np.ndarray:
        first, second = (self.draws * len(shape)).astype(np.intp)
        points = (shape.centred.T / np.sqrt(shape.eigenvalues.sum())).astype(np.float32)
        join = points.take(first, axis=1) - points.take(second, axis=1)
        ours, theirs = shape.normals.T.take(first, axis=1), shape.normals.T.take(second, axis=1)
        length = np.sqrt((join * join).sum(axis=0))
        slopes = [np.abs((join * normals).sum(axis=0)) / (length + 1e-9) for normals in (ours, theirs)]
        return joint_histogram(
            soft_bins(length / self.LONGEST, self.LENGTHS),
            soft_bins(np.abs((ours * theirs).sum(axis=0)), self.TURNS),
            soft_bins(np.maximum(*slopes), self.SLOPES),
            soft_bins(np.minimum(*slopes), self.SLOPES),
        )
