"""A bounded number of points that stand for a segmented cloud or mesh of any size."""

from typing import NamedTuple

import numpy as np

from regrow.cloud import NONE, Cloud
from regrow.errors import RegrowError
from regrow.geometry.frame.bounds import within
from regrow.geometry.mesh_points import face_areas, sample_faces
from regrow.io.columns import blocks
from regrow.io.labels import without_result
from regrow.io.mesh.colours import colours_at
from regrow.objects import with_face_labels
from regrow.result import Segmentation
from regrow.segmentation.faces import MOSTLY_LOOSE

BLOCK = 1 << 20  # rows at a time
SPARE = 2  # points drawn at random for each that is kept, so that crowded places can give way
RESERVED = 0.25  # of the budget, shared equally among the segments so that small ones keep their shape
MOST_RESERVED = 4000  # points per segment


class Sample(NamedTuple):
    xyz: np.ndarray  # (K, 3) float64, finite, in the input's frame
    labels: np.ndarray  # (K,)
    rgb: np.ndarray | None  # (K, 3) uint8: the scan's colours, or its intensity as grey
    rows: np.ndarray  # (K,) the cloud's point, or the mesh's face

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.xyz[rows], self.labels[rows], None if self.rgb is None else self.rgb[rows], self.rows[rows])


def is_mesh(cloud: Cloud) -> bool:
    """A cloud may come with a few faces, such as those that mark its cameras."""
    if cloud.faces is None or not len(cloud.faces):
        return False
    return len(cloud) - cloud.faces.size <= max(MOSTLY_LOOSE * len(cloud), 1000)


def sample(cloud: Cloud, result: Segmentation, budget: int) -> Sample:
    """At most `budget` evenly spread points in random order, without duplicates or strays far from the rest."""
    if cloud.xyz.shape[1:] != (3,) or result.labels.shape != cloud.xyz.shape[:1]:
        raise RegrowError(
            f"drawing needs (N, 3) points and (N,) labels, not {cloud.xyz.shape} and {result.labels.shape}"
        )
    rng, cloud = np.random.default_rng(0), without_result(cloud)  # an earlier result's paint is not the scan's colour
    if cloud.faces is not None and is_mesh(cloud):
        points = _of_mesh(cloud, cloud.faces, result, budget)
    else:
        points = _of_cloud(cloud, result, SPARE * budget, rng)
    if len(points.xyz):
        points = points.take(_near(points, trusted=result.kinds is not None))
        points = points.take(rng.permutation(_even(points, budget, rng)))
    return points


def _bins(labels: np.ndarray) -> np.ndarray:
    """Labels that wrap round, so that counting them costs the same however large they are."""
    return labels.astype(np.uint16)


def _reserve(counts: np.ndarray, budget: int) -> int:
    return int(min(RESERVED * budget / max(int(np.count_nonzero(counts)), 1), MOST_RESERVED))


def _counts(labels: np.ndarray) -> np.ndarray:
    counts = np.zeros(1 << 16, np.int64)
    for rows in blocks(len(labels), BLOCK):
        counts += np.bincount(_bins(labels[rows]), minlength=len(counts))
    return counts


def _of_cloud(cloud: Cloud, result: Segmentation, count: int, rng: np.random.Generator) -> Sample:
    counts = _counts(result.labels)
    chances = np.maximum(count / max(len(cloud), 1), _reserve(counts, count) / np.maximum(counts, 1))
    drawn = [np.empty(0, np.intp)]
    for block in blocks(len(cloud), BLOCK):
        chance = chances.take(_bins(result.labels[block]))
        drawn.append(block.start + np.flatnonzero(rng.random(len(chance)) < chance))
    rows = np.concatenate(drawn)
    xyz, labels = cloud.xyz.take(rows, axis=0).astype(np.float64, copy=False), result.labels[rows]
    real = np.logical_and.reduce(np.isfinite(xyz), axis=1)
    if result.missing:
        real &= (labels != NONE) | xyz.any(axis=1)
    return Sample(xyz, labels, _grey(cloud, rows) if cloud.rgb is None else cloud.rgb[rows], rows).take(real)


