"""One object's points, with all that descriptors share. Each thing is computed when first asked for, and kept."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from regrow.classification.descriptors.keypoints import KEYPOINT_KINDS, grid_keypoints, iss_keypoints
from regrow.classification.descriptors.neighbourhoods import Neighbourhoods, find_neighbourhoods
from regrow.classification.descriptors.scatter import ABOUT_MEAN, eigen, scatter_matrices
from regrow.classification.room import Place
from regrow.errors import RegrowError, require_between, require_choice
from regrow.geometry.neighbours import build_tree, nearest_neighbours
from regrow.geometry.thinning import usable

Value = TypeVar("Value")

MIN_POINTS = 4
MAX_POINTS = 50_000  # the highest `max_points`
POOL = 32  # times `max_points`: the rows of a large object among which distinct points are sought
BULK, STRAY = 0.98, 10.0  # a stray lies so many times farther from the origin than this share of the points
LONGEST_GAP = 10.0  # times the median gap between points: a longer one counts as this long
RESOLUTIONS = (1e-9, 1e9)  # beyond them, the squares of lengths come too near the limits of float32
MULTIPLES = (0.1, 1000.0)


def require_multiple(name: str, value: Any) -> float:
    """Refuse a length that is not a sensible number of resolutions."""
    require_between(f"{name}, in resolutions,", value, *MULTIPLES)
    return float(value)


def _draw(rows: np.ndarray, most: int) -> np.ndarray:
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False, shuffle=False))]


def _median(xyz: np.ndarray) -> np.ndarray:
    return np.partition(xyz, len(xyz) // 2, axis=0)[len(xyz) // 2]


def _origin(xyz: np.ndarray) -> np.ndarray:
    """The median, but not a pile of points in one place, such as missing returns written as zeros."""
    median = _median(xyz)
    elsewhere = np.abs(xyz - median) @ np.ones(3) > 0
    return _median(xyz[elsewhere]) if 0 < np.count_nonzero(elsewhere) < len(xyz) - 1 else median


def _distinct(xyz: np.ndarray) -> np.ndarray:
    """One row for each position but far strays, in an order that does not depend on the input's."""
    order = np.lexsort(xyz.T)
    x, y, z = xyz.T[:, order]
    first = np.ones(len(xyz), bool)
    first[1:] = (x[1:] != x[:-1]) | (y[1:] != y[:-1]) | (z[1:] != z[:-1])
    distances = np.sqrt(x * x + y * y + z * z)[first]
    bulk = np.sort(distances)[::-1][int((1 - BULK) * len(distances))]
    return order[first][distances <= STRAY * bulk]


