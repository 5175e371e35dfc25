"""Small scenes whose right answer is known."""

import numpy as np

from regrow.cloud import Cloud, Scene


def box_faces(low, high, per_face, rng):
    """Points on the floor, ceiling and four walls of a box, their inward normals, and the face of each."""
    face = np.repeat(np.arange(6), per_face)
    axis, upper, rows = 2 - face // 2, face % 2, np.arange(len(face))
    xyz = rng.uniform(low, high, (len(face), 3))
    xyz[rows, axis] = np.array([low, high], float)[upper, axis]
    normals = np.zeros_like(xyz)
    normals[rows, axis] = 1 - 2 * upper
    return xyz, normals, face


def ball_room(seed=0, per_face=150, ball_points=120, jitter=0.0):
    """A 4 x 3 x 2.5 m room with a ball floating in it: seven segments that the paper's grower can match exactly.

    With `jitter` on the normals, only a narrow range of angle thresholds does so.
    """
    rng = np.random.default_rng(seed)
    xyz, normals, instance = box_faces((0, 0, 0), (4, 3, 2.5), per_face, rng)
    outward = rng.normal(size=(ball_points, 3))
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    normals = np.vstack([normals, outward]) + rng.uniform(-jitter, jitter, (len(xyz) + ball_points, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    cloud = Cloud(np.vstack([xyz, (2, 1.5, 1.25) + 0.25 * outward]), normals)
    instance = np.append(instance, np.full(ball_points, 6))
    return Scene(f"ball_room_{seed}", cloud, instance, instance < 6)
