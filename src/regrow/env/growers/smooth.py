"""Region growing by smoothness (Tiator 2020, section 4.1)."""

from collections.abc import Sequence

import numpy as np

from regrow.cloud import NONE
from regrow.env.episodes import Episodes
from regrow.env.graph import Graph
from regrow.env.growers.base import Grower
from regrow.parallel import kernel


class SmoothGrower(Grower):
    """A free node among the K nearest of a spreading one joins if their normals differ by less than δ.

    It spreads in turn if its curvature is below c. The seed always spreads. The default ranges are Table 1's.
    """

    def __init__(
        self,
        neighbours: Sequence[float] = (10, 30),
        angle_degrees: Sequence[float] = (10, 67.5),
        curvature: Sequence[float] = (0.025, 0.3),
    ) -> None:
        self.ranges = np.array([neighbours, angle_degrees, curvature], float)

    def grow(self, graph: Graph, episodes: Episodes, lanes: np.ndarray, parameters: np.ndarray) -> None:
        _grow(graph, episodes, lanes, parameters)


@kernel
def _grow(graph: Graph, episodes: Episodes, lanes: np.ndarray, parameters: np.ndarray) -> None:
    neighbours, cosines = graph.neighbours, graph.cosines
    for lane in lanes:
        seed = episodes.seed[lane]
        if seed == NONE:
            continue
        k = round(parameters[lane, 0])
        least_cosine = np.cos(np.radians(parameters[lane, 1]))
        curvature_threshold = parameters[lane, 2]
        first = graph.node_start[episodes.scene[lane]]
        edge_start, curvature = graph.edge_start[first:], graph.curvature[first:]
        labels, region, label = episodes.labels[lane], episodes.region[lane], episodes.regions[lane]

        labels[seed], region[0] = label, seed
        visited, size = 0, 1
        while visited < size:  # the region is its own breadth-first queue
            node = region[visited]
            visited += 1
            if node != seed and curvature[node] >= curvature_threshold:
                continue
            # Unsigned indices spare numba's check for negative ones.
            for edge in range(np.uint64(edge_start[node]), np.uint64(min(edge_start[node] + k, edge_start[node + 1]))):
                other = np.uint32(neighbours[edge])
                if labels[other] == NONE and cosines[edge] > least_cosine:
                    labels[other], region[size] = label, other
                    size += 1
        episodes.region_size[lane] = size
