"""A cloud in, one label per point out."""

from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from regrow.cloud import CEILING, FLOOR, KINDS, OBJECT, WALL
from regrow.env.cutting import Cutter
from regrow.env.region_preprocessing import RegionNodes, RegionPreprocessing
from regrow.errors import RegrowError
from regrow.geometry.region_shapes import region_shapes
from regrow.io.columns import eight_bit
from regrow.result import Segmentation
from regrow.segmentation.agent import Agent
from regrow.segmentation.episode import play

LEVEL = np.cos(np.radians(45))


def segments(self) -> int:
    return int(self.labels.max()) + 1


def segment(
    xyz: ArrayLike,
    normals: ArrayLike | None = None,
    model: str | Path | Agent | None = None,
    *,
    rgb: ArrayLike | None = None,
    detail: float = 0.0,
    up: str | None = None,
    unit: str | None = None,
    resolution: float | None = None,
) -> Segmentation:
    """Split (N, 3) points, in any unit and at any offset, into segments. The same input gives the same labels.

    Args:
        normals: Optional. Their sign and length do not matter to the bundled model.
        model: A run folder, a model file or a loaded `Agent`. None is the bundled model.
        rgb: Optional colours, which may run to 1, 255 or 65,535.
        detail: From -1 for fewer and larger segments to 1 for more and smaller ones.
        up: The vertical, such as "z", "-y" or "0,-0.8,-0.6". Like the next two, it comes from the data if None.
        unit: m, cm, mm, in or ft.
        resolution: The voxel size in metres.
    """
    xyz = _vectors("xyz", xyz)
    normals = None if normals is None else _vectors("normals", normals, len(xyz))
    rgb = None if rgb is None else eight_bit(_vectors("rgb", rgb, len(xyz)))
    agent = _bundled() if model is None else model if isinstance(model, Agent) else Agent.load(model)
    preprocessing, cutter = copy(agent.task.preprocessing), Cutter(up, unit, resolution)
    if not -1 <= detail <= 1:
        raise RegrowError(f"detail must be from -1 to 1, not {detail}")
    if isinstance(preprocessing, RegionPreprocessing):
        preprocessing.cutter, preprocessing.detail = cutter, detail
    elif detail or cutter != Cutter():
        raise RegrowError("this model grows over points as they are given, and has no detail, up, unit or resolution")

    nodes = preprocessing(xyz, normals, rgb)
    node_labels = nodes.finish(play(agent, nodes.graph))
    invalid = int(np.count_nonzero(nodes.of_point < 0))
    result = Segmentation(
        nodes.point_labels(node_labels), voxel_size=nodes.voxel_size, voxels=nodes.voxels, invalid=invalid
    )
    return _described(result, nodes, node_labels) if isinstance(nodes, RegionNodes) else result


def _described(result: Segmentation, nodes: RegionNodes, node_labels: np.ndarray) -> Segmentation:
    """The merger tells structure from objects. Which structure it is follows from the geometry."""
    level, count = nodes.judge(node_labels), node_labels.max() + 1
    shapes, (low, high) = region_shapes(level.regions.sums[:count]), nodes.graph.bounds[0, :, 2]
    overhead = shapes.centres[:, 2] > max((low + high) / 2, low + 1.2)
    structure = np.where(np.abs(shapes.normals[:, 2]) < LEVEL, WALL, np.where(overhead, CEILING, FLOOR))
    kinds = np.where(level.beliefs.structure[:count] > 0.5, structure, OBJECT)
    return replace(
        result, kinds=[KINDS[kind] for kind in kinds], confidences=level.beliefs.iou[:count], frame=nodes.frame
    )


@cache
def _bundled() -> Agent:
    return Agent.load()


def _vectors(name: str, values: ArrayLike, count: int | None = None) -> np.ndarray:
    array = np.asarray(values)
    if array.ndim != 2 or array.shape[1] != 3 or array.dtype.kind not in "fiu" or count not in (None, len(array)):
        raise RegrowError(f"{name} must be numbers of shape ({count or 'N'}, 3), not {array.dtype} {array.shape}")
    return array
