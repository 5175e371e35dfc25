"""The merge tree above a graph's nodes, as an episode has left it."""

import numpy as np

from regrow.cloud import NONE
from regrow.env.episodes import Episodes
from regrow.env.graph import Graph
from regrow.parallel import kernel

IOU, STRUCTURE, PULL = range(3)  # `Graph.features` holds these opinions of the merger for each level in turn


@kernel
def previews(graph: Graph, episodes: Episodes, lane: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each node's region at each level, (N, levels): its free points, their share of it, and its promise.

    The promise is the merger's expected IoU for the region, times that share.
    """
    start, stop = graph.node_start[episodes.scene[lane]], graph.node_start[episodes.scene[lane] + 1]
    ancestors, points, opinions = graph.ancestors[start:stop], graph.points[start:stop], graph.features[start:stop]
    nodes, levels = ancestors.shape
    whole, left, free, share, promise = np.zeros((5, nodes, levels), np.float32)
    for node in range(nodes):
        for level in range(levels):
            whole[ancestors[node, level], level] += points[node]
            left[ancestors[node, level], level] += points[node] * (episodes.labels[lane, node] == NONE)
    for node in range(nodes):
        for level in range(levels):
            free[node, level] = left[ancestors[node, level], level]
            share[node, level] = free[node, level] / whole[ancestors[node, level], level]
            promise[node, level] = opinions[node, 3 * level + IOU] * share[node, level]
    return free, share, promise
