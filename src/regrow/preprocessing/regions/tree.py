"""The levels of merging as the agent's graph: its nodes are the first level, and the others a tree above them."""

from collections.abc import Sequence

import numpy as np

from regrow.preprocessing.graph import Graph, narrow, offsets, ticks
from regrow.preprocessing.regions.merging import Level
from regrow.preprocessing.regions.shapes import pair_gaps, region_shapes
from regrow.preprocessing.regions.statistics import CURVATURE, POINTS

IOU, STRUCTURE, BEST_EDGE = range(3)  # `Graph.features` holds these predictions of the merger for each level in turn


def tree_graph(tree: Sequence[Level], proposals: Sequence[Level], bounds: np.ndarray) -> Graph:
    """The graph's levels are the `proposals` and then the tree. `bounds` holds the box of each storey."""
    base, tree = tree[0], [*proposals, *tree]
    a_patch = np.unique(base.of_patch, return_index=True)[1]
    ancestors = np.column_stack([level.of_patch[a_patch] for level in tree]).astype(np.int32)
    features = np.hstack([_predictions(level)[own] for level, own in zip(tree, ancestors.T, strict=True)])

    shapes, points = region_shapes(base.regions.sums), base.regions.sums[:, POINTS]
    source, target = np.hstack([base.graph.pairs, base.graph.pairs[::-1]])
    gaps = np.tile(pair_gaps(base.regions, base.graph.pairs), 2)
    order = np.lexsort((gaps, source))
    cosines = np.abs(np.einsum("ij,ij->i", shapes.normals[source], shapes.normals[target]))
    return Graph(
        node_start=np.array([0, len(points)]),
        bounds=np.array([[bounds[0, 0], bounds[-1, 1]]], np.float32),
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


def _predictions(level: Level) -> np.ndarray:
    """(R, 3): each region's expected IoU, its probability of being structure, and that of its likeliest merge."""
    same, iou, structure, _ = level.probabilities
    best_edge = np.zeros_like(iou)
    np.maximum.at(best_edge, level.graph.pairs[0], same)
    return np.column_stack([iou, structure, best_edge])
