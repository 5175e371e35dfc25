"""What an object stands on, hangs on and is near, what colour it has, and what the segmenter takes it for."""

from collections.abc import Sequence

import numpy as np

from regrow.classification.descriptors.base import Descriptor
from regrow.classification.descriptors.colour import COLOUR_SIZE, describe_colour
from regrow.classification.descriptors.furniture import Furniture, bins_around
from regrow.classification.room import REACH, Place
from regrow.classification.shape import Shape
from regrow.cloud import CEILING, FLOOR, KINDS, OBJECT

TOUCH = 0.07  # metres
HEIGHTS = (0, 0.15, 0.45, 0.75, 1, 1.4, 1.9, 2.5)
SENSOR_HEIGHT = 1.4  # of a camera in the hand, which tells where the floor is when none shows
SENSOR_SIZE, SUMMARY_SIZE, CONTEXT_SIZE = 27, 13, 156
UNLIKELY = 0.003  # added to the head's probabilities, so that it vetoes nothing


def _nearness(distances: np.ndarray) -> np.ndarray:
    return np.exp(-distances.min(initial=np.inf) / np.array([0.05, 0.25]))


def _heights(place: Place) -> list[np.ndarray]:
    room, ends = place.room, place.room.boxes[place.segment, :, 2]
    ceilings = room.boxes[(room.kinds == CEILING) & (room.boxes[:, 1, 2] > ends[1] - 0.2), 1, 2]
    headroom = ceilings.min(initial=np.inf) - ends[1]
    near = room.overview.xyz[np.abs(room.overview.xyz - place.own[0]).max(axis=1) < 4, 2]
    low, high = near.min(initial=ends[0]), near.max(initial=ends[1])
    return [
        np.array([place.on_floor, np.isfinite(headroom), *np.exp(-max(headroom, 0) / np.array([0.15, 0.8]))]),
        place.on_floor * bins_around(ends - place.ground, HEIGHTS).ravel(),
        np.minimum([ends[0] - low, high - ends[1], high - low], 3),
        (near[:, None] < ends).sum(axis=0) / (len(near) + 1),
    ]


def _summary(place: Place, other: int | None) -> np.ndarray:
    """A segment's kind, size and lie, and its heights against the object's."""
    if other is None:
        return np.zeros(SUMMARY_SIZE)
    room = place.room
    (spreads, thinnest), ends = room.spreads, room.boxes[other, :, 2]
    heights = np.append(ends - room.boxes[place.segment, :, 2], ends[1] - place.ground).clip(-2, 3)
    lie = np.abs([thinnest[other, 2], thinnest[other] @ thinnest[place.segment]])
    size = np.append(np.log(spreads[other] + 0.01) + 2, np.sqrt(ends[1] - ends[0]))
    return np.concatenate([np.eye(len(KINDS))[room.kinds[other]], size, lie, heights])


def _commonest(owners: np.ndarray) -> int | None:
    return int(np.bincount(owners).argmax()) if len(owners) else None


def _contacts(place: Place) -> list[np.ndarray]:
    """What lies how near, beneath, beside and above. Then the object's support, its main neighbour and its load."""
    (xyz, _), owner, distances, nearest = place.around
    kinds, (base, top) = place.room.kinds[owner], place.room.boxes[place.segment, :, 2]
    margin = min(0.06, (top - base) / 3)
    level = (xyz[:, 2] > base + margin).astype(int) + (xyz[:, 2] > top - margin)
    ring = np.searchsorted((TOUCH, 0.25), distances)
    counts = np.bincount((kinds * 3 + level) * 3 + ring, minlength=9 * len(KINDS))
    touching, thing = distances < TOUCH, kinds == OBJECT
    parts = [np.sqrt(counts / (len(owner) + 1))]
    for kind in range(len(KINDS)):
        share = len(np.unique(nearest[touching & (kinds == kind)])) / len(place.own)
        parts.append(np.append(_nearness(distances[kinds == kind]), np.sqrt(share)))
    close = distances < 2 * TOUCH
    above = close & thing & (xyz[:, 2] > place.own[nearest, 2]) & (place.room.boxes[owner, 0, 2] > base + 0.1)
    chosen = close & (level == 0), close & thing, above
    numbers = [len(np.unique(owner[rows])) for rows in (thing, close & thing, above)]
    return [*parts, np.log1p(numbers), *(_summary(place, _commonest(owner[rows])) for rows in chosen)]


