"""A cloud or mesh in, one label per point and per face out."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from regrow.cloud import NONE, Cloud
from regrow.env.cutting import Cutter
from regrow.env.region_preprocessing import RegionNodes, RegionPreprocessing
from regrow.errors import RegrowError, require_between
from regrow.io.labels import unpainted
from regrow.progress import progress
from regrow.result import Segmentation
from regrow.segmentation.agent import Agent
from regrow.segmentation.arrays import as_cloud
from regrow.segmentation.episode import play
from regrow.segmentation.faces import label_mesh, spread_points
from regrow.segmentation.kinds import with_kinds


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
    cloud = as_cloud(xyz, normals, rgb, faces)
    return Segmenter(model, detail=detail, up=up, unit=unit, resolution=resolution, name=name)(cloud)


class Segmenter:
    """The settings of `segment`, checked and with their models loaded, for any number of scans."""

    def __init__(
        self,
        model: str | Path | Agent | None = None,
        *,
        detail: float = 0.0,
        up: str | None = None,
        unit: str | None = None,
        resolution: float | None = None,
        name: bool | str | Path = False,
    ) -> None:
        require_between("detail", detail, -1.0, 1.0)
        self.cutter, self.detail = Cutter(up, unit, resolution), detail
        self.agent = _bundled() if model is None else model if isinstance(model, Agent) else Agent.load(model)
        if not isinstance(self.agent.task.preprocessing, RegionPreprocessing) and (detail or self.cutter != Cutter()):
            raise RegrowError(
                "this model grows over points as they are given, and has no detail, up, unit or resolution"
            )
        self.name = _namer(name) if name else None

    def __call__(self, cloud: Cloud) -> Segmentation:
        cloud = unpainted(cloud)
        cutter = replace(self.cutter, usual_up=cloud.metadata.get("up", self.cutter.usual_up))
        cutter = replace(cutter, unit=cutter.unit or cloud.metadata.get("unit"))
        if cloud.faces is None:
            return _without_empty(self._of_points(cloud, cutter))
        progress(f"sampling {len(cloud.faces):,} faces")
        spread = spread_points(cloud, cutter)
        result = self._of_points(spread.points, spread.cutter)
        progress("labelling the faces")
        return _without_empty(label_mesh(cloud, spread, replace(result, missing=0)))  # those were spread points

    def _of_points(self, cloud: Cloud, cutter: Cutter) -> Segmentation:
        preprocessing = copy(self.agent.task.preprocessing)
        if isinstance(preprocessing, RegionPreprocessing):
            preprocessing.cutter, preprocessing.detail = cutter, self.detail
        nodes = preprocessing(cloud.xyz, cloud.normals, cloud.rgb)
        node_labels, seeds = play(self.agent, nodes.graph)
        node_labels = nodes.finish(node_labels)
        progress("labelling the points")
        left_out = cloud.xyz[np.flatnonzero(nodes.voxel_of_point == NONE)]
        invalid = int(np.count_nonzero(left_out.any(axis=1)))  # the rest lie at 0 0 0
        result = Segmentation(
            nodes.point_labels(node_labels),
            seeds=nodes.places(seeds),
            voxel_size=nodes.voxel_size,
            voxels=len(nodes.of_voxel),
            invalid=invalid,
            missing=len(left_out) - invalid,
        )
        if isinstance(nodes, RegionNodes):
            result = with_kinds(result, nodes, node_labels)
        if self.name is None:
            return result
        progress("naming the objects")
        return self.name(cloud.xyz, result)


def _namer(model: bool | str | Path) -> Callable[[np.ndarray, Segmentation], Segmentation]:
    from regrow.classification.classifier import Classifier  # a run without names does without these imports
    from regrow.segmentation.naming import name_segments

    return partial(name_segments, model=Classifier.load(model if isinstance(model, str | Path) else None))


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
