"""Perspective images of points, drawn as small blurred discs that face the eye."""

from typing import NamedTuple

import numpy as np

from regrow.parallel import kernel

NEAREST = 0.05  # metres: nothing closer to the eye is drawn
LARGEST = 12.0  # a disc's radius in pixels


class Camera(NamedTuple):
    eye: np.ndarray  # (3,)
    axes: np.ndarray  # (3, 3) as columns: down the image, to its right, and ahead
    middle: np.ndarray  # (2,) of the image, as tangents of the angle from straight ahead
    half: float  # half of its side, likewise

    @classmethod
    def framing(cls, xyz: np.ndarray, eye: np.ndarray, margin: float) -> "Camera":
        """A level camera whose square image is `margin` times as wide as (N, 3) points look from `eye`."""
        ahead = xyz.mean(axis=0) - eye + (1e-6, 0, 0)
        ahead /= np.linalg.norm(ahead)
        right = np.cross(ahead, (0, 1e-6, 1))
        right /= np.linalg.norm(right)
        axes = np.column_stack([np.cross(ahead, right), right, ahead])
        seen = (xyz - eye) @ axes
        low, high = np.quantile(seen[:, :2] / seen[:, 2:].clip(NEAREST), [0.005, 0.995], axis=0).clip(-1.5, 1.5)
        return cls(eye, axes, (low + high) / 2, max(margin * float((high - low).max()) / 2, 1e-3))

    def project(self, xyz: np.ndarray, radii: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
        """The (k,) rows of the points in view, and for each (k, 4): row, column, radius in pixels, and depth."""
        down, right, depth = self.axes.T.astype(xyz.dtype) @ (xyz - self.eye.astype(xyz.dtype)).T
        scale = pixels / (2 * self.half)
        near = 1 / depth.clip(NEAREST)
        row, column = (down * near - self.middle[0]) * scale, (right * near - self.middle[1]) * scale
        rows = np.flatnonzero((depth > NEAREST) & (np.maximum(np.abs(row), np.abs(column)) < pixels / 2 + LARGEST))
        sizes = (radii[rows] * near[rows] * scale).clip(0.8, LARGEST)
        discs = np.column_stack([row[rows] + pixels / 2, column[rows] + pixels / 2, sizes, depth[rows]])
        return rows, discs.astype(np.float32)


@kernel
def splat(discs: np.ndarray, values: np.ndarray, thickness: np.ndarray, pixels: int) -> np.ndarray:
    """(pixels, pixels, V + 1): the weighted sums of the (k, V) values of the nearest surface, then the weights.

    `discs` are those of `Camera.project`. A disc is of the nearest surface if at most its (k,) `thickness` behind it.
    """
    front = np.full((pixels, pixels), np.inf, np.float32)
    sums = np.zeros((pixels, pixels, values.shape[1] + 1), np.float32)
    for blending in range(2):
        for disc in range(len(discs)):
            row, column, radius, depth = discs[disc, 0], discs[disc, 1], discs[disc, 2], discs[disc, 3]
            for y in range(max(int(row - radius), 0), min(int(row + radius) + 1, pixels)):
                for x in range(max(int(column - radius), 0), min(int(column + radius) + 1, pixels)):
                    closeness = 1 - ((y + 0.5 - row) ** 2 + (x + 0.5 - column) ** 2) / radius**2
                    if not blending:
                        if closeness > 0.55:  # rims hide nothing, or outlines would grow
                            front[y, x] = min(front[y, x], depth)
                    elif closeness > 0 and depth < front[y, x] + thickness[disc]:
                        weight = closeness**3
                        for value in range(values.shape[1]):
                            sums[y, x, value] += weight * values[disc, value]
                        sums[y, x, -1] += weight
    return sums
