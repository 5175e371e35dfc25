"""A cloud or mesh in, one label per point and per face out."""

from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regrow.cloud import CEILING, FLOOR, KINDS, NONE, OBJECT, WALL, Cloud
from regrow.env.cutting import Cutter
from regrow.env.region_preprocessing import RegionNodes, RegionPreprocessing
from regrow.errors import RegrowError
from regrow.geometry.region_shapes import region_shapes
from regrow.geometry.storeys import own_boxes
from regrow.io.columns import check_count, eight_bit, is_whole
from regrow.io.labels import without_result
from regrow.progress import progress
from regrow.result import Segmentation
from regrow.segmentation.agent import Agent
from regrow.segmentation.episode import play
from regrow.segmentation.faces import label_mesh, spread_points

LEVEL = np.cos(np.radians(45))
PILE = 8  # rows at exactly 0 0 0 from which on they are missing returns, not a corner and its duplicates


def segment(
    xyz: ArrayLike | Cloud,
    normals: ArrayLike | None = None,
    model: str | Path | Agent | None = None,
    *,
    rgb: ArrayLike | None = None,
    faces: ArrayLike | None = None,
    detail: float = 0.0,
    up: str | None = None,
    unit: str | None = None,
    resolution: float | None = None,
    name: bool | str | Path = False,
) -> Segmentation:
    """Split (N, 3) points, in any unit and at any offset, into segments. The same input gives the same labels.

    Args:
        xyz: The points, or what `regrow.read` returns, which brings its normals, colours, faces and textures.
        normals: Optional. Their sign and length do not matter to the bundled model.
        model: A run folder, a model file or a loaded `Agent`. None is the bundled model.
        rgb: Optional colours, which may run to 1, 255 or 65,535.
        faces: Optional (M, 3) triangles, which then get a label each.
        detail: From -1 for fewer and larger segments to 1 for more and smaller ones.
        up: The vertical, such as "z", "-y" or "0,-0.8,-0.6". Like the next two, it comes from the data if None.
        unit: m, cm, mm, in or ft.
        resolution: The voxel size in metres.
        name: True to name the objects with the bundled classifier, or the run folder or model file of another.
    """
    cloud = _as_cloud(xyz, normals, rgb, faces)
    return Segmenter(model, detail=detail, up=up, unit=unit, resolution=resolution, name=name)(cloud)


class Segmenter:
    """The settings of `segment`, checked and with their models loaded, for any number of scans."""

    def __init__(
        self,
        model: str | Path | Agent | None = None,
        *,
        detail: float = 0.0,
        name: bool | str | Path = False,
        **frame: Any,
    ) -> None:
        self.agent = _bundled() if model is None else model if isinstance(model, Agent) else Agent.load(model)
        self.cutter, self.detail, self.name = Cutter(**frame), detail, name
        if not -1 <= detail <= 1:
            raise RegrowError(f"detail must be from -1 to 1, not {detail}")
        if not isinstance(self.agent.task.preprocessing, RegionPreprocessing) and (detail or self.cutter != Cutter()):
            raise RegrowError(
                "this model grows over points as they are given, and has no detail, up, unit or resolution"
            )

    def __call__(self, cloud: Cloud) -> Segmentation:
        cloud = without_result(cloud)  # the paint of an earlier result is not the scan's colour
        cutter = replace(self.cutter, usual_up=cloud.metadata.get("up", self.cutter.usual_up))
        if cloud.faces is None:
            points, missing = _without_missing_returns(cloud)
            result = self._of_points(points, cutter)
            return _without_empty(replace(result, invalid=result.invalid - missing, missing=missing))
        progress(f"sampling {len(cloud.faces):,} faces")
        spread = spread_points(cloud, cutter)
        result = self._of_points(spread.points, spread.cutter)
        progress("labelling the faces")
        return _without_empty(label_mesh(cloud, spread, result))

    def _of_points(self, cloud: Cloud, cutter: Cutter) -> Segmentation:
        preprocessing = copy(self.agent.task.preprocessing)
        if isinstance(preprocessing, RegionPreprocessing):
            preprocessing.cutter, preprocessing.detail = cutter, self.detail
        nodes = preprocessing(cloud.xyz, cloud.normals, cloud.rgb)
        node_labels, seeds = play(self.agent, nodes.graph)
        node_labels = nodes.finish(node_labels)
        progress("labelling the points")
        result = Segmentation(
            nodes.point_labels(node_labels),
            seeds=nodes.places(seeds),
            voxel_size=nodes.voxel_size,
            voxels=len(nodes.of_voxel),
            invalid=int(np.count_nonzero(nodes.voxel_of_point == NONE)),
        )
        if isinstance(nodes, RegionNodes):
            result = _described(result, nodes, node_labels)
        return _named(cloud, result, self.name)


