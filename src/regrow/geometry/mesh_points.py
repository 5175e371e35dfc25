"""A mesh's surface as evenly spread points."""

import numpy as np

from regrow.errors import RegrowError

BLOCK = 1 << 18  # faces at a time, so that no temporary holds every corner
PLASTIC = 1.324717957244746  # multiples of its inverse powers fill the unit square evenly (Roberts' R2 sequence)


def face_normals(xyz: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(M, 3) float32, each as long as its face's area. Zero where a corner is not finite."""
    normals = np.empty((len(faces), 3), np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        for start in range(0, len(faces), BLOCK):
            a, b, c = (xyz.take(corner, axis=0) for corner in faces[start : start + BLOCK].T)
            normals[start : start + BLOCK] = np.cross(b - a, c - a) / 2
    normals[~np.isfinite(normals).all(axis=1)] = 0
    return normals


def face_areas(xyz: np.ndarray, faces: np.ndarray) -> np.ndarray:
    normals = face_normals(xyz, faces)
    return np.sqrt(np.einsum("ij,ij->i", normals, normals, dtype=np.float64))


def points_on(xyz: np.ndarray, faces: np.ndarray, face: np.ndarray, barycentric: np.ndarray) -> np.ndarray:
    """The (K, 3) positions of the points with these faces and weights of their corners."""
    a, b, c = (xyz.take(corner, axis=0) for corner in faces.take(face, axis=0).T)
    return a + barycentric[:, 1:2] * (b - a) + barycentric[:, 2:] * (c - a)


def sample_faces(xyz: np.ndarray, faces: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `count` points spread evenly by area, each one's face (ascending) and its (count, 3) barycentric weights.

    The same mesh gives the same points.
    """
    reach = np.cumsum(face_areas(xyz, faces))
    if not len(reach) or reach[-1] == 0:
        raise RegrowError("the mesh's faces have no area")
    steps = np.arange(count) + 0.5
    face = np.searchsorted(reach, steps * (reach[-1] / count))
    u, v = np.sqrt(steps / PLASTIC % 1), steps / PLASTIC**2 % 1  # the root makes the square's points even on a triangle
    barycentric = np.column_stack([1 - u, u * (1 - v), u * v])
    return points_on(xyz, faces, face, barycentric), face, barycentric
