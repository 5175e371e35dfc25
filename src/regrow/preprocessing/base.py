"""What a model does to a scan before its agent sees it, and how the agent's labels find their way back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from regrow.cloud import NONE, Cloud, look_up
from regrow.geometry.thinning import usable
from regrow.preprocessing.framing import FramedScan, ScanOptions
from regrow.preprocessing.graph import Graph
from regrow.preprocessing.regions.oversegmentation import Oversegmentation
from regrow.result import Segmentation

Parts = TypeVar("Parts")


@dataclass(frozen=True, eq=False)
class Nodes:
    """One cloud as a graph."""

    graph: Graph
    of_voxel: np.ndarray  # (voxels,) each one's node
    voxel_of_point: np.ndarray  # (points,) NONE where it is not finite, or a missing return
    voxel_size: float  # in the cloud's unit; 0 without thinning
    origin: np.ndarray  # (3,) of the graph's positions, in the cloud's frame
    alone: bool = False  # whether the cloud is of one object, so that there is nothing to select

    @cached_property
    def of_point(self) -> np.ndarray:
        """Each point's node, NONE where it is not finite."""
        return look_up(self.of_voxel, self.voxel_of_point)

    def places(self, nodes: np.ndarray) -> np.ndarray:
        """Where these nodes lie in the cloud's frame."""
        return self.origin + self.graph.xyz[nodes]

    def finish(self, node_labels: np.ndarray) -> np.ndarray:
        """The last word on the labels of an episode."""
        return node_labels

    def point_labels(self, node_labels: np.ndarray) -> np.ndarray:
        """Carry one label per node back to the points."""
        return look_up(node_labels[self.of_voxel], self.voxel_of_point)

    def result(self, cloud: Cloud, node_labels: np.ndarray, seeds: np.ndarray) -> Segmentation:
        """`node_labels` are finished, and `seeds` has a node for each segment."""
        left_out = cloud.xyz[np.flatnonzero(self.voxel_of_point == NONE)]
        invalid, missing = int(np.count_nonzero(~usable(left_out))), int(np.count_nonzero(~left_out.any(axis=1)))
        return Segmentation(
            self.point_labels(node_labels),
            seeds=self.places(seeds),
            voxel_size=self.voxel_size,
            voxels=len(self.of_voxel),
            invalid=invalid,
            missing=missing,
            surroundings=len(left_out) - invalid - missing,
        )


class Preprocessor(ABC, Generic[Parts]):
    """The first three stages of segmenting. A model file holds one's settings, and the weights of its networks."""

    oversegmentation = Oversegmentation()  # its resolution also says how densely a mesh is sampled
    tree_levels = 0  # of the merge tree in its graphs

    @abstractmethod
    def frame(self, cloud: Cloud, options: ScanOptions) -> FramedScan:
        """Take points in any unit and at any offset."""

    @abstractmethod
    def oversegment(self, scan: FramedScan, options: ScanOptions) -> Parts:
        """Split the scan into parts that each belong to one object."""

    @abstractmethod
    def merge(self, parts: Parts, options: ScanOptions) -> Nodes:
        """Make the graph that the agent selects from."""

    def __call__(self, cloud: Cloud) -> Nodes:
        """All three, with every option taken from the data."""
        options = ScanOptions()
        return self.merge(self.oversegment(self.frame(cloud, options), options), options)

    def networks(self) -> dict[str, Any]:
        """Its torch modules, by the names that their weights are saved under."""
        return {}

    def check_options(self, options: ScanOptions) -> None:
        """Refuse those that would have no effect."""

    def check_neighbours(self, wanted: float) -> None:
        """Refuse a grower that asks for more than a node has."""
