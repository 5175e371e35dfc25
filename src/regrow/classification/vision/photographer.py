"""Pictures of a room's objects, each from where it is best seen."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import ndimage

from regrow.classification.room import Place, Points, every, joined
from regrow.classification.vision.splatting import Camera, splat
from regrow.cloud import OBJECT
from regrow.geometry.neighbours import build_tree, nearest_neighbours
from regrow.geometry.surface import fit_surface

if TYPE_CHECKING:
    from regrow.classification.vision.picture_model import PictureModel

PIXELS = 160  # as good as the 224 that the picture model was trained on, in half the time
NEIGHBOURS = 8
HEADINGS = np.radians(np.arange(0, 360, 30))
EYE_HEIGHT, SLOPES = 1.5, np.radians([-35, 35])  # metres above the floor, as far as these allow
APART = np.cos(np.radians(50))  # of two headings for one object
CLAY, PAPER = 200.0, 235.0  # the grey of a scan without colour, and of what was not scanned
HOLE = 8  # pixels over which the picture is continued into what was not scanned


class Discs(NamedTuple):
    """The N points of a room, segment by segment."""

    xyz: np.ndarray  # (N, 3) float32, about `origin`
    rgb: np.ndarray | None
    normals: np.ndarray | None  # (N, 3) where there is no colour
    radii: np.ndarray  # (N,) metres, so that the discs close the gaps between the points
    starts: np.ndarray  # (S + 2,) of each segment's rows, those of no segment, and the end
    boxes: np.ndarray  # (S + 1, 2, 3) the corners of those
    origin: np.ndarray


class Photographer:
    """`points` gives many points of each segment of a room, and last those of no segment."""

    def __init__(self, model: "PictureModel", points: Callable[[], list[Points]]) -> None:
        self.model, self._points = model, points
        self._viewpoint: np.ndarray | None = None
        self._eyes: dict[int, list[np.ndarray]] = {}

    @cached_property
    def discs(self) -> Discs:
        (xyz, rgb), owner = joined(parts := self._points())
        origin = xyz[0] if self._viewpoint is None else self._viewpoint
        xyz = (xyz - origin).astype(np.float32)
        # One sensor's points are evenly spaced by angle, however noisy their depths are.
        ranges = np.linalg.norm(xyz, axis=1) + 1e-9 if self._viewpoint is not None else np.ones(len(xyz), np.float32)
        tree = build_tree(xyz / ranges[:, None])
        neighbours, distances = nearest_neighbours(tree, min(NEIGHBOURS, len(xyz) - 1))
        gaps, radii, normals = distances[:, -1], np.empty(len(xyz), np.float32), None
        radii[tree.order] = np.minimum(gaps, 1.2 * gaps[neighbours[:, -1]]).clip(max=4 * np.median(gaps))
        if rgb is None:
            normals = np.empty_like(xyz)
            normals[tree.order] = fit_surface(xyz[tree.order], neighbours, NEIGHBOURS)[0]
        starts = np.searchsorted(owner, np.arange(len(parts) + 1))
        boxes = np.full((len(parts), 2, 3), np.nan)
        for box, own in zip(boxes, np.split(xyz, starts[1:-1]), strict=True):
            box[:] = (own.min(axis=0), own.max(axis=0)) if len(own) else np.nan
        return Discs(xyz, rgb, normals, radii * ranges, starts, boxes, origin)

    def picture(self, place: Place, rank: int, margin: float, fade: float) -> np.ndarray:
        """(PIXELS, PIXELS, 4) uint8 colours and the object's mask, from the best eye or, by `rank`, a later one."""
        self._viewpoint = place.room.viewpoint
        discs, eyes = self.discs, self._best_eyes(place)
        own = discs.xyz[discs.starts[place.segment] : discs.starts[place.segment + 1]]
        camera = Camera.framing(own[every(len(own), 2000)], eyes[rank % len(eyes)] - discs.origin, margin)
        rows = self._rows_near(place, camera)
        shown, projected = camera.project(discs.xyz[rows], 1.1 * discs.radii[rows], PIXELS)
        rows = rows[shown]
        mine = (rows >= discs.starts[place.segment]) & (rows < discs.starts[place.segment + 1])
        if self._viewpoint is None and mine.any():  # cut away what stands between the eye and the object
            kept = mine | (projected[:, 3] > projected[mine, 3].min() - 0.05)
            rows, projected, mine = rows[kept], projected[kept], mine[kept]
        if discs.rgb is not None:
            colours = discs.rgb[rows]
        else:
            lamp = camera.axes @ (-0.55, -0.35, -0.76)
            colours = (CLAY * (0.3 + 0.8 * np.abs(np.asarray(discs.normals)[rows] @ lamp)))[:, None].repeat(3, axis=1)
        values = np.column_stack([colours, mine]).astype(np.float32)
        return _developed(splat(projected, values, 0.02 + 2 * discs.radii[rows], PIXELS), fade)

    def _rows_near(self, place: Place, camera: Camera) -> np.ndarray:
        """Those of the segments that can be in the picture, so that a view costs no more in a large scan."""
        discs = self.discs
        middle = discs.boxes[place.segment].mean(axis=0)
        reach = np.inf if self._viewpoint is not None else 2 + 2 * np.linalg.norm(middle - camera.eye)
        gaps = np.maximum(discs.boxes[:, 0] - middle, middle - discs.boxes[:, 1]).max(axis=1)
        return np.concatenate([np.arange(*discs.starts[part : part + 2]) for part in np.flatnonzero(gaps < reach)])

    def _best_eyes(self, place: Place) -> list[np.ndarray]:
        if place.segment not in self._eyes:
            self._eyes[place.segment] = best_eyes(place) if self._viewpoint is None else [self._viewpoint]
        return self._eyes[place.segment]


