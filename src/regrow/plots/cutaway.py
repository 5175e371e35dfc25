"""Open a closed room up for viewing, from its geometry alone."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

MAX_SAMPLED = 600_000
MAX_DRAWN = 150_000
FINEST = 1 / 400  # of the room's longest side: about two pixels
SLABS = 40  # per axis, in the search for walls, floor and ceiling
BEYOND = 0.2  # the share of points that may lie outside a wall, as if seen through its windows


@dataclass(frozen=True, eq=False)
class Cutaway:
    """A thinned room, centred, turned so that its walls face along x and y, and scaled to a longest side of 1."""

    rows: np.ndarray  # (M,) the rows of the input that are drawn
    xyz: np.ndarray  # (M, 3)
    radii: np.ndarray  # (M,) of discs that about close the gaps between points
    inside: np.ndarray  # (2, 3) the box within walls, floor and ceiling: infinite where a side is open

    @classmethod
    def of(cls, xyz: np.ndarray) -> "Cutaway":
        """Prepare (N, 3) points with z up. Rows that are not finite, or far from the rest, are left out."""
        rng = np.random.default_rng(0)
        rows = rng.permutation(len(xyz)) if len(xyz) <= MAX_SAMPLED else rng.integers(len(xyz), size=MAX_SAMPLED)
        points = np.asarray(xyz[rows], dtype=np.float64)
        finite = np.isfinite(points).all(axis=1)
        rows, points = rows[finite], points[finite]
        if len(rows) == 0:
            return cls(rows, points, np.empty(0), np.zeros((2, 3)))

        # The rows are shuffled, so the first few thousand are a fair sample.
        low, high = np.quantile(points[:20_000], [0.02, 0.98], axis=0, method="nearest")
        reach = 0.35 * (high - low).max()
        near = ((points >= low - reach) & (points <= high + reach)).all(axis=1)
        rows, points = rows[near], _unit_box(points[near])
        kept = _thin(points)
        rows, points = rows[kept], points[kept]
        points = _unit_box(points @ _squaring_turn(points[:10_000, :2]))
        return cls(rows, points, _radii(points), _inside(points))

    def unobstructed(self, towards_eye: np.ndarray) -> np.ndarray:
        """Return an (M,) mask without the walls, floor or ceiling on the side of an eye in this (3,) direction."""
        low = np.where(towards_eye < -0.01, self.inside[0], -np.inf)
        high = np.where(towards_eye > 0.01, self.inside[1], np.inf)
        return np.logical_and.reduce((self.xyz >= low) & (self.xyz <= high), axis=1)


def _unit_box(points: np.ndarray) -> np.ndarray:
    low, high = points.min(axis=0), points.max(axis=0)
    return (points - (low + high) / 2) / ((high - low).max() or 1.0)


def _thin(points: np.ndarray) -> np.ndarray:
    """The first point of each voxel, in order, on the finest grid that leaves at most MAX_DRAWN."""
    kept, size = np.arange(len(points)), FINEST
    while True:
        cells = ((points[kept] + 0.5) / size).astype(np.int64)
        kept = kept[np.sort(np.unique(cells @ [1 << 20, 1 << 10, 1], return_index=True)[1])]
        if len(kept) <= MAX_DRAWN:
            return kept
        size *= 1.2 * np.sqrt(len(kept) / MAX_DRAWN)


def _squaring_turn(xy: np.ndarray) -> np.ndarray:
    """The (3, 3) turn about z after which most points share an x or a y, with the longer side along x."""

    def turn(angle: float) -> np.ndarray:
        return np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])

    def sharpness(angle: float) -> int:
        bins = ((xy @ turn(angle)[:2, :2] + 1) * 400).astype(np.int64)
        return sum(np.square(np.bincount(column)).sum() for column in bins.T)

    angle = max(np.radians(np.arange(-45, 45, 0.5)), key=sharpness)
    width, depth = np.ptp(xy @ turn(angle)[:2, :2], axis=0)
    return turn(angle if width >= depth else angle + np.pi / 2)


def _radii(points: np.ndarray) -> np.ndarray:
    gaps = KDTree(points, balanced_tree=False).query(points, k=[6], distance_upper_bound=1.0)[0][:, 0]
    usual = np.clip(1.2 * np.median(gaps), FINEST, 0.02)
    stray = gaps > 2.5 * np.median(gaps)
    return np.clip(0.8 * gaps, FINEST, np.where(stray, max(usual / 3, FINEST), usual))


def _inside(points: np.ndarray) -> np.ndarray:
    """A side is closed by the fullest thin slab near it, if that hides much of the room."""
    low, size = points.min(axis=0), np.ptp(points, axis=0)
    cells = ((points - low) / np.maximum(size, FINEST) * SLABS).astype(np.int64).clip(max=SLABS - 1)
    # Coarser across the slab for sparse clouds, whose walls would otherwise be mostly holes.
    coarse = cells // (1 if len(points) > 20_000 else 2 if len(points) > 4_000 else 4)
    inside = np.array([[-np.inf] * 3, [np.inf] * 3])
    for axis in np.flatnonzero(size > 0.1).tolist():
        occupied = np.zeros((SLABS, SLABS, SLABS), dtype=bool)
        occupied[cells[:, axis], *np.delete(coarse, axis, axis=1).T] = True
        cover = (occupied[:-1] | occupied[1:]).sum(axis=(1, 2)) / occupied.any(axis=0).sum()
        shares = np.bincount(cells[:, axis], minlength=SLABS) / len(points)
        for side, inwards in enumerate((1, -1)):
            outermost = np.searchsorted(np.cumsum(shares[::inwards]), BEYOND) + 1
            outer = np.arange(SLABS - 1)[::inwards][: min(outermost, SLABS // 2 - 2)]
            slab = outer[cover[outer].argmax()]
            sheet = points[(cells[:, axis] == slab) | (cells[:, axis] == slab + 1)]
            if cover[slab] > max(0.25, 1.5 * np.median(cover)) and _spans(sheet, size, axis):
                middle = np.median(sheet[:, axis])
                roughness = np.median(abs(sheet[:, axis] - middle))
                inside[side, axis] = middle + inwards * (0.006 + min(5 * roughness, 0.02))
    return inside


def _spans(sheet: np.ndarray, size: np.ndarray, axis: int) -> bool:
    """Whether the points are wide enough for a side of the room. On an open table, an object's face may be tall too."""
    if axis != 2:  # the strip of floor under a wall says nothing
        sheet = sheet[sheet[:, 2] >= sheet[:, 2].min() + 0.1 * np.ptp(sheet[:, 2])]
    low, high = np.quantile(sheet, [0.05, 0.95], axis=0)
    return bool(np.delete(high - low > 0.25 * size, axis).all())
