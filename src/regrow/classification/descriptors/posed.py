"""What the global descriptors share: a frame fitted to the object, soft bins, and the poses it cannot tell apart."""

from itertools import product
from typing import NamedTuple

import numpy as np

from regrow.classification.descriptors.base import Descriptor
from regrow.classification.shape import Shape
from regrow.errors import require_between, require_choice

MIRRORS = np.array([np.diag(signs) for signs in product((1, -1), repeat=3)])
KEEPING_UP = MIRRORS[MIRRORS[:, 2, 2] == 1]
# A frame is fitted only up to these: an upright box up to quarter turns and mirroring, principal axes up to sign.
POSES = {"upright": np.concatenate([KEEPING_UP, KEEPING_UP[:, [1, 0, 2]]]), "principal": MIRRORS}
HEADINGS = np.radians(np.arange(0, 180, 2))
DIRECTIONS = np.column_stack([np.cos(HEADINGS), np.sin(HEADINGS)]).astype(np.float32)
BULK, STRAY = 0.98, 1.3  # a point is a stray if it lies this many times as far out as that share of the points
MAX_BINS = 24


class Box(NamedTuple):
    """An object without its strays, in a box fitted to it."""

    rows: np.ndarray  # (n,) of the shape
    axes: np.ndarray  # (3, 3) float32, as rows
    points: np.ndarray  # (3, n) float32 about the box's middle, in units of its longest side: within ±0.5
    sides: np.ndarray  # (3,) in the same unit


def fitted_box(shape: Shape, frame: str) -> Box:
    """The "upright" box keeps z and turns to the least footprint; the "principal" one follows the principal axes."""
    boxes: dict[str, Box] = shape.shared("boxes", dict)
    if frame not in boxes:
        boxes[frame] = _fit(shape, frame)
    return boxes[frame]


def has_box(shape: Shape, frame: str) -> bool:
    return frame in shape.shared("boxes", dict)


def _fit(shape: Shape, frame: str) -> Box:
    squares = np.einsum("ij,ij->i", shape.centred, shape.centred)
    rank = int(np.ceil(BULK * (len(squares) - 1)))
    rows = np.flatnonzero(squares <= STRAY**2 * np.partition(squares, rank)[rank])
    points = (shape.centred[rows].T / np.sqrt(squares[rows].max())).astype(np.float32, order="C")
    if frame == "upright":
        widths = np.ptp(DIRECTIONS @ points[:2], axis=1).reshape(2, -1)
        cos, sin = DIRECTIONS[np.argmin(widths[0] * widths[1])]
        axes = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32)
    else:
        axes = np.linalg.eigh(np.cov(points))[1].T[::-1].astype(np.float32)
    points = axes @ points
    low, high = points.min(axis=1), points.max(axis=1)
    longest = (high - low).max()
    return Box(rows, axes, (points - (low + high)[:, None] / 2) / longest, (high - low) / longest)


def soft_bins(values: np.ndarray, bins: int) -> np.ndarray:
    """(bins, n) float32: each of the values, from 0 to 1, shared between the two nearest of equal bins."""
    position = (values * bins - 0.5).clip(0, bins - 1).astype(np.float32, copy=False)
    return np.maximum(1 - np.abs(position - np.arange(bins, dtype=np.float32)[:, None]), 0)


def joint_histogram(*shares: np.ndarray) -> np.ndarray:
    """The flat histogram over all combinations of two or more (bins, n) sets of bins.

    It holds square roots of frequencies, so that Euclidean distance is Hellinger's.
    """
    count, halves = shares[0].shape[1], []
    for first, *others in (shares[: len(shares) // 2], shares[len(shares) // 2 :]):
        for other in others:
            first = (first[:, None] * other).reshape(-1, count)
        halves.append(first)
    return np.sqrt(halves[0] @ halves[1].T / count).ravel()


def cell_centres(bins: int, dimensions: int) -> np.ndarray:
    """(bins ** dimensions, dimensions) whole numbers about zero, with the last axis running fastest."""
    return 2 * np.indices((bins,) * dimensions).reshape(dimensions, -1).T - (bins - 1)


def require_bins(name: str, bins: int) -> int:
    require_between(name, bins, 2, MAX_BINS)
    return bins


class PosedDescriptor(Descriptor):
    """A global descriptor whose values change places when its frame is mirrored or turned.

    Two objects are compared in whichever pose brings them closest: `values[poses[k]]` describes pose k.
    """

    def __init__(self, frame: str, vectors: np.ndarray, lines: np.ndarray | None = None) -> None:
        """`vectors` (D, m, 3) say which place and direction each value is for; `lines` (D, 3) add an unsigned axis."""
        require_choice("frame", frame, POSES)
        self.frame, self.size = frame, len(vectors)
        lines = np.zeros((self.size, 3), int) if lines is None else lines
        orders = [
            np.lexsort(np.hstack([(vectors @ pose).reshape(self.size, -1), np.abs(lines @ pose)]).T)
            for pose in POSES[frame]
        ]
        self.poses = np.array([order[np.argsort(orders[0])] for order in orders])
