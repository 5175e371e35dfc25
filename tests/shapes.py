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


def furnished_room(seed=0, density=900):
    """A 5 x 4 x 2.5 m room with a cabinet at a wall, and a chest with a carton on it. Hidden faces have no points."""
    rng = np.random.default_rng(seed)
    boxes = np.array(
        [
            [(0, 0, 0), (5, 4, 2.5)],
            [(0, 1, 0), (0.55, 2, 1.8)],
            [(2.5, 2, 0), (3.7, 2.7, 0.7)],
            [(2.8, 2.2, 0.7), (3.2, 2.5, 1)],
        ]
    )
    parts = []
    for index, (low, high) in enumerate(boxes):
        areas = np.prod(high - low) / (high - low)[::-1].repeat(2)
        xyz, normals, face = box_faces(low, high, (density * areas).astype(int), rng)
        seen = ((face > 0) & (xyz[:, 0] > 0)) | (index == 0)
        for other in set(range(1, 4)) - {index}:
            seen &= ~((xyz >= boxes[other, 0]) & (xyz <= boxes[other, 1])).all(axis=1)
        parts.append((xyz[seen], normals[seen], np.full(len(face), 5 + index)[seen] if index else face[seen]))
    xyz, normals, instance = map(np.concatenate, zip(*parts, strict=True))
    return Scene(
        f"furnished_room_{seed}", Cloud(xyz + rng.normal(0, 0.002, xyz.shape), normals), instance, instance < 6
    )
