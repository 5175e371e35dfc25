"""From labels on merged regions back to a result: loose nodes, borders, kinds and confidences."""

from dataclasses import dataclass, replace

import numpy as np

from regrow.cloud import CEILING, FLOOR, KINDS, NONE, OBJECT, WALL, Cloud
from regrow.preprocessing.base import Nodes
from regrow.preprocessing.regions.borders import carry_back
from regrow.preprocessing.regions.merger import Merger
from regrow.preprocessing.regions.merging import REST, Agglomeration, Level, Merging
from regrow.preprocessing.regions.oversegmentation import Partition
from regrow.preprocessing.regions.shapes import region_shapes
from regrow.preprocessing.regions.statistics import AREA, merge
from regrow.preprocessing.regions.storeys import between_storeys, own_storeys
from regrow.result import Segmentation

DENSE = 1.5  # points to a voxel
LEVEL = np.cos(np.radians(45))  # of a normal with the vertical: what is steeper is a wall
LOWEST_CEILING = 1.2  # metres above the bottom of its storey


@dataclass(frozen=True, eq=False, kw_only=True)
class RegionNodes(Nodes):
    partition: Partition
    of_patch: np.ndarray  # each patch's node
    merger: Merger
    merging: Merging

    def places(self, nodes: np.ndarray) -> np.ndarray:
        return self.unframed(self.graph.xyz[nodes])

    def unframed(self, xyz: np.ndarray) -> np.ndarray:
        """(N, 3) places of the graph or the voxels, in the cloud's frame."""
        return np.asarray(self.origin + xyz @ self.partition.frame.rotation / self.partition.frame.metres)

    def point_labels(self, node_labels: np.ndarray) -> np.ndarray:
        """In a dense cloud, a voxel on a border holds points of both sides. Each goes to the patch it lies on."""
        if np.count_nonzero(self.voxel_of_point != NONE) < DENSE * len(self.of_voxel):
            return super().point_labels(node_labels)
        centres, normals, *_ = region_shapes(self.partition.patches.regions.sums)
        planes = np.column_stack([normals, np.einsum("ij,ij->i", centres, normals)]).astype(np.float32)
        return carry_back(self.partition.grid, node_labels[self.of_voxel], planes[self.partition.of_voxel])

    def predict(self, node_labels: np.ndarray) -> Level:
        """Show the segments to the merger once more. They are the first regions, and the loose nodes follow."""
        loose = node_labels == NONE
        group = np.where(loose, node_labels.max() + np.cumsum(loose), node_labels)
        patches, of_patch = self.partition.patches, group[self.of_patch]
        return Agglomeration(patches, self.merger).judged(merge(patches.regions, of_patch), of_patch)

    def at_threshold(self, threshold: float) -> np.ndarray:
        """Each node's region in the tree, merged so far."""
        return self.graph.ancestors[:, self.merging.rounds_down_to(threshold) - 1 - len(self.merging.tree_thresholds)]

    def finish(self, node_labels: np.ndarray) -> np.ndarray:
        """Of what the agent left, each large region becomes a segment, and each other node joins the neighbouring
        segment that it likeliest belongs to, if any.
        """
        if self.merging.keep_area is not None:
            region, loose = self.at_threshold(REST), node_labels == NONE
            large = np.bincount(region, loose * self.graph.points * self.graph.spacing**2) > self.merging.keep_area
            node_labels = np.where(loose & large[region], node_labels.max() + np.cumsum(large)[region], node_labels)
        if node_labels.min() != NONE:
            return node_labels
        count = node_labels.max() + 1
        _, of_patch, graph, (same, *_) = self.predict(node_labels)
        group = np.empty(len(node_labels), int)
        group[self.of_patch] = of_patch
        small, large = graph.pairs
        offers = np.flatnonzero((small >= count) & (large < count) & (same > self.merging.adopt))
        offers = offers[np.argsort(-same[offers], kind="stable")]
        adopted, best = np.unique(small[offers], return_index=True)
        owner = np.where(np.arange(group.max() + 1) < count, np.arange(group.max() + 1), NONE)
        owner[adopted] = large[offers[best]]
        return owner[group]

    def describe(self, node_labels: np.ndarray) -> Segmentation:
        """All that the merger says of the segments. Which kind of structure one is follows from the geometry."""
        (regions, _, _, judged), count = self.predict(node_labels), node_labels.max() + 1
        shapes = region_shapes(regions.sums[:count])
        boxes, floors = self.partition.patches.bounds, self.partition.patches.floors
        storey = own_storeys(boxes, shapes.centres)
        low, high = np.fmax(boxes[storey, 0, 2], floors[storey]), boxes[storey, 1, 2]
        overhead = shapes.centres[:, 2] > np.maximum((low + high) / 2, low + LOWEST_CEILING)
        structure = np.where(np.abs(shapes.normals[:, 2]) < LEVEL, WALL, np.where(overhead, CEILING, FLOOR))
        slabs = between_storeys(boxes, shapes.centres[:, 2], regions.sums[:count, AREA]) & (structure != WALL)
        kinds = np.where(((judged.structure[:count] > 0.5) | slabs) & (not self.alone), structure, OBJECT)
        return Segmentation(
            node_labels,
            kinds=[KINDS[kind] for kind in kinds],
            confidences=judged.iou[:count],
            class_evidence=dict(zip(self.merger.classes, judged.classes[:count].T, strict=True)) or None,
        )

    def result(self, cloud: Cloud, node_labels: np.ndarray, seeds: np.ndarray) -> Segmentation:
        said = self.describe(node_labels)
        return replace(
            super().result(cloud, node_labels, seeds),
            kinds=said.kinds,
            confidences=said.confidences,
            class_evidence=said.class_evidence,
            frame=self.partition.frame,
        )
