"""A segmented scan as descriptors see it, and one object's place in it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regrow.cloud import WALL

if TYPE_CHECKING:
    from regrow.classification.vision.photographer import Photographer

REACH = 0.6  # metres: what is farther from an object is not around it
OWN_POINTS, NEAR_POINTS = 200, 1500  # of the object and of what is around it
WALL_REACH, WALL_POINTS = 0.3, 8


class Points(NamedTuple):
    xyz: np.ndarray  # (N, 3) metres, with z up
    rgb: np.ndarray | None  # (N, 3) uint8

    def take(self, rows: np.ndarray | slice) -> "Points":
        return Points(self.xyz[rows], None if self.rgb is None else self.rgb[rows])


def every(count: int, most: int) -> slice:
    """Evenly spaced rows, at most `most` of `count`."""
    return slice(None, None, max(-(-count // most), 1))


def joined(parts: list[Points]) -> tuple[Points, np.ndarray]:
    """All the points, and the (N,) part of each."""
    rgb = None if parts[0].rgb is None else np.concatenate([np.asarray(part.rgb) for part in parts])
    owner = np.repeat(np.arange(len(parts)), [len(part.xyz) for part in parts])
    return Points(np.concatenate([part.xyz for part in parts]), rgb), owner


@dataclass(eq=False)
class Room:
    """S segments. It may be a single frame, or a whole flat."""

    segments: list[Points]  # a sample of each, which may be empty
    kinds: np.ndarray  # (S,) rows of `cloud.KINDS`
    find_viewpoint: Callable[[], np.ndarray | None] = lambda: None
    evidence: Mapping[str, np.ndarray] | None = None  # as `Segmentation.class_evidence`
    photographer: "Photographer | None" = None

    @cached_property
    def viewpoint(self) -> np.ndarray | None:
        """(3,) where the one sensor stood that saw all points."""
        return self.find_viewpoint()

    @cached_property
    def boxes(self) -> np.ndarray:
        """(S, 2, 3) the lowest and highest corner of each segment, without strays. NaN for an empty one."""
        boxes = np.full((len(self.segments), 2, 3), np.nan)
        for box, (xyz, _) in zip(boxes, self.segments, strict=True):
            if len(xyz):
                stray = len(xyz) // 100
                box[:] = np.sort(xyz, axis=0)[[stray, -1 - stray]]
        return boxes

    @cached_property
    def spreads(self) -> tuple[np.ndarray, np.ndarray]:
        """Each segment's (S, 3) rising standard deviations along its principal axes, and the (S, 3) thinnest axis."""
        covariances = [np.cov(xyz.T) if len(xyz) > 1 else np.zeros((3, 3)) for xyz, _ in self.segments]
        variances, axes = np.linalg.eigh(covariances)
        return np.sqrt(variances.clip(0)), axes[:, :, 0]

    @cached_property
    def overview(self) -> Points:
        """A few points of each segment."""
        return joined([points.take(every(len(points.xyz), len(points.xyz) // 16 + 1)) for points in self.segments])[0]


class Around(NamedTuple):
    """The k points of other segments that lie near an object."""

    points: Points
    owner: np.ndarray  # (k,) segments
    distances: np.ndarray  # (k,) to the object
    nearest: np.ndarray  # (k,) rows of `Place.own`


@dataclass(eq=False)
class Place:
    room: Room
    segment: int
    ground: float  # the z of the floor below, or of what stands in for it
    on_floor: bool  # whether that is a floor

    @cached_property
    def own(self) -> np.ndarray:
        """(n, 3) a few of the object's points."""
        xyz = self.room.segments[self.segment].xyz
        return xyz[every(len(xyz), OWN_POINTS)]

    @cached_property
    def around(self) -> Around:
        from scipy.spatial import KDTree

        room = self.room
        low, high = room.boxes[self.segment] + np.array([[-REACH], [REACH]])
        overlaps = (room.boxes[:, 0] < high).all(axis=1) & (room.boxes[:, 1] > low).all(axis=1)
        others = np.flatnonzero(overlaps | (np.arange(len(overlaps)) == self.segment))
        points, part = joined([room.segments[other] for other in others])
        (x, y, z), owner = points.xyz.T, others[part]
        inside = (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1]) & (z > low[2]) & (z < high[2])
        rows = np.flatnonzero(inside & (owner != self.segment))
        rows = rows[every(len(rows), NEAR_POINTS)]
        distances, nearest = KDTree(self.own).query(points.xyz[rows], distance_upper_bound=REACH)
        near = np.isfinite(distances)
        return Around(points.take(rows[near]), owner[rows[near]], distances[near], nearest[near])

    @cached_property
    def wall(self) -> tuple[np.ndarray, np.ndarray] | None:
        """A (3,) point of the wall behind the object, if there is one, and its level (3,) normal into the room."""
        points, owner, distances, _ = self.around
        rows = np.flatnonzero((self.room.kinds[owner] == WALL) & (distances < WALL_REACH))
        if len(rows) < WALL_POINTS:
            return None
        xyz = points.xyz[rows[owner[rows] == np.bincount(owner[rows]).argmax()]]
        middle = xyz.mean(axis=0)
        # Along the wall spread both its own points and the object, which helps where only a strip of wall shows.
        plan = np.vstack([xyz[:, :2] - middle[:2], 0.1 * (self.own - self.own.mean(axis=0))[:, :2]])
        normal = np.append(np.linalg.eigh(plan.T @ plan)[1][:, 0], 0)
        if self.room.viewpoint is not None:
            return middle, normal * np.copysign(1, (self.room.viewpoint - middle) @ normal)
        offsets = self.room.overview.xyz - middle
        offsets = offsets[np.hypot(*offsets[:, :2].T) < 2.5] @ normal
        fuller = np.sign(offsets[np.abs(offsets) > 0.1]).sum() / (len(offsets) + 1)
        return middle, normal * np.copysign(1, np.mean((self.own - middle) @ normal) / 0.03 + 3 * fuller)
