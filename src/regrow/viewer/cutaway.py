"""Open a closed room up for viewing, as discs that cover its surfaces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regrow.cloud import CEILING, FLOOR, KINDS, NONE, OBJECT, WALL, Cloud
from regrow.geometry.neighbours import build_tree, nearest_neighbours
from regrow.geometry.surface import fit_surface
from regrow.objects import frame_of, members, stretched
from regrow.result import Segmentation
from regrow.viewer.sample import is_mesh, sample

EYE = (-58.0, 38.0)  # the azimuth and elevation of the first view, in degrees
EYE_OVER_ROOMS = (-72.0, 50.0)
NEIGHBOURS = 14
LARGEST = 0.02  # a disc's radius, as a share of the room's longest side
SURVEYED = 100_000  # points in the search for walls, floor and ceiling
THINNEST = 1 / 400  # of the room's longest side
SLABS = 40  # per axis, in that search
BEYOND = 0.2  # the share of points that may lie outside a wall, as if seen through its windows
STUMP = 0.08  # the share of the walls that is left when they are cut down
WHITENED = np.array([0.1, 0.72, 0.72, 0.72, 0.15])  # by kind, and last where it is not known: structure stands back


def camera(azimuth: float, elevation: float) -> np.ndarray:
    """Return the (3, 3) matrix whose columns point down the image, to its right and away from the eye."""
    around, up = np.radians([azimuth, elevation])
    towards_eye = np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    right = np.array([-np.sin(around), np.cos(around), 0])
    return np.column_stack([np.cross(right, towards_eye), right, -towards_eye])


@dataclass(frozen=True, eq=False)
class Cutaway:
    """A thinned room: upright, centred, with its walls along x and y, and scaled to a longest side of 1."""

    xyz: np.ndarray  # (K, 3)
    labels: np.ndarray  # (K,)
    rgb: np.ndarray | None  # (K, 3) uint8
    kinds: np.ndarray  # (K,) of each point's segment, and NONE where that is not known
    radii: np.ndarray  # (K,) of discs that about close the gaps between points
    normals: np.ndarray  # (K, 3) of those discs, with either sign
    inside: np.ndarray  # (2, 3) the box within walls, floor and ceiling: infinite where a side is open
    rows: np.ndarray  # (K,) the cloud's point, or the mesh's face
    origin: np.ndarray  # (3,) the middle, in the input's frame
    axes: np.ndarray  # (3, 3) from the input's frame to this one
    seeds: np.ndarray | None = None  # (S, 3) in this frame
    eye: tuple[float, float] = EYE

    @classmethod
    def of(cls, cloud: Cloud, result: Segmentation, budget: int) -> "Cutaway":
        """Prepare at most `budget` points."""
        cloud, result, stretch = stretched(cloud, result)
        xyz, labels, rgb, rows = sample(cloud, result, budget)
        kinds = np.full(len(labels), NONE, np.int8)
        if len(xyz) == 0:
            return cls(xyz, labels, rgb, kinds, np.empty(0), xyz, np.zeros((2, 3)), rows, np.zeros(3), np.eye(3))
        if result.kinds is not None:
            kinds = np.array([*map(KINDS.index, result.kinds), NONE], np.int8)[labels]

        origin, frame = xyz[0], frame_of(cloud, result)
        # The points are shuffled, so the first few thousand are a fair sample.
        upright = (xyz[:10_000] - origin) @ frame.rotation.T
        turn = frame.rotation.T @ _squaring_turn(upright[:, :2] / (np.abs(upright).max() or 1.0) / 2)
        front = -xyz[:10_000].mean(axis=0) @ turn
        xyz = (xyz - origin) @ turn
        low, high = xyz.min(axis=0), xyz.max(axis=0)
        middle, side = (low + high) / 2, (high - low).max() or 1.0
        xyz = (xyz - middle) / side
        eye = EYE if high[2] - low[2] > 0.12 * side else EYE_OVER_ROOMS
        if frame.up == "-y" or "," in frame.up:  # a depth camera's frame, in which the scan faces 0 0 0
            eye = _eye_near(front)
        seeds = None if result.seeds is None else ((result.seeds - origin) @ turn - middle) / side
        discs = _discs(xyz, overlap=1.0 if is_mesh(cloud) else 0.8)  # a mesh has no holes, nor noise to blur
        inside = _inside(xyz[:SURVEYED], kinds[:SURVEYED])
        origin, axes = (origin + turn @ middle) / stretch, stretch[:, None] * turn / side
        return cls(xyz, labels, rgb, kinds, *discs, inside, rows, origin, axes, seeds, eye)

    def place(self, xyz: np.ndarray) -> np.ndarray:
        """Bring (..., 3) points of the input into this frame."""
        return (xyz - self.origin) @ self.axes

    @cached_property
    def height(self) -> float:
        return 2 * float(self.xyz[:, 2].max(initial=0))

    @cached_property
    def stump(self) -> float:
        """The z to which walls are cut down."""
        heights = self.xyz[self.kinds == WALL, 2]
        return float(np.quantile(heights[:SURVEYED], STUMP)) if len(heights) else (STUMP - 0.5) * self.height

    def unobstructed(self, towards_eye: np.ndarray) -> np.ndarray:
        """Return a (K,) mask without the walls, floor or ceiling on the side of an eye in this (3,) direction.

        Where kinds are known, an object stays or goes as a whole, and from above all but the far walls become stumps.
        The page does the same in shaders.js.
        """
        near, beyond = np.array([towards_eye < -0.01, towards_eye > 0.01]), self._beyond(self.xyz)
        hidden = np.asarray(beyond[:, near].any(axis=1))
        objects = np.where(self.kinds == OBJECT, self.labels, NONE)
        for rows in members(objects, int(objects.max(initial=NONE)) + 1)[:-1]:
            hidden[rows] = hidden[rows].any() and self.sides_of(self.xyz[rows])[near].any()
        if (walls := self.kinds == WALL).any() and 0 < towards_eye[2] < 0.999:
            far = beyond[:, near[::-1] & (True, True, False)].any(axis=1)
            hidden[walls] = ((self.xyz[:, 2] > self.stump) & ~far)[walls]
        hidden[self.kinds == CEILING], hidden[self.kinds == FLOOR] = towards_eye[2] > 0, towards_eye[2] < 0
        return ~hidden

    def sides_of(self, xyz: np.ndarray) -> np.ndarray:
        """(2, 3) whether an object of (K, 3) points is cut away with the low or the high side of each axis.

        Doors, windows, pictures and lamps go with their side. Furniture stays, also in a niche or in a room behind.
        """
        xyz = xyz[:: 1 + len(xyz) // 2000]
        low, high = np.quantile(xyz, [0.05, 0.95], axis=0)
        sides = (self._beyond(xyz) & ~self._beyond(xyz, 0.2 * self.height)).mean(axis=0) > 0.7
        stands = low[2] < -0.4 * self.height and high[2] < 0
        sides[:, :2] &= (high - low < 0.1 * self.height)[:2] & ~stands
        return sides

    def _beyond(self, xyz: np.ndarray, margin: float = 0.0) -> np.ndarray:
        """(K, 2, 3) whether each point lies outside each side."""
        return np.stack([xyz < self.inside[0] - margin, xyz > self.inside[1] + margin], axis=1)


def _turn(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])


def _squaring_turn(xy: np.ndarray) -> np.ndarray:
    """The (3, 3) turn about z after which most points share an x or a y, with the longer side along x."""

    def sharpness(angle: float) -> int:
        bins = ((xy @ _turn(angle)[:2, :2] + 1) * 600).astype(np.int64)
        return sum(np.square(np.bincount(column)).sum() for column in bins.T)

    angle = max(np.radians(np.arange(-45, 45, 0.5)), key=sharpness)
    width, depth = np.ptp(xy @ _turn(angle)[:2, :2], axis=0)
    return _turn(angle if width >= depth else angle + np.pi / 2)


def _eye_near(direction: np.ndarray) -> tuple[float, float]:
    """An azimuth and elevation a little to the side of this direction and above it, so that depth shows."""
    x, y, z = direction
    return float(np.degrees(np.arctan2(y, x)) + 12), float(np.clip(np.degrees(np.arctan2(z, np.hypot(x, y))), 15, 45))


def _discs(points: np.ndarray, overlap: float) -> tuple[np.ndarray, np.ndarray]:
    """Each point's radius, `overlap` times the gap to its eighth neighbour unless it is a stray, and its normal."""
    radii, normals = np.full(len(points), LARGEST / 2), np.tile(np.array([0, 0, 1], np.float32), (len(points), 1))
    if len(points) > NEIGHBOURS:
        tree = build_tree(points)
        neighbours, distances = nearest_neighbours(tree, NEIGHBOURS)
        gaps = distances[:, 7]
        theirs = np.minimum(gaps[neighbours[:, 3]], gaps[neighbours[:, 7]])
        radii[tree.order] = np.minimum(overlap * np.minimum(gaps, 1.4 * theirs), min(2 * np.median(gaps), LARGEST))
        normals[tree.order] = fit_surface(tree.xyz, neighbours, NEIGHBOURS)[0]
    return radii, normals