class Shape:
    """The finite, distinct points of (N, 3) `xyz` without far strays. A fixed random draw keeps at most `max_points`.

    Lengths stay in the input's unit. Radii and the spacing of grid keypoints are multiples of the resolution.
    """

    def __init__(
        self,
        xyz: np.ndarray,
        normals: np.ndarray | None = None,
        max_points: int = 1024,
        normal_radius: float = 5.0,
        grid_spacing: float = 8.0,
    ) -> None:
        require_between("max_points", max_points, MIN_POINTS, MAX_POINTS)
        self.normal_radius = require_multiple("normal_radius", normal_radius)
        self.grid_spacing = require_multiple("grid_spacing", grid_spacing)
        xyz = np.asarray(xyz, np.float64)
        if xyz.ndim != 2 or xyz.shape[1] != 3:
            raise RegrowError(f"points must have the shape (N, 3), not {xyz.shape}")
        if normals is not None and np.shape(normals) != xyz.shape:
            raise RegrowError(f"normals must have the points' shape {xyz.shape}, not {np.shape(normals)}")

        finite = np.flatnonzero(usable(xyz))
        if len(finite) < MIN_POINTS:
            raise RegrowError(f"too few points to classify: {len(finite)} are finite, and {MIN_POINTS} are needed")
        pool = _draw(finite, POOL * max_points)
        points = xyz[pool]
        self.origin: np.ndarray = _origin(points)
        local = (points - self.origin).astype(np.float32)
        distinct = _distinct(local)
        if len(distinct) < MIN_POINTS:
            raise RegrowError(f"too few points to classify: {len(distinct)} are distinct, and {MIN_POINTS} are needed")
        kept = _draw(distinct, max_points)

        self.count = len(finite) * len(distinct) // len(pool)  # of distinct points; an estimate beyond the pool
        self.rows: np.ndarray = pool[kept]  # (n,) of the input
        self.xyz: np.ndarray = local[kept]  # (n, 3) float32, relative to `origin`
        self._given = None if normals is None else np.asarray(normals)[self.rows].astype(np.float64)
        self.place: Place | None = None  # for an object of a segmented scan
        self._shared: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.xyz)

    def shared(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """`compute()`, run once for each key."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]

    @cached_property
    def resolution(self) -> float:
        """The mean distance from a kept point to its nearest neighbour, with the pull of lone points limited."""
        gaps = np.sort(nearest_neighbours(build_tree(self.xyz), 1)[1].ravel())
        resolution = float(np.minimum(gaps, LONGEST_GAP * gaps[len(gaps) // 2]).mean(dtype=np.float64))
        if not RESOLUTIONS[0] <= resolution <= RESOLUTIONS[1]:
            raise RegrowError(f"the points lie {resolution:.3g} apart: scale them to a unit such as metres")
        return resolution

    @cached_property
    def centred(self) -> np.ndarray:
        """(n, 3) float64: the points about their mean."""
        return self.xyz - np.full(len(self), 1 / len(self)) @ self.xyz

    @cached_property
    def _principal(self) -> tuple[np.ndarray, np.ndarray]:
        values, vectors = np.linalg.eigh(self.centred.T @ self.centred / len(self))
        axes = vectors.T[::-1]
        along = axes @ self.centred.T
        return values[::-1].clip(0), np.where((along * along * along).sum(axis=1, keepdims=True) < 0, -axes, axes)

    @property
    def eigenvalues(self) -> np.ndarray:
        """(3,) the variances along the principal axes, falling."""
        return self._principal[0]

    @property
    def axes(self) -> np.ndarray:
        """(3, 3) the principal axes as rows, each pointing to the longer tail."""
        return self._principal[1]

    @cached_property
    def extents(self) -> np.ndarray:
        """(3,) the lengths along the principal axes."""
        return np.ptp(self.axes @ self.centred.T, axis=1)

    @cached_property
    def normals(self) -> np.ndarray:
        """(n, 3) float32 unit normals that face away from the middle: the given ones where usable, else estimates."""
        # The middle is set a little off the mean, so that a flat object's normals all face one way.
        outward = self.centred - self.resolution * self.axes[2]
        normals = np.zeros_like(outward) if self._given is None else self._given
        lengths = np.sqrt(np.einsum("ij,ij->i", normals, normals))
        missing = np.flatnonzero(~((lengths > 0) & (lengths < np.inf)))
        if len(missing):
            around = find_neighbourhoods(self.xyz, missing, self.normal_radius * self.resolution)
            fitted = eigen(scatter_matrices(self.xyz, around, ABOUT_MEAN))[1]
            lone = (around.sizes < 3) & outward.any(axis=1)[missing]  # too few points for a plane
            fitted[lone] = outward[missing[lone]]
            normals[missing], lengths[missing] = fitted, np.sqrt(np.einsum("ij,ij->i", fitted, fitted))
        return (normals / np.copysign(lengths, np.einsum("ij,ij->i", normals, outward))[:, None]).astype(np.float32)

    def keypoints(self, kind: str) -> np.ndarray:
        """(K,) rising rows of `xyz`. "iss" may give none; "grid" gives at least one."""
        require_choice("keypoints", kind, KEYPOINT_KINDS)
        if kind == "iss":
            return self.shared(kind, lambda: iss_keypoints(self.xyz, self.resolution))
        return self.shared(kind, lambda: grid_keypoints(self.xyz, self.grid_spacing * self.resolution))

    def neighbourhoods(self, kind: str, radius: float) -> Neighbourhoods:
        """The points within `radius` resolutions of each keypoint."""
        return self.shared(
            (kind, radius), lambda: find_neighbourhoods(self.xyz, self.keypoints(kind), radius * self.resolution)
        )
