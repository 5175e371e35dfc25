"""A small fused, textured room mesh whose right answer is known."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from regrow.cloud import Cloud, Material, Skin, Texture

SIZE = (4.0, 3.0, 2.4)
FURNITURE = (  # low and high corners
    ((0.0, 0.8, 0.0), (0.6, 1.8, 1.8)),  # a cabinet at a wall
    ((2.0, 1.4, 0.0), (3.2, 2.2, 0.8)),  # a chest
    ((2.4, 1.6, 0.8), (2.8, 2.0, 1.2)),  # a carton on it
    ((1.2, 0.4, 0.0), (1.6, 0.8, 0.4)),  # a stool
)
KINDS = ["floor", "ceiling", *["wall"] * 4, *["object"] * len(FURNITURE)]
COLOURS = np.array(
    [
        (150, 110, 70), (245, 245, 245), (220, 210, 190), (200, 215, 220), (215, 200, 205), (200, 220, 195),
        (170, 40, 40), (40, 70, 170), (230, 190, 40), (40, 150, 70),
    ],
    np.uint8,
)  # fmt: skip
TILE = 16  # pixels on a side of each chart


class RoomMesh(NamedTuple):
    cloud: Cloud
    face_labels: np.ndarray  # (M,) rows of KINDS and COLOURS
    labels: np.ndarray  # (N,) that of one of the vertex's faces


def room_mesh(cell=0.05, noise=0.0, split_seams=False, seed=0):
    """One closed surface in metres, z up, facing the room's air. `cell` is an edge's length, and divides 0.2.

    Each side of each segment is a chart of the atlas, in the segment's colour. With `split_seams` each chart has
    vertices of its own, as in a GLB.
    """
    cells = np.rint(np.array(SIZE) / cell).astype(int)
    solid = np.full(cells + 2, -1)
    solid[:, :, 0], solid[:, :, -1], solid[:, 0], solid[:, -1], solid[0], solid[-1] = range(6)
    for index, box in enumerate(FURNITURE):
        low, high = np.rint(np.array(box) / cell).astype(int) + 1
        solid[tuple(map(slice, low, high))] = 6 + index
    corners, labels, charts, within = [], [], [], []
    for side, (axis, step) in enumerate((axis, step) for axis in range(3) for step in (1, -1)):
        behind = np.roll(solid, step, axis)
        air = np.argwhere((solid < 0) & (behind >= 0))
        plane = [(axis + 1) % 3, (axis + 2) % 3]
        square = np.array([(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)])[::step] @ np.eye(3, dtype=int)[plane]
        square[:, axis] = step < 0
        corners.append((air[:, None] - 1 + square).reshape(-1, 3, 3))
        labels.append(behind[tuple(air.T)].repeat(2))
        charts.append(np.column_stack([labels[-1], np.full(2 * len(air), side)]))
        within.append(corners[-1][..., plane] / cells[plane])
    corners, labels, charts, within = map(np.concatenate, (corners, labels, charts, within))
    uv = (charts[:, None] + 0.1 + 0.8 * within) / (len(KINDS), 6)
    place = np.ravel_multi_index(tuple(corners.reshape(-1, 3).T), cells + 1)
    keys = place * 64 + (charts @ (6, 1)).repeat(3) * split_seams
    _, first, faces = np.unique(keys, return_index=True, return_inverse=True)
    jitter = np.random.default_rng(seed).normal(0, noise, (np.prod(cells + 1), 3))
    xyz = corners.reshape(-1, 3)[first] * cell + jitter[place[first]]
    skin = Skin(uv.astype(np.float32), np.zeros(len(uv), np.int32), (Material("atlas", texture=Texture(atlas())),))
    cloud = Cloud(xyz, faces=faces.reshape(-1, 3).astype(np.int32), skin=skin)
    return RoomMesh(cloud, labels.astype(np.int32), labels[first // 3].astype(np.int32))


def atlas():
    """A PNG with a column of charts for each segment, lightly chequered."""
    pixels = np.tile(COLOURS.repeat(TILE, axis=0), (6 * TILE, 1, 1))
    return encoded(pixels - (np.indices(pixels.shape[:2]).sum(axis=0) % 2 * 10).astype(np.uint8)[..., None])


def encoded(pixels, kind="PNG"):
    """The bytes of an image file."""
    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(file, kind)
    return file.getvalue()
