"""What tells furniture apart in a partial scan: true size, height above the floor, and where its surfaces lie."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regrow.classification.descriptors.base import Descriptor
from regrow.classification.descriptors.neighbourhoods import Neighbourhoods
from regrow.classification.descriptors.posed import fitted_box, joint_histogram, soft_bins
from regrow.classification.descriptors.scatter import ABOUT_MEAN, eigen, scatter_matrices
from regrow.classification.shape import Shape
from regrow.geometry.neighbours import build_tree, nearest_neighbours

FINEST, CELLS = 0.02, 40  # voxels are at least so many metres, and at most so many lie along the box
NEIGHBOURS = 10
LONELY = 3.5  # times the median distance to the third neighbour: a point whose third is farther is a stray
LONGEST = 8.0  # metres: longer sides are all alike
GRID = 10
LEVELS = (0, 0.2, 0.35, 0.48, 0.62, 0.75, 0.9, 1.2, 1.6, 2.2)  # metres above the floor, closest around seats and tops
BASES = (0, 0.15, 0.45, 0.8, 1.4, 2.2)
PAIRS = np.random.default_rng(0).random((2, 4000))  # of voxels, as shares of their number


class Body(NamedTuple):
    """An object's n voxels in its box. x is the longer side, and the top leans towards +x and +y."""

    place: np.ndarray  # (3, n) from 0 to 1
    sides: np.ndarray  # (3,) metres
    base: float  # the z of the box's underside
    normals: np.ndarray  # (3, n) absolute values
    signs: np.ndarray  # (3, n) of the normals' components; a normal may point to either side
    rough: np.ndarray  # (n,) 0 on a plane, 1 in foliage
    thin: np.ndarray  # (n,) 0 on a plane, 1 on a rod
    gap: float  # metres: the usual reach of a neighbourhood
    lean: np.ndarray  # (2,) how far the upper points lie off the middle

    @property
    def level(self) -> np.ndarray:
        """(n,) near 1 on level surfaces."""
        return self.normals[2] ** 4 * np.sqrt(1 - self.thin)

    @property
    def upright(self) -> np.ndarray:
        return (1 - self.normals[2] ** 2) ** 2 * np.sqrt(1 - self.thin)


def _voxels(xyz: np.ndarray) -> np.ndarray:
    """The (n, 3) centroids of a grid about the box's middle, so that neither density nor a mirror matters."""
    size = max(FINEST, np.ptp(xyz, axis=0).max() / CELLS)
    cells = np.rint((xyz - (xyz.min(axis=0) + xyz.max(axis=0)) / 2) / size) @ (4.0 * CELLS) ** np.arange(3)
    _, voxel, counts = np.unique(cells, return_inverse=True, return_counts=True)
    return np.column_stack([np.bincount(voxel, along) for along in xyz.T]) / counts[:, None]


def _nearest(xyz: np.ndarray) -> tuple[np.ndarray, Neighbourhoods]:
    """The (n, k) distances to the nearest points of each, itself first, and those points."""
    count, k = len(xyz), min(NEIGHBOURS, len(xyz))
    distances, rows = np.zeros((count, k)), np.repeat(np.arange(count, dtype=np.uint32)[:, None], k, axis=1)
    if k > 1:
        tree = build_tree(xyz)
        found, distances[tree.order, 1:] = nearest_neighbours(tree, k - 1)
        rows[tree.order, 1:] = tree.order[found]
    return distances, Neighbourhoods(rows[:, 0].copy(), k * np.arange(count + 1), rows.ravel(), np.inf)


def _body(shape: Shape) -> Body:
    box = fitted_box(shape, "upright")
    xyz = _voxels(shape.xyz[box.rows].astype(np.float64) @ box.axes.T)
    distances, around = _nearest(xyz)
    third = distances[:, :4].max(axis=1)
    kept = third <= LONELY * np.median(third)
    variances, normals = eigen(scatter_matrices(xyz.astype(np.float32), around, ABOUT_MEAN))
    most, middle, least = np.sqrt(variances[kept].T.clip(1e-12))

    low, high = np.quantile(xyz[kept], [0.003, 0.997], axis=0)
    sides = (high - low).clip(FINEST)
    order = [0, 1, 2] if sides[0] >= sides[1] else [1, 0, 2]
    place = ((xyz[kept] - (low + high) / 2) / sides + 0.5).clip(0, 1).T[order]
    lean = (place[:2] - 0.5) @ place[2] ** 2 / (place[2] @ place[2])
    place[:2] = np.where(lean[:, None] < 0, 1 - place[:2], place[:2])
    normals = normals[kept].T[order] * np.append(np.copysign(1, lean), 1)[:, None]
    return Body(
        place=place,
        sides=sides[order].clip(max=LONGEST),
        base=low[2] + shape.origin[2],
        normals=np.abs(normals).clip(0, 1),
        signs=np.sign(normals),
        rough=least / most,
        thin=1 - middle / most,
        gap=np.median(distances[:, -1].clip(FINEST, 1)),
        lean=abs(lean),
    )


