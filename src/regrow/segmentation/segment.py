"""A cloud in, one label per point out."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from regrow.errors import RegrowError
from regrow.segmentation.agent import Agent
from regrow.segmentation.episode import play


@dataclass(frozen=True, eq=False)
class Segmentation:
    labels: np.ndarray  # (N,) int32 in input order: 0, 1, ... in the order grown, and -1 for none
    voxel_size: float  # what the cloud was thinned to, in its own unit; 0 if the model does not thin
    nodes: int  # points left after thinning
    invalid: int  # rows that are not finite, all labelled -1

    @property
    def segments(self) -> int:
        return int(self.labels.max()) + 1


def segment(xyz: ArrayLike, normals: ArrayLike | None = None, model: str | Path | Agent | None = None) -> Segmentation:
    """Split (N, 3) points, in any unit and at any offset, into segments. The same input gives the same labels.

    `normals` are optional. `model` is a run folder, a model file or a loaded `Agent`; None is the bundled model.
    """
    xyz = _vectors("xyz", xyz)
    if normals is not None:
        normals = _vectors("normals", normals)
        if len(normals) != len(xyz):
            raise RegrowError(f"there are {len(normals)} normals for {len(xyz)} points")
    agent = _bundled() if model is None else model if isinstance(model, Agent) else Agent.load(model)
    nodes = agent.task.preprocessing(xyz, normals)
    labels = nodes.point_labels(play(agent, nodes.graph))
    return Segmentation(labels, nodes.voxel_size, len(nodes.graph.xyz), int(np.count_nonzero(nodes.of_point < 0)))


@cache
def _bundled() -> Agent:
    return Agent.load()


def _vectors(name: str, values: ArrayLike) -> np.ndarray:
    array = np.asarray(values)
    if array.ndim != 2 or array.shape[1] != 3 or array.dtype.kind not in "fiu":
        raise RegrowError(f"{name} must be numbers of shape (N, 3), not {array.dtype} of shape {array.shape}")
    return array