def _inside(points: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """A side is closed by the fullest thin slab near it, if that hides much of the room and is not just objects."""
    low, size = points.min(axis=0), np.ptp(points, axis=0)
    cells = ((points - low) / np.maximum(size, THINNEST) * SLABS).astype(np.int64).clip(max=SLABS - 1)
    # Coarser across the slab for sparse clouds, whose walls would otherwise be mostly holes.
    coarse = cells // (1 if len(points) > 20_000 else 2 if len(points) > 4_000 else 4)
    inside = np.array([[-np.inf] * 3, [np.inf] * 3])
    for axis in np.flatnonzero(size > 0.1).tolist():
        occupied = np.zeros((SLABS, SLABS, SLABS), dtype=bool)
        occupied[cells[:, axis], *np.delete(coarse, axis, axis=1).T] = True
        cover = (occupied[:-1] | occupied[1:]).sum(axis=(1, 2)) / occupied.any(axis=0).sum()
        shares = np.bincount(cells[:, axis], minlength=SLABS) / len(points)
        plan = occupied.any(axis=2).sum(axis=1)
        for side, inwards in enumerate((1, -1)):
            outermost = np.searchsorted(np.cumsum(shares[::inwards]), BEYOND) + 1
            if axis != 2:  # a wall with a floor on both sides is not an outer one
                outermost = min(outermost, np.argmax(plan[::inwards] > 0.6 * plan.max()) + 3)
            outer = np.arange(SLABS - 1)[::inwards][: min(outermost, SLABS // 2 - 2)]
            slab = outer[cover[outer].argmax()]
            within = (cells[:, axis] == slab) | (cells[:, axis] == slab + 1)
            sheet, hides = points[within], cover[slab] > max(0.25, 1.5 * np.median(cover))
            own = kinds[within & ((axis == 2) | ~np.isin(kinds, (FLOOR, CEILING)))]  # these cross every upright slab
            if hides and np.count_nonzero(own == OBJECT) < 0.9 * len(own) and _spans(sheet, size, axis):
                middle = np.median(sheet[:, axis])
                roughness = np.median(abs(sheet[:, axis] - middle))
                inside[side, axis] = middle + inwards * min(0.006 + 5 * roughness, 0.026, 0.08 * size[2])
    return inside


def _spans(sheet: np.ndarray, size: np.ndarray, axis: int) -> bool:
    """Whether the points are wide enough for a side of the room. On an open table, an object's face may be tall too."""
    if axis != 2:  # the strip of floor under a wall says nothing
        sheet = sheet[sheet[:, 2] >= sheet[:, 2].min() + 0.1 * np.ptp(sheet[:, 2])]
    low, high = np.quantile(sheet, [0.05, 0.95], axis=0)
    return bool(np.delete(high - low > 0.25 * size, axis).all())
