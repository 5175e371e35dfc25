"""From a scan to a graph whose nodes are pieces of objects, under a tree of their likely unions."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from regrow.cloud import NONE, Cloud
from regrow.env.cutting import Cut, Cutter, Patches
from regrow.env.graph import Graph, narrow, offsets, ticks
from regrow.env.merging import SURE_ROUNDS, THRESHOLDS, Level, believe, levels
from regrow.env.preprocessing import Nodes, Preprocessor
from regrow.geometry.borders import carry_back
from regrow.geometry.region_features import region_graph
from regrow.geometry.region_shapes import pair_gaps, region_shapes
from regrow.geometry.regions import CURVATURE, POINTS, Regions, merge
from regrow.networks.merger import Merger

LEVELS = len(THRESHOLDS) - SURE_ROUNDS + 1  # of the merge tree; level 0 is the nodes themselves
COMPARED = LEVELS - 3  # the level at which several cuts of one cloud are compared: most objects are whole there
DENSE = 1.5  # points to a voxel
ADOPT = 0.3  # how sure the merger must be to add a loose node to a segment


@dataclass(frozen=True, eq=False)
class RegionNodes(Nodes):
    cut: Cut
    regions: Regions  # of the nodes
    merger: Merger

    def places(self, nodes: np.ndarray) -> np.ndarray:
        return self.origin + self.graph.xyz[nodes] @ self.cut.frame.rotation / self.cut.frame.metres

    def point_labels(self, node_labels: np.ndarray) -> np.ndarray:
        """In a dense cloud, a voxel on a border holds points of both sides. Each goes to the patch it lies on."""
        if np.count_nonzero(self.voxel_of_point != NONE) < DENSE * len(self.of_voxel):
            return super().point_labels(node_labels)
        centres, normals, *_ = region_shapes(self.cut.patches.regions.sums)
        planes = np.column_stack([normals, np.einsum("ij,ij->i", centres, normals)]).astype(np.float32)
        return carry_back(self.cut.grid, node_labels[self.of_voxel], planes[self.cut.of_voxel])

    def judge(self, node_labels: np.ndarray) -> Level:
        """Show the segments to the merger once more. They are the first regions, and the loose nodes follow."""
        loose = node_labels == NONE
        group = np.where(loose, node_labels.max() + np.cumsum(loose), node_labels)
        regions = merge(self.regions, group)
        graph = region_graph(regions, self.cut.patches.bounds, across_gaps=True)
        return Level(regions, group, graph, believe(self.merger, graph))

    def finish(self, node_labels: np.ndarray) -> np.ndarray:
        """Give each node that the agent left to the neighbouring segment that it likeliest belongs to, if any."""
        if node_labels.min() != NONE:
            return node_labels
        count = node_labels.max() + 1
        _, group, graph, beliefs = self.judge(node_labels)
        small, large = graph.pairs
        offers = np.flatnonzero((small >= count) & (large < count) & (beliefs.same > ADOPT))
        offers = offers[np.argsort(-beliefs.same[offers], kind="stable")]
        adopted, best = np.unique(small[offers], return_index=True)
        owner = np.where(np.arange(group.max() + 1) < count, np.arange(group.max() + 1), NONE)
        owner[adopted] = large[offers[best]]
        return owner[group]


class RegionPreprocessing(Preprocessor):
    """Cuts a scan into patches and merges them. What the merger is sure of is a node; the agent does the rest."""

    def __init__(self, width: int = 64, layers: int = 3) -> None:
        self.merger = Merger(width, layers)
        self.cutter, self.detail = Cutter(), 0.0

    def __call__(
        self, xyz: np.ndarray, normals: np.ndarray | None = None, rgb: np.ndarray | None = None
    ) -> RegionNodes:
        cuts = list(self.cutter.cuts(Cloud(xyz, normals, rgb)))  # to the end, which frees the voxels' normals
        return self.most_typical(cuts)

    def most_typical(self, cuts: list[Cut]) -> RegionNodes:
        """Where there are several cuts, keep the one whose merged regions agree best with the others'."""
        options = [self.nodes_of(cut) for cut in cuts]
        if len(options) == 1:
            return options[0]
        finite = options[0].voxel_of_point != NONE
        merged = [nodes.point_labels(nodes.graph.ancestors[:, COMPARED])[finite] for nodes in options]
        return options[int(np.argmax([sum(_agreement(ours, theirs) for theirs in merged) for ours in merged]))]

    def nodes_of(self, cut: Cut) -> RegionNodes:
        graph, base = self.assemble(cut.patches)
        voxels = base.of_patch[cut.of_voxel], cut.grid.of_point, cut.voxel_size, cut.grid.origin
        return RegionNodes(graph, *voxels, cut, base.regions, self.merger)

    def assemble(self, patches: Patches) -> tuple[Graph, Level]:
        """Return the graph, and the level of merging that its nodes are."""
        rounds = levels(patches, lambda graph, _: believe(self.merger, graph, self.detail))
        tree = list(islice(rounds, SURE_ROUNDS, None))
        base = tree[0]
        a_patch = np.unique(base.of_patch, return_index=True)[1]
        ancestors = np.column_stack([level.of_patch[a_patch] for level in tree]).astype(np.int32)
        features = np.hstack([_opinions(level)[own] for level, own in zip(tree, ancestors.T, strict=True)])

        shapes, points = region_shapes(base.regions.sums), base.regions.sums[:, POINTS]
        source, target = np.hstack([base.graph.pairs, base.graph.pairs[::-1]])
        gaps = np.tile(pair_gaps(base.regions, base.graph.pairs), 2)
        order = np.lexsort((gaps, source))
        cosines = np.abs(np.einsum("ij,ij->i", shapes.normals[source], shapes.normals[target]))
        graph = Graph(
            node_start=np.array([0, len(points)]),
            bounds=np.array([[patches.bounds[0, 0], patches.bounds[-1, 1]]], np.float32),
            xyz=shapes.centres.astype(np.float32),
            normals=shapes.normals.astype(np.float32),
            curvature=(base.regions.sums[:, CURVATURE] / points).astype(np.float32),
            spacing=shapes.spacing.astype(np.float32),
            edge_start=offsets(np.bincount(source, minlength=len(points))),
            neighbours=narrow(target[order]),
            angles=ticks(cosines[order]),
            gaps=gaps[order],
            ancestors=ancestors,
            points=points.astype(np.float32),
            features=features,
        )
        return graph, base


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    """The mean IoU of each segment of two labellings with its best match, weighted by the root of its size."""
    overlap = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(overlap, (first, second), 1)
    rows, columns = overlap.sum(axis=1), overlap.sum(axis=0)
    iou = overlap / np.maximum(rows[:, None] + columns - overlap, 1)
    return float(np.average(iou.max(axis=1), weights=rows**0.5) + np.average(iou.max(axis=0), weights=columns**0.5))


def _opinions(level: Level) -> np.ndarray:
    """(R, 3): each region's expected IoU, its odds of being structure, and the pull of its likeliest neighbour."""
    same, iou, structure = level.beliefs
    pull = np.zeros_like(iou)
    np.maximum.at(pull, level.graph.pairs[0], same)
    return np.column_stack([iou, structure, pull])
