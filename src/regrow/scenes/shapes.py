"""Surfaces as bare triangles, which are far cheaper to stretch, move and join than trimesh's meshes."""

import numpy as np
import trimesh

Triangles = np.ndarray  # (T, 3, 3) corners in metres, z up, counter-clockwise seen from outside


def _unit(mesh: trimesh.Trimesh) -> Triangles:
    return np.asarray((mesh.triangles - mesh.bounds.mean(axis=0)) / mesh.extents + (0, 0, 0.5))


# Each fills a unit cube that stands on the origin.
BOX = _unit(trimesh.creation.box())
CYLINDER = _unit(trimesh.creation.cylinder(radius=1, height=1, sections=24))
SHADE = _unit(trimesh.creation.revolve([(0, 0), (1, 0), (0.55, 1), (0, 1)], sections=24))
VASE = _unit(trimesh.creation.revolve([(0, 0), (0.6, 0), (0.9, 1), (1, 2), (0.8, 3), (0.4, 4), (0, 4)], sections=16))
BALL = _unit(trimesh.creation.icosphere(subdivisions=2))


def part(shape: Triangles, size: tuple[float, float, float], x: float = 0, y: float = 0, z: float = 0) -> Triangles:
    """A unit shape stretched to `size`, with the middle of its underside at (x, y, z)."""
    return shape * size + (x, y, z)


def bounds(points: np.ndarray) -> np.ndarray:
    """(2, 3): the lowest and highest corner of the box around triangles or points."""
    columns = np.ascontiguousarray(points.reshape(-1, 3).T)  # NumPy reduces long rows much faster than long columns
    return np.array([columns.min(axis=1), columns.max(axis=1)])


def extents(points: np.ndarray) -> np.ndarray:
    """(3,): the edges of the box around triangles or points."""
    return np.ptp(bounds(points), axis=0)


def overlap(first: np.ndarray, second: np.ndarray, gap: float = 0) -> bool:
    """Whether two boxes, as `bounds` gives them, come closer than `gap` along every axis."""
    return bool((first[0] < second[1] + gap).all() and (second[0] < first[1] + gap).all())


def rotated(points: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """Triangles or points after a (3, 3) rotation about the origin."""
    return (points.reshape(-1, 3) @ rotation.T).reshape(points.shape)


def turned(points: np.ndarray, angle: float) -> np.ndarray:
    """Triangles or points turned about the vertical by `angle` radians."""
    cos, sin = np.cos(angle), np.sin(angle)
    return rotated(points, np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]))


def standing(triangles: Triangles) -> Triangles:
    """The shape moved so that the middle of its box's underside is the origin."""
    low, high = bounds(triangles)
    return triangles - ((low[0] + high[0]) / 2, (low[1] + high[1]) / 2, low[2])
