"""The free regions that are likeliest to grow into something whole."""

import numpy as np

from regrow.cloud import NONE
from regrow.env.episodes import Episodes
from regrow.env.graph import Graph, Truth
from regrow.env.observations.base import Arrays, Entry, Observation
from regrow.env.region_preprocessing import IOU, LEVELS, PULL, STRUCTURE
from regrow.parallel import kernel

OWN, PER_LEVEL = 10, 5  # features
LIMIT = 4.0


class PromisingRegions(Observation):
    """For each candidate, a preview of the region that each level of the merge tree would give.

    A preview has the merger's opinions of that region, how much of it is still free, and how much it adds to the seed.
    A candidate's promise is the best expected IoU among them, times the free share.
    """

    needs_regions = True

    def __init__(self, count: int = 8) -> None:
        super().__init__(count)

    def entries(self) -> dict[str, Entry]:
        return {"points": Entry((self.count, OWN + PER_LEVEL * LEVELS), -LIMIT, LIMIT)}

    def attach(self, graph: Graph, truth: Truth | None) -> None:
        """All of it changes from step to step."""

    def observe(self, graph: Graph, episodes: Episodes, lanes: np.ndarray, out: Arrays) -> None:
        _observe(graph, episodes, lanes, out["points"])


@kernel
def _observe(graph: Graph, episodes: Episodes, lanes: np.ndarray, out: np.ndarray) -> None:
    for lane in lanes:
        start, stop = graph.node_start[episodes.scene[lane]], graph.node_start[episodes.scene[lane] + 1]
        ancestors, points, opinions = graph.ancestors[start:stop], graph.points[start:stop], graph.features[start:stop]
        whole, free = np.zeros((2, stop - start, LEVELS), np.float32)
        for node in range(stop - start):
            for level in range(LEVELS):
                whole[ancestors[node, level], level] += points[node]
                free[ancestors[node, level], level] += points[node] * (episodes.labels[lane, node] == NONE)

        nodes = episodes.free[lane, : max(1, episodes.free_count[lane])]
        promise, best = np.zeros(len(nodes)), np.zeros(len(nodes), np.int64)
        for slot, node in enumerate(nodes):
            for level in range(LEVELS):
                own = ancestors[node, level]
                expected = opinions[node, 3 * level + IOU] * free[own, level] / whole[own, level]
                if expected > promise[slot]:
                    promise[slot], best[slot] = expected, level
        # Among nodes of one promise the largest come first, since they stand best for the region.
        ranking = np.argsort(-promise - 0.02 * np.log(points[nodes]), kind="mergesort")

        for row in range(out.shape[1]):
            slot = ranking[row % len(nodes)]
            node, seen = nodes[slot], out[lane, row]
            episodes.candidates[lane, row] = node
            last = best[slot]  # the levels that give the same region
            size = free[ancestors[node, last], last]
            while last + 1 < LEVELS and free[ancestors[node, last + 1], last + 1] == size:
                last += 1
            seen[0] = 4 * promise[slot] - 2
            seen[1] = 2 * (best[slot] + last + 1) / LEVELS - 2
            seen[2] = 2 * (last - best[slot]) / LEVELS - 1
            seen[3] = np.log(size + 1) / 2 - 2.5
            seen[4] = np.log(points[node]) / 2 - 2.5
            seen[5] = np.log(size / points.sum() + 1e-6) / 2 + 2.5
            seen[6] = 2 * abs(graph.normals[start + node, 2]) - 1
            seen[7] = 6 * np.sqrt(graph.curvature[start + node]) - 1
            seen[8] = np.log(graph.spacing[start + node]) + 3.5
            seen[9] = 2 * row / out.shape[1] - 1
            for level in range(LEVELS):
                own, at = ancestors[node, level], OWN + PER_LEVEL * level
                seen[at] = 4 * opinions[node, 3 * level + IOU] - 2
                seen[at + 1] = opinions[node, 3 * level + STRUCTURE] - 0.5
                seen[at + 2] = 2 * opinions[node, 3 * level + PULL] - 0.5
                seen[at + 3] = 2 * free[own, level] / whole[own, level] - 2
                seen[at + 4] = np.log((free[own, level] + 1) / (size + 1))
            for column in range(len(seen)):
                seen[column] = min(LIMIT, max(-LIMIT, seen[column]))
