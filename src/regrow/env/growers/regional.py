"""Growers for graphs whose nodes are regions: by nearness, within a plane, and by learned affinity."""

from collections.abc import Sequence

import numpy as np

from regrow.cloud import NONE
from regrow.env.episodes import Episodes
from regrow.env.graph import Graph
from regrow.env.growers.base import Grower, ranges
from regrow.env.merging import tree_level
from regrow.geometry.patches import dot
from regrow.parallel import kernel


class ProximityGrower(Grower):
    """Spreads over every gap of less than `reach` times the seed's point spacing."""

    needs_regions = True

    def __init__(self, reach: Sequence[float] = (0.5, 6)) -> None:
        self.ranges = ranges(reach)

    def grow(self, graph: Graph, episodes: Episodes, lanes: np.ndarray, parameters: np.ndarray) -> None:
        _flood(graph, episodes, lanes, np.column_stack([parameters, np.full(len(parameters), np.inf)]))


class PlaneGrower(Grower):
    """Spreads to nodes that lie within `distance` of the seed's plane, across gaps of `reach`, both in spacings."""

    needs_regions = True

    def __init__(self, reach: Sequence[float] = (1, 100), distance: Sequence[float] = (0.2, 3)) -> None:
        self.ranges = ranges(reach, distance)

    def grow(self, graph: Graph, episodes: Episodes, lanes: np.ndarray, parameters: np.ndarray) -> None:
        _flood(graph, episodes, lanes, parameters)


class AffinityGrower(Grower):
    """Takes the free nodes that the merger unites with the seed when it need only be `threshold` sure.

    The merger also judges regions that do not touch, so this joins pieces that occlusion has cut apart.
    """

    needs_regions = True

    def __init__(self, threshold: Sequence[float] = (0.9, 0.1)) -> None:
        self.ranges = ranges(threshold)

    def grow(self, graph: Graph, episodes: Episodes, lanes: np.ndarray, parameters: np.ndarray) -> None:
        _take_relatives(graph, episodes, lanes, tree_level(parameters[:, 0]))


@kernel
def _flood(graph: Graph, episodes: Episodes, lanes: np.ndarray, limits: np.ndarray) -> None:
    """`limits` holds each lane's reach, and its distance from the seed's plane. If that is finite, normals count."""
    for lane in lanes:
        seed, first = episodes.seed[lane], graph.node_start[episodes.scene[lane]]
        if seed == NONE:
            continue
        xyz, normals = graph.xyz[first:], graph.normals[first:]
        reach, distance = limits[lane] * graph.spacing[first + seed]
        labels, region, label = episodes.labels[lane], episodes.region[lane], episodes.regions[lane]
        labels[seed], region[0] = label, seed
        visited, size, height = 0, 1, dot(xyz, seed, normals, seed)
        while visited < size:
            node = first + region[visited]
            visited += 1
            for edge in range(graph.edge_start[node], graph.edge_start[node + 1]):
                other = np.int32(graph.neighbours[edge])
                flat = (
                    abs(dot(xyz, other, normals, seed) - height) < distance
                    and abs(dot(normals, other, normals, seed)) > 0.9
                )
                if labels[other] == NONE and graph.gaps[edge] < reach and (flat or distance == np.inf):
                    labels[other], region[size] = label, other
                    size += 1
        episodes.region_size[lane] = size


@kernel
def _take_relatives(graph: Graph, episodes: Episodes, lanes: np.ndarray, levels: np.ndarray) -> None:
    for lane in lanes:
        if episodes.seed[lane] == NONE:
            continue
        ancestors, size = graph.ancestors[graph.node_start[episodes.scene[lane]] :, levels[lane]], 0
        for node in episodes.free[lane, : episodes.free_count[lane]]:
            if ancestors[node] == ancestors[episodes.seed[lane]]:
                episodes.labels[lane, node], episodes.region[lane, size] = episodes.regions[lane], node
                size += 1
        episodes.region_size[lane] = size