def _described(result: Segmentation, nodes: RegionNodes, node_labels: np.ndarray) -> Segmentation:
    """The merger tells structure from objects. Which structure it is follows from the geometry."""
    level, count = nodes.judge(node_labels), node_labels.max() + 1
    shapes = region_shapes(level.regions.sums[:count])
    low, high = own_boxes(nodes.cut.patches.bounds, shapes.centres)[..., 2].T
    overhead = shapes.centres[:, 2] > np.maximum((low + high) / 2, low + 1.2)
    structure = np.where(np.abs(shapes.normals[:, 2]) < LEVEL, WALL, np.where(overhead, CEILING, FLOOR))
    kinds = np.where(level.beliefs.structure[:count] > 0.5, structure, OBJECT)
    return replace(
        result, kinds=[KINDS[kind] for kind in kinds], confidences=level.beliefs.iou[:count], frame=nodes.cut.frame
    )


def _named(cloud: Cloud, result: Segmentation, name: bool | str | Path) -> Segmentation:
    if name is False:
        return result
    from regrow.segmentation.naming import name_segments

    progress("naming the objects")
    return name_segments(cloud.xyz, result, None if name is True else name)


def _without_missing_returns(cloud: Cloud) -> tuple[Cloud, int]:
    """Many scanners write 0 0 0 where no light came back. Make those rows NaN, and count them."""
    rows = np.flatnonzero(cloud.xyz[:, 0] == 0)
    rows = rows[~cloud.xyz[rows].any(axis=1)]
    if len(rows) < PILE:
        return cloud, 0
    xyz = cloud.xyz.astype(np.float64)
    xyz[rows] = np.nan
    return replace(cloud, xyz=xyz), len(rows)


def _without_empty(result: Segmentation) -> Segmentation:
    """A sliver may lose its last point or face to its neighbours."""
    used = np.zeros(result.segments + 1, bool)
    for labels in (result.labels, result.face_labels):
        if labels is not None:
            used[labels] = True
    return result if used[:-1].all() else result.only(np.flatnonzero(used[:-1]))


@cache
def _bundled() -> Agent:
    return Agent.load()


def _as_cloud(
    xyz: ArrayLike | Cloud, normals: ArrayLike | None, rgb: ArrayLike | None, faces: ArrayLike | None
) -> Cloud:
    cloud = xyz if isinstance(xyz, Cloud) else Cloud(_vectors("xyz", xyz))
    if len(cloud):
        check_count(len(cloud))
    if normals is not None:
        cloud = replace(cloud, normals=_vectors("normals", normals, len(cloud)))
    if rgb is not None:
        cloud = replace(cloud, rgb=eight_bit(_vectors("rgb", rgb, len(cloud))))
    if faces is not None and len(triangles := _vectors("faces", faces)):
        if not is_whole(triangles, 0, len(cloud) - 1):
            raise RegrowError(f"faces must hold rows of xyz, from 0 to {len(cloud) - 1}")
        cloud = replace(
            cloud,
            xyz=cloud.xyz.astype(np.float64, copy=False),
            faces=triangles.astype(np.int32),
            skin=None,
            face_fields={},
        )
    return cloud


def _vectors(name: str, values: ArrayLike, count: int | None = None) -> np.ndarray:
    array = np.asarray(values)
    if array.ndim != 2 or array.shape[1] != 3 or array.dtype.kind not in "fiu" or count not in (None, len(array)):
        raise RegrowError(f"{name} must be numbers of shape ({count or 'N'}, 3), not {array.dtype} {array.shape}")
    return array