def _wall(place: Place) -> list[np.ndarray]:
    """How far the object stands out from its wall, or lies within it, and on how many sides the wall frames it."""
    if place.wall is None:
        return [np.zeros(17)]
    (middle, normal), ((xyz, _), _, distances, _) = place.wall, place.around
    depths = np.quantile((place.own - middle) @ normal, [0.05, 0.5, 0.95])
    flush = xyz[(np.abs((xyz - middle) @ normal) < 0.06) & (distances < REACH / 2)] - place.own.mean(axis=0)
    along = np.cross(normal, (0, 0, 1))
    width, height = np.ptp(place.own @ along) + 0.02, np.ptp(place.own[:, 2]) + 0.02
    across, up = flush @ along / width, flush[:, 2] / height
    left, right = sorted([(across < -0.5).any(), (across > 0.5).any()])
    framed = [left, right, (up > np.maximum(np.abs(across), 0.4)).any(), (-up > np.maximum(np.abs(across), 0.4)).any()]
    parallel = abs(place.room.spreads[1][place.segment] @ normal)
    return [
        np.tanh(depths / 0.04),
        np.tanh(depths / 0.4),
        np.array([1, parallel, parallel**8, *framed]),
        np.log([width, height]),
        np.minimum([width, height], 3),
    ]


def _company(place: Place) -> list[np.ndarray]:
    """Its own size and lie, how many nearby things are like it, as chairs and pictures are, and the largest of all."""
    room, segment = place.room, place.segment
    sizes, middles = np.log(room.spreads[0] + 0.03), room.boxes.mean(axis=1)
    apart = np.linalg.norm(middles - middles[segment], axis=1)
    others = (room.kinds == OBJECT) & (apart < 3) & (np.arange(len(apart)) != segment)
    unlike = np.square(sizes[others] - sizes[segment]).sum(axis=1)
    offsets = np.square(room.boxes[others, :, 2] - room.boxes[segment, :, 2])
    twins = [np.exp(-unlike / spread - offset / 0.01).sum() for spread in (0.1, 0.6) for offset in offsets.T]
    near = np.flatnonzero(others & (apart < 1.5))
    largest = int(near[sizes[near, 1:].sum(axis=1).argmax()]) if len(near) else None
    floors = room.boxes[room.kinds == FLOOR, :, 2].mean(axis=1)
    off_floor = np.abs(floors - middles[segment, 2])
    own = np.append(_summary(place, segment)[len(KINDS) : -4], _nearness(off_floor[np.isfinite(off_floor)]))
    return [np.log1p(twins), own, _summary(place, largest)]


def _sensor(place: Place) -> np.ndarray:
    """For a single frame: the heights against the sensor's, how the object faces it, and what hides it."""
    if (eye := place.room.viewpoint) is None:
        return np.zeros(SENSOR_SIZE)
    (xyz, _), _, _, nearest = place.around
    ends, ray = place.room.boxes[place.segment, :, 2] - eye[2], place.own.mean(axis=0) - eye
    distance = np.linalg.norm(ray) + 1e-6
    before = np.linalg.norm(place.own[nearest] - eye, axis=1) - np.linalg.norm(xyz - eye, axis=1)
    hidden = np.array([(before > 0.05).sum(), (before < -0.05).sum()]) / (len(before) + 1)
    facing = abs(place.room.spreads[1][place.segment] @ ray) / distance
    numbers = [1, np.log(distance), ray[2] / distance, facing, np.clip(eye[2] - place.ground, 0, 3)]
    depth = np.log(np.std((place.own - eye) @ ray) / distance + 0.01)
    span = np.log(np.ptp(place.own, axis=0).max() / distance + 0.01)
    heights = bins_around(ends + SENSOR_HEIGHT, HEIGHTS).ravel()
    return np.concatenate([numbers, ends.clip(-2, 2), hidden, [depth, span], heights])


def describe_context(place: Place) -> np.ndarray:
    return np.concatenate([values for part in (_heights, _contacts, _wall, _company) for values in part(place)])


class Context(Descriptor):
    """Shape, colour and surroundings in one vector, since a flat thing is a door or a picture by all three at once."""

    needs = "room"
    size = COLOUR_SIZE + SENSOR_SIZE + CONTEXT_SIZE + Furniture.size
    optional = (slice(COLOUR_SIZE), slice(COLOUR_SIZE, COLOUR_SIZE + SENSOR_SIZE))

    def applies(self, shape: Shape) -> bool:
        return shape.place is not None

    def __call__(self, shape: Shape) -> np.ndarray:
        place = shape.place
        assert place is not None
        parts = describe_colour(place), _sensor(place), describe_context(place), Furniture()(shape)
        return np.concatenate(parts, dtype=np.float32)


class ClassHead(Descriptor):
    """The logarithms of the segmenter's probabilities of `classes`. The first of those takes all that is left."""

    needs = "class head"

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes, self.size = list(classes), len(classes)

    def applies(self, shape: Shape) -> bool:
        return shape.place is not None and bool(shape.place.room.evidence)

    def __call__(self, shape: Shape) -> np.ndarray:
        place = shape.place
        assert place is not None and place.room.evidence
        evidence = place.room.evidence
        named = [evidence[name][place.segment] if name in evidence else 0 for name in self.classes[1:]]
        return np.log(np.array([max(1 - sum(named), 0), *named], np.float32) + UNLIKELY)

    def untrained(self, classes: Sequence[str], phrases: object) -> np.ndarray:
        return np.equal.outer(self.classes, classes).astype(np.float32)
