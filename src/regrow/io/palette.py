"""One colour per segment, the same in every file and figure."""

from functools import cache

import numpy as np

GREY = (200, 200, 200)
COLOURS = 512  # a power of two; ids further apart than this share a colour

# OKLab (Ottosson 2020), in which distance follows perceived difference.
_RGB_TO_CONES = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]])
_CONES_TO_LAB = np.array([[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])
_FIRST = [
    (67, 99, 216), (245, 130, 49), (60, 180, 75), (230, 25, 75), (145, 30, 180), (255, 215, 25),
    (66, 212, 244), (240, 90, 230), (154, 99, 36), (0, 128, 128), (170, 240, 90), (128, 0, 50),
]  # fmt: skip


def _oklab(rgb: np.ndarray) -> np.ndarray:
    return np.cbrt((rgb / 255) ** 2.2 @ _RGB_TO_CONES.T) @ _CONES_TO_LAB.T


@cache
def _palette() -> np.ndarray:
    """A dozen chosen colours, then each time the one farthest from all before it (Glasbey 2007). Grey is last."""
    grid = np.stack(np.meshgrid(*[np.arange(0, 256, 15)] * 3), axis=-1).reshape(-1, 3)
    lab = _oklab(grid)
    vivid = (lab[:, 0] > 0.4) & (lab[:, 0] < 0.9) & (np.hypot(lab[:, 1], lab[:, 2]) > 0.06)
    grid, lab = grid[vivid], lab[vivid]
    colours = list(_FIRST)
    gap = np.linalg.norm(lab[:, None] - _oklab(np.array([*colours, GREY])), axis=2).min(axis=1)
    while len(colours) < COLOURS:
        farthest = gap.argmax()
        colours.append(grid[farthest])
        gap = np.minimum(gap, np.linalg.norm(lab - lab[farthest], axis=1))
    return np.array([*colours, GREY], dtype=np.uint8)


def segment_colours(labels: np.ndarray, channel: int | slice = slice(None)) -> np.ndarray:
    """Return (N, 3) uint8 colours for (N,) integer labels, or one channel of them: light grey for -1."""
    labels = np.asarray(labels)
    labels = labels if labels.dtype == np.int32 else labels.astype(np.int64, copy=False)
    return _palette()[:, channel].take(np.where(labels < 0, COLOURS, labels & (COLOURS - 1)), axis=0)