def _grey(cloud: Cloud, rows: np.ndarray) -> np.ndarray | None:
    """The intensity at these rows, stretched from dark to light, if the cloud has one that varies."""
    for name, field in cloud.fields.items():
        if name.lower().removeprefix("scalar_") == "intensity" and field.ndim == 1 and len(rows):
            values = np.nan_to_num(field[rows].astype(np.float64), posinf=0, neginf=0)
            low, high = np.quantile(values, [0.02, 0.98])
            if high > low:
                return np.interp(values, [low, high], [50, 240]).astype(np.uint8)[:, None].repeat(3, axis=1)
    return None


def _of_mesh(cloud: Cloud, faces: np.ndarray, result: Segmentation, count: int) -> Sample:
    """Points by area, and then more on the segments that got few. A ground plane around the room gets none."""
    labels, near = np.asarray(with_face_labels(cloud, result).face_labels), np.arange(len(faces))
    if result.surroundings and result.frame and (inside := within(cloud.xyz, result.frame.bounds)[faces].all(1)).any():
        near = np.flatnonzero(inside)
    xyz, face, weights = sample_faces(cloud.xyz, faces[near], int((1 - RESERVED) * count))
    face = near[face]
    present, got = _counts(labels[near]) > 0, _counts(labels[face])
    reserve = _reserve(present, count)
    small = near[(got < reserve).take(_bins(labels[near]))]
    small = small[face_areas(cloud.xyz, faces[small]) > 0]
    if len(small):
        wanted = reserve * int(np.count_nonzero(present & (got < reserve)))
        more_xyz, more_face, more_weights = sample_faces(cloud.xyz, faces[small], wanted)
        large = (got >= reserve).take(_bins(labels[face]))  # two even samples of one face would clump
        xyz, weights = np.vstack([xyz[large], more_xyz]), np.vstack([weights[large], more_weights])
        face = np.append(face[large], small[more_face])
    return Sample(xyz, labels[face], colours_at(cloud, face, weights), face)


def _near(points: Sample, trusted: bool) -> np.ndarray:
    """A mask of what lies near the bulk of the points. Segments that the agent found may lie further out."""
    low, high = np.quantile(points.xyz[:: 1 + len(points.xyz) // 20_000], [0.02, 0.98], axis=0, method="nearest")
    reach = (high - low).max() * np.where(trusted & (points.labels != NONE), 5, 0.35)[:, None]
    return np.logical_and.reduce((points.xyz >= low - reach) & (points.xyz <= high + reach), axis=1)


def _even(points: Sample, budget: int, rng: np.random.Generator) -> np.ndarray:
    """The rows to keep. Along a Z-order curve, each point ranks by the largest cell of which it is the first."""
    low = points.xyz.min(axis=0)
    scale = 65_535 / ((points.xyz.max(axis=0) - low).max() or 1.0)
    spaced = sum((np.arange(1 << 16, dtype=np.uint64) >> bit & 1) << 3 * bit for bit in range(16))
    keys = _bins(points.labels).astype(np.uint64) << 48
    for axis in range(3):
        keys |= np.take(spaced, ((points.xyz[:, axis] - low[axis]) * scale).astype(np.uint16)) << axis
    keys, rows = np.unique(keys, return_index=True)
    if len(rows) <= budget:
        return rows

    rank = np.frexp(np.append(1 << 48, keys[1:] ^ keys[:-1]).astype(np.float64))[1] + rng.random(len(rows))
    counts = _counts(points.labels[rows])
    reserve = _reserve(counts, budget)
    for stop, count in zip(np.cumsum(counts)[counts > 0], counts[counts > 0], strict=True):
        own, kept = rank[stop - count : stop], min(reserve, count)
        own[np.argpartition(-own, kept - 1)[:kept]] = np.inf
    return rows[np.argpartition(-rank, budget - 1)[:budget]]