def bins_around(values: np.ndarray, centres: ArrayLike) -> np.ndarray:
    """(bins, n): each value shared between the two nearest centres."""
    count = np.size(centres)
    return soft_bins(np.interp(values, centres, (np.arange(count) + 0.5) / count), count)  # type: ignore[arg-type]


def _even(values: np.ndarray, count: int) -> np.ndarray:
    return bins_around(values, np.linspace(0, 1, count))


def _means(bins: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of (..., n) values in each of (bins, n). A nearly empty bin's is near zero."""
    return values @ bins.T / (bins.sum(axis=1) + 1e-3 * bins.shape[1])


def _shares(bins: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    return np.sqrt((bins * weights).mean(axis=1))


def _size(body: Body) -> list[np.ndarray]:
    logs = np.log(body.sides + 0.05)
    return [2.2 * logs, 2.8 * np.minimum(body.sides, 3), 2.2 * (logs - np.roll(logs, 1))]


def _elevation(body: Body) -> list[np.ndarray]:
    heights = bins_around(body.base + body.place[2] * body.sides[2], LEVELS)
    base, top = np.clip([body.base, body.base + body.sides[2]], 0, 3)
    ends = np.array([2 * np.sqrt(base), 1.6 * top])
    return [
        ends,
        2.5 * bins_around(np.array([base]), BASES)[:, 0],
        7 * _shares(heights, body.level),
        3 * _shares(heights),
    ]


def _profile(body: Body) -> list[np.ndarray]:
    """Slice by slice: how much is there, how much of it is level, how wide it is and how far off the middle."""
    slices, xy = _even(body.place[2], 6), body.place[:2] - 0.5
    middles = _means(slices, xy)
    spreads = np.sqrt((_means(slices, xy * xy) - middles**2).clip(0))
    shift = np.hypot(*middles @ (0, -1, -1, 0, 1, 1))
    return [
        7 * _shares(slices),
        7 * _shares(slices, body.level),
        13 * np.sort(spreads, axis=0).ravel(),
        8 * np.abs(middles).max(axis=0),
        np.append(4 * shift, 12 * body.lean),
    ]


def _surface(body: Body) -> list[np.ndarray]:
    """Smooth, leafy or made of rods; and which way it faces."""
    x, y, z = body.normals
    return [
        10 * _means(_even(body.place[2], 3), np.array([body.rough, body.thin])).ravel(),
        9 * np.append(np.quantile(body.rough, [0.1, 0.5, 0.9]), np.quantile(body.thin, [0.5, 0.9])),
        np.log([body.gap, len(z)]) * (2, 1),
        7 * _shares(bins_around(np.degrees(np.arcsin(z)), (4, 15, 35, 55, 75, 86))),
        5 * _shares(bins_around(np.degrees(np.arctan2(y, x)), (4, 20, 45, 70, 86)), body.upright),
    ]


def _outline(body: Body) -> list[np.ndarray]:
    """How much of the box is filled as seen along each axis, and how high the object is as seen from above."""
    filled = np.zeros((GRID,) * 3, bool)
    filled[tuple((body.place * GRID).astype(int).clip(max=GRID - 1))] = True
    end, front, plan = (filled.max(axis=axis) for axis in range(3))
    inner, lower = slice(2, -2), slice(GRID // 2)
    parts = [end, front, plan, plan[:: GRID - 1, :: GRID - 1], end[inner, lower], front[inner, lower], end.any(axis=0)]
    parts += [view[inner, inner] for view in (end, front, plan)]
    tops = (filled * np.arange(GRID)).max(axis=2) / GRID
    heights = np.append(np.quantile(tops[plan], [0.1, 0.3, 0.5, 0.75]), tops[3:-3, 3:-3].mean())
    return [4.5 * np.array([part.mean() for part in parts]), 4 * heights]


def _side_view(body: Body) -> list[np.ndarray]:
    """A coarse picture with the back, towards which the top leans, on one side."""
    across, up = body.place[int(1.5 * body.lean[1] > body.lean[0])], body.place[2]
    return [9 * joint_histogram(_even(across, 4), _even(up, 5))]


def _planes(body: Body) -> list[np.ndarray]:
    """The size and place of the largest plane across each axis. The level one is a seat, a top or a mattress."""
    areas, places = np.zeros((2, 3))
    for axis, side in enumerate(body.sides):
        count = int(side / 0.03) + 2
        area = np.convolve(_even(body.place[axis], count) @ body.normals[axis] ** 4, (1, 1), "valid")
        areas[axis], places[axis] = area.max() / len(body.rough), (area.argmax() + 0.5) / (count - 1)
    height = places[2] * body.sides[2]
    heights = np.clip([height, body.sides[2] - height, body.base + height], 0, 2.5)
    return [5 * np.sqrt(areas), np.append(5 * np.abs(places[:2] - 0.5), 3 * places[2]), 2 * heights]


def _roundness(body: Body) -> list[np.ndarray]:
    """How well it could have been turned on a lathe, and its waist."""
    xy, slices = (body.place[:2] - 0.5) * body.sides[:2, None], _even(body.place[2], 12)
    radii = np.hypot(*(xy - xy.mean(axis=1, keepdims=True))) + 1e-3
    outline = _means(slices, radii)
    error = np.abs(radii - outline @ slices).mean() / radii.mean()
    waist = (outline[1:-1].min() + 0.01) / (outline.max() + 0.01)
    return [np.array([9 * error, 3.5 * waist, outline.argmax() / 4, outline[1:-1].argmin() / 3.5])]


def _pairs(body: Body) -> list[np.ndarray]:
    """How level, upright and other surfaces lie to each other: in the box, in metres, and by their angles.

    A seat below and beside a back stays that, wherever in the box a style or a partial scan puts the two.
    """
    drawn = (PAIRS * len(body.rough)).astype(int)
    lower, upper = np.where(body.place[2, drawn[0]] > body.place[2, drawn[1]], drawn[::-1], drawn)
    x, y, z = body.normals**4 * np.sqrt(1 - body.thin) * (1 - body.rough)
    kinds = np.array([z, x + y, (1 - x - y - z).clip(0)], np.float32)
    ends = kinds.take(lower, axis=1), kinds.take(upper, axis=1)
    step = body.place.take(upper, axis=1) - body.place.take(lower, axis=1)
    line = step * body.sides[:, None]
    across, length = np.hypot(*line[:2]), np.linalg.norm(line, axis=0) + 1e-6
    first, second = ((body.normals * body.signs).take(rows, axis=1) for rows in (lower, upper))
    slants = np.abs([(first * line).sum(axis=0), (second * line).sum(axis=0)]) / length
    in_box = (
        bins_around(across / np.hypot(*body.sides[:2]), (0.05, 0.2, 0.4, 0.7)),
        bins_around(step[2], (0, 0.12, 0.4, 0.8)),
    )
    in_metres = bins_around(across, (0.05, 0.25, 0.6, 1.3)), bins_around(line[2], (0, 0.12, 0.4, 0.9))
    angles = (
        bins_around(length / np.linalg.norm(body.sides), (0.06, 0.22, 0.55)),
        bins_around(np.abs((first * second).sum(axis=0)), (0.15, 0.8, 0.99)),
        bins_around(slants.min(axis=0), (0.03, 0.3, 0.8)),
        bins_around(slants.max(axis=0), (0.05, 0.4, 0.9)),
    )
    histograms = joint_histogram(*ends, *in_box), joint_histogram(*ends, *in_metres), joint_histogram(*angles)
    return [factor * values for factor, values in zip((15.5, 11, 19), histograms, strict=True)]


class Furniture(Descriptor):
    """For an upright object in metres, whose z is the height above the floor. Its heading does not matter.

    The SVMs weigh all values alike, so each group's factor gives it a spread of about 1 over scanned furniture,
    and size half as much again. The histograms of pairs together weigh about as much as all the rest.
    """

    size = 511

    def __call__(self, shape: Shape) -> np.ndarray:
        return shape.shared("furniture", lambda: self._describe(_body(shape)))

    def _describe(self, body: Body) -> np.ndarray:
        parts = (_size, _elevation, _profile, _surface, _outline, _side_view, _planes, _roundness, _pairs)
        return np.concatenate([values for part in parts for values in part(body)], dtype=np.float32)
