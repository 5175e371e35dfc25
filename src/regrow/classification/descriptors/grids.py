"""Coarse grids over the cube round an object: where its surface lies, and which way it faces there."""

import numpy as np

from regrow.classification.descriptors.posed import (
    PosedDescriptor,
    cell_centres,
    fitted_box,
    joint_histogram,
    require_bins,
    soft_bins,
)
from regrow.classification.shape import Shape

FACINGS = np.eye(4, 3, dtype=int)  # along x, y or z, and oblique


class Occupancy(PosedDescriptor):
    """The share of the points in each of `bins`³ cells."""

    def __init__(self, bins: int = 8, frame: str = "upright") -> None:
        self.bins = require_bins("bins", bins)
        super().__init__(frame, cell_centres(bins, 3)[:, None])

    def __call__(self, shape: Shape) -> np.ndarray:
        return joint_histogram(*(soft_bins(along + 0.5, self.bins) for along in fitted_box(shape, self.frame).points))


class NormalGrid(PosedDescriptor):
    """The same for each of four directions of the normal."""

    def __init__(self, bins: int = 6, frame: str = "upright") -> None:
        self.bins = require_bins("bins", bins)
        cells = cell_centres(bins, 3)
        super().__init__(frame, cells.repeat(len(FACINGS), axis=0)[:, None], np.tile(FACINGS, (len(cells), 1)))

    def __call__(self, shape: Shape) -> np.ndarray:
        box = fitted_box(shape, self.frame)
        along = np.square(np.square(box.axes @ shape.normals[box.rows].T))
        facing = np.vstack([along, np.maximum(1 - along.sum(axis=0), 0)])
        return joint_histogram(*(soft_bins(values + 0.5, self.bins) for values in box.points), facing)
