"""A graph whose nodes are pieces of objects, under a tree of their likely unions."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from regrow.cloud import NONE, Cloud
from regrow.preprocessing.base import Preprocessor
from regrow.preprocessing.framing import FramedScan, ScanOptions, frame_scan
from regrow.preprocessing.graph import Graph
from regrow.preprocessing.regions.merger import Merger
from regrow.preprocessing.regions.merging import Agglomeration, Level, Merging, predict
from regrow.preprocessing.regions.nodes import RegionNodes
from regrow.preprocessing.regions.oversegmentation import Oversegmentation, Partition, Patches
from regrow.preprocessing.regions.proposals import proposals, proposed_levels
from regrow.preprocessing.regions.tree import tree_graph

COMPARED = 3  # partitions of one cloud are compared so many levels from the tree's top: most objects are whole there


class RegionPreprocessing(Preprocessor[list[Partition]]):
    """Splits a scan into patches and merges them. What the merger is sure of is a node; the agent does the rest."""

    def __init__(
        self,
        width: int = 64,
        layers: int = 3,
        features: Sequence[str] = ("box",),
        classes: Sequence[str] = (),
        patch_width: int | None = None,
        oversegmentation: Mapping[str, Any] | None = None,
        merging: Mapping[str, Any] | None = None,
    ) -> None:
        self.merger = Merger(width, layers, features, classes, patch_width)
        self.oversegmentation, self.merging = Oversegmentation(**oversegmentation or {}), Merging(**merging or {})
        self.tree_levels = proposed_levels(self.merging) + 1 + len(self.merging.tree_thresholds)

    def networks(self) -> dict[str, Any]:
        return {"merger": self.merger}

    def frame(self, cloud: Cloud, options: ScanOptions) -> FramedScan:
        return frame_scan(cloud, options)

    def oversegment(self, scan: FramedScan, options: ScanOptions) -> list[Partition]:
        return list(self.oversegmentation.partitions(scan, options.resolution))

    def merge(self, parts: list[Partition], options: ScanOptions) -> RegionNodes:
        """Where there are several partitions, keep the one whose merged regions agree best with the others'."""
        candidates = [self._nodes(partition, options.detail) for partition in parts]
        if len(candidates) == 1:
            return candidates[0]
        finite, level = candidates[0].voxel_of_point != NONE, max(0, self.tree_levels - COMPARED)
        merged = [nodes.point_labels(nodes.graph.ancestors[:, level])[finite] for nodes in candidates]
        return candidates[int(np.argmax([sum(_agreement(ours, theirs) for theirs in merged) for ours in merged]))]

    def merge_patches(self, patches: Patches, detail: float = 0.0) -> tuple[Graph, Level]:
        """Return the graph, and the level of merging that its nodes are."""
        scene = Agglomeration(patches, self.merger, lambda graph, _: predict(self.merger, graph, detail))
        tree = list(islice(scene.levels(self.merging.thresholds), self.merging.sure_rounds, None))
        return tree_graph(tree, list(proposals(scene, self.merging, tree)), patches.bounds), tree[0]

    def _nodes(self, partition: Partition, detail: float) -> RegionNodes:
        graph, base = self.merge_patches(partition.patches, detail)
        voxels = base.of_patch[partition.of_voxel], partition.grid.of_point, partition.voxel_size, partition.grid.origin
        alone = partition.frame.subject == "object" and detail <= 0
        return RegionNodes(
            graph, *voxels, alone, partition=partition, of_patch=base.of_patch, merger=self.merger, merging=self.merging
        )


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    """The mean IoU of each segment of two labellings with its best match, weighted by the root of its size."""
    overlap = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(overlap, (first, second), 1)
    rows, columns = overlap.sum(axis=1), overlap.sum(axis=0)
    iou = overlap / np.maximum(rows[:, None] + columns - overlap, 1)
    return float(np.average(iou.max(axis=1), weights=rows**0.5) + np.average(iou.max(axis=0), weights=columns**0.5))
