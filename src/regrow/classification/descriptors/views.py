"""Histograms of oriented gradients (Dalal and Triggs 2005) of an object's six depth images."""

import numpy as np

from regrow.classification.descriptors.posed import PosedDescriptor, cell_centres, fitted_box, require_bins, soft_bins
from regrow.classification.shape import Shape
from regrow.errors import require_choice

COMPASS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
IMAGE_AXES = np.eye(3, dtype=int)[[[1, 2], [0, 2], [0, 1]]]  # of the views along x, y and z
BLUR = 0.7  # pixels
BACKDROP = 0.5  # how far the background lies behind the cube, in its sides
FLATTEST = 0.05  # of the longest side: stretching a thinner one further would only magnify its noise


class DepthViews(PosedDescriptor):
    """Each image has `pixels`² pixels, and `cells`² histograms of eight directions.

    With `stretch` the object's box fills the images: they then show its layout, and leave its proportions to the grids.
    """

    def __init__(self, pixels: int = 20, cells: int = 4, frame: str = "upright", stretch: bool = False) -> None:
        require_choice("stretch", stretch, (False, True))
        self.pixels, self.stretch = require_bins("pixels", pixels), stretch
        self.pooling = soft_bins((np.arange(pixels) + 0.5) / pixels, require_bins("cells", cells))
        self.compass = (COMPASS / np.hypot(*COMPASS.T)[:, None]).astype(np.float32)
        offsets = (np.arange(pixels)[:, None] - np.arange(pixels)).astype(np.float32)
        self.blur = np.exp(-0.5 * (offsets / BLUR) ** 2)
        self.slope = offsets * self.blur
        self.heights = ((np.arange(pixels) + 0.5) / pixels + BACKDROP).astype(np.float32)
        direction, axis, side, cell = np.indices((len(COMPASS), 3, 2, cells**2)).reshape(4, -1)
        in_image = np.stack([COMPASS[direction], cell_centres(cells, 2)[cell]], axis=1)
        towards_camera = np.eye(3, dtype=int)[axis] * (1 - 2 * side[:, None])
        super().__init__(frame, np.hstack([towards_camera[:, None], in_image @ IMAGE_AXES[axis]]))

    def __call__(self, shape: Shape) -> np.ndarray:
        box, voxels = fitted_box(shape, self.frame), np.zeros((self.pixels,) * 3, np.float32)
        points = box.points / np.maximum(box.sides, FLATTEST)[:, None] if self.stretch else box.points
        voxels[tuple(((points + 0.5) * self.pixels).astype(np.intp).clip(0, self.pixels - 1))] = 1
        stacks = np.stack([np.moveaxis(voxels, axis, 0) for axis in range(3)], axis=1)[:, :, None]
        heights = np.column_stack([self.heights, self.heights[::-1]])[:, None, :, None, None]
        images = (stacks * heights).max(axis=0)  # (axis, side, pixels, pixels)
        gradient = np.stack([self.slope @ images @ self.blur, self.blur @ images @ self.slope.T]).reshape(2, -1)
        along = np.maximum(self.compass @ gradient, 0)
        votes = np.square(along * along / (np.hypot(*gradient) + 1e-6) ** 1.5)  # the length times cos⁴
        pooled = self.pooling @ votes.reshape(-1, self.pixels, self.pixels) @ self.pooling.T
        return np.sqrt(pooled).ravel() / self.pixels
