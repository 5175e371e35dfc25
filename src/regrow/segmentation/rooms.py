"""What a classifier is given of a segmented scan: each object upright, in metres, and at its place in the room."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from regrow.classification.room import Place, Points, Room, every
from regrow.cloud import FLOOR, KINDS, OBJECT, Cloud
from regrow.geometry.mesh_points import face_areas, sample_faces
from regrow.io.mesh.colours import colours_at
from regrow.objects import members
from regrow.preprocessing.regions.orientation import viewpoint_of
from regrow.result import Frame, Segmentation

if TYPE_CHECKING:
    from regrow.classification.vision.picture_model import PictureModel

FEWEST_POINTS = 50
SAMPLE = 1000  # points of each segment that the floor is sought among
SUNK = 0.15  # metres by which a floor may lie above the lowest point of what stands on it
NEAREST = 15  # points of the floor that give its height at an object
SEARCHED = 4096  # points of the floors among which those are sought
CONTEXT = 1500, 5000  # points of each object, and of each piece of structure, that context is judged from
PICTURED, ALL_PICTURED = 40_000, 3_000_000  # points that pictures are drawn from: of an object, and about of all
PLAIN = 3  # a scan whose colours span no more than this has none


class ScannedRoom:
    """`result.labels` label the cloud's points. If those lie on a mesh, `surface` is it, and the first ones' faces."""

    def __init__(
        self,
        cloud: Cloud,
        result: Segmentation,
        pictures: "PictureModel | None" = None,
        surface: tuple[Cloud, np.ndarray] | None = None,
    ) -> None:
        self.cloud, self.frame, self.surface = cloud, result.frame or Frame(), surface
        kinds = np.array([KINDS.index(kind) for kind in result.kinds or [KINDS[OBJECT]] * result.segments], int)
        self.rows = members(result.labels, len(kinds))
        few = None if cloud.rgb is None else cloud.rgb[every(len(cloud), 50_000)]
        self.coloured = few is not None and len(few) > 0 and np.ptp(few, axis=0).max() > PLAIN
        samples = [
            self._points(rows[every(len(rows), CONTEXT[kind != OBJECT])])
            for rows, kind in zip(self.rows, kinds.tolist(), strict=False)
        ]
        self.room = Room(samples, kinds, self._viewpoint, result.class_evidence)
        if pictures is not None:
            from regrow.classification.vision.photographer import Photographer

            self.room.photographer = Photographer(pictures, self._pictured)

    def placed(self, segment: int) -> tuple[np.ndarray, Place] | None:
        """A segment's (N, 3) points, with z as the height above its floor, and its place. None if it is tiny."""
        xyz = self._points(self.rows[segment], coloured=False).xyz
        if len(xyz) < FEWEST_POINTS or not len(self.room.segments[segment].xyz):
            return None
        floor = self._ground.below(xyz)
        place = Place(self.room, segment, self._ground.lowest if floor is None else floor, floor is not None)
        xyz[:, 2] -= place.ground
        return xyz, place

    def _upright(self, xyz: np.ndarray) -> np.ndarray:
        return xyz @ (self.frame.metres * self.frame.rotation.T)

    def _points(self, rows: np.ndarray, coloured: bool = True) -> Points:
        xyz = self.cloud.xyz.take(rows, axis=0)
        if not (finite := np.isfinite(xyz @ np.ones(3))).all():
            xyz, rows = xyz[finite], rows[finite]
        rgb = np.asarray(self.cloud.rgb).take(rows, axis=0) if coloured and self.coloured else None
        return Points(self._upright(xyz), rgb)

    @cached_property
    def _ground(self) -> "_Ground":
        samples = [self._points(rows[:: 1 + len(rows) // SAMPLE], coloured=False).xyz for rows in self.rows[:-1]]
        return _Ground(samples, self.room.kinds)

    def _viewpoint(self) -> np.ndarray | None:
        few = self.cloud.xyz[every(len(self.cloud), 50_000)]
        few = few[np.isfinite(few).all(axis=1) & few.any(axis=1)]
        viewpoint = viewpoint_of(self.cloud, few) if len(few) >= FEWEST_POINTS else None
        return None if viewpoint is None else self._upright(viewpoint)

    def _pictured(self) -> list[Points]:
        """A textured mesh is sampled anew, as finely on each object as a picture can show."""
        shares = np.append(np.where(self.room.kinds == OBJECT, 1, 2), 1)
        counts = shares * max(min(PICTURED, ALL_PICTURED // shares.sum()), SAMPLE)
        rng = np.random.default_rng(0)  # every n-th point would be stripes
        parts = [
            self._points(rows if len(rows) <= 1.5 * count else np.sort(rng.choice(rows, count, replace=False)))
            for rows, count in zip(self.rows, counts, strict=True)
        ]
        if self.surface is None or not self.coloured:
            return parts
        mesh, face_of = self.surface
        if mesh.skin is None or not any(material.texture for material in mesh.skin.materials):
            return parts
        faces, points_on, drawn = np.asarray(mesh.faces), np.bincount(face_of), {}
        for segment in np.flatnonzero(self.room.kinds == OBJECT):
            rows = self.rows[segment]
            own, votes = np.unique(face_of[rows[rows < len(face_of)]], return_counts=True)
            own = own[2 * votes > points_on[own]]
            if len(rows) >= FEWEST_POINTS and face_areas(mesh.xyz, faces[own]).any():
                xyz, face, weights = sample_faces(mesh.xyz, faces[own], counts[segment])
                drawn[segment] = xyz, own[face], weights
        if drawn:  # all at once, so that each texture is decoded once
            xyz, face, weights = map(np.concatenate, zip(*drawn.values(), strict=True))
            fine, start = Points(self._upright(xyz), colours_at(mesh, face, weights)), 0
            for segment in drawn:
                parts[segment] = fine.take(slice(start, start := start + counts[segment]))
        return parts


class _Ground:
    """The floors of a scan, from some upright points of each segment. There may be several storeys, or none."""

    def __init__(self, samples: list[np.ndarray], kinds: np.ndarray) -> None:
        from scipy.spatial import KDTree

        floors = (sample for sample, kind in zip(samples, kinds, strict=True) if kind == FLOOR)
        self.floor = np.concatenate([np.empty((0, 3)), *floors])
        self.tree = KDTree(self.floor)
        self.lowest = min((_bottom(sample) for sample in samples if len(sample) >= FEWEST_POINTS), default=0.0)

    def below(self, points: np.ndarray) -> float | None:
        """The z of the nearest floor under (N, 3) points."""
        foot = np.append(points[:, :2].mean(axis=0), _bottom(points))
        for count in (4 * NEAREST, SEARCHED):  # under a ceiling, the nearest points are those of the storey above
            rows = self.tree.query(foot, count)[1]
            heights = self.floor[rows[rows < len(self.floor)], 2]
            heights = heights[heights < foot[2] + SUNK]
            if len(heights) >= NEAREST:
                return float(np.median(heights[:NEAREST]))
        return None


def _bottom(points: np.ndarray) -> float:
    return float(np.quantile(points[:, 2], 0.01))