def best_eyes(place: Place) -> list[np.ndarray]:
    """Up to three (3,) positions, best first: in the room, and where much of the object shows."""
    own, around = place.own, place.around
    low, high = place.room.boxes[place.segment]
    middle, size = (low + high) / 2, float(np.linalg.norm(high - low))
    distance = max(1.3 * size, 0.8)
    slope = np.clip(np.arctan2(place.ground + EYE_HEIGHT - middle[2], distance), *SLOPES)
    ways = np.column_stack([np.cos(HEADINGS), np.sin(HEADINGS), np.full(len(HEADINGS), np.tan(slope))]) * np.cos(slope)
    xyz = np.vstack([own, around.points.xyz]) - middle
    mine = (np.arange(len(xyz)) < len(own)).astype(np.float32)[:, None]
    radii = np.append(np.full(len(own), size / 16), np.where(place.room.kinds[around.owner] == OBJECT, 0.04, 0.07))
    scores = np.empty(len(ways))
    for index, way in enumerate(ways):
        camera = Camera.framing(xyz[: len(own)], distance * way, 1)._replace(half=0.55 * size / distance + 1e-3)
        rows, discs = camera.project(xyz, radii, 16)
        sums = splat(discs, mine[rows], np.full(len(rows), 0.05, np.float32), 16)
        scores[index] = 1 + (sums[..., 0] / (sums[..., 1] + 1e-9)).sum()
    # A chair or a screen shows as much from behind. Its upper part leans away from its front.
    lean = (own[:, 2] - own[:, 2].mean()) @ (own - own.mean(axis=0))[:, :2] / (len(own) * own.var(axis=0).sum() + 1e-9)
    scores *= np.exp(-(ways[:, :2] @ lean).clip(-0.1, 0.1) * 2)
    if place.wall is not None:
        scores *= (0.4 + ways @ place.wall[1]).clip(0.01, 1)
    eyes: list[np.ndarray] = []
    least = 0.3 * scores.max()
    while len(eyes) < 3 and scores.max() > least:
        chosen = scores.argmax()
        eyes.append(middle + distance * ways[chosen])
        scores[np.cos(HEADINGS - HEADINGS[chosen]) > APART] = 0
    return eyes


def _developed(sums: np.ndarray, fade: float) -> np.ndarray:
    """The picture from what `splat` gives for colours and a mark on the object's points."""
    empty = sums[..., -1] < 1e-4
    values = sums[..., :-1] / np.maximum(sums[..., -1:], 1e-4)
    image, mask = values[..., :3], values[..., 3]
    if empty.any():
        gaps, nearest = ndimage.distance_transform_edt(empty, return_indices=True)
        far = (gaps / HOLE).clip(0, 1)[..., None] ** 2
        image, mask = image[*nearest] * (1 - far) + PAPER * far, mask[*nearest] * (1 - far[..., 0])
    if fade:
        pale = fade * (1 - (1.6 * ndimage.uniform_filter(mask, 5)).clip(0, 1))[..., None]
        image = image * (1 - pale) + 255 * pale
    return np.dstack([image, 255 * mask]).clip(0, 255).astype(np.uint8)
