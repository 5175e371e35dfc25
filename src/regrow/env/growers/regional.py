"""Growers for graphs whose nodes are regions: by nearness, within a plane, and by learned affinity."""

from collections.abc import Sequence

import numpy as np

from regrow.cloud import NONE
from regrow.env.episodes import Episodes
from regrow.env.graph import Graph
from regrow.env.growers.base import Grower, ranges
from regrow.env.tree import previews
from regrow.geometry.patches import dot
from regrow.parallel import kernel, largest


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
    """Takes the free nodes of one of the seed's regions in the merge tree: the one with the best promise.

    `lean` times the logarithm of a region's size is added to that, to favour larger or smaller ones.
    The merger also judges regions that do not touch, so this joins pieces that occlusion has cut apart.
    """

    needs_regions = True

    def __init__(self, lean: Sequence[float] = (-0.4, 0.4)) -> None:
        self.ranges = ranges(lean)

    def grow(self, graph: Graph, episodes: Episodes, lanes: np.ndarray, parameters: np.ndarray) -> None:
        _take_relatives(graph, episodes, lanes, parameters)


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
def _take_relatives(graph: Graph, episodes: Episodes, lanes: np.ndarray, lean: np.ndarray) -> None:
    for lane in lanes:
        seed = episodes.seed[lane]
        if seed == NONE:
            continue
        free, _, promise = previews(graph, episodes, lane)
        leaning = np.empty(promise.shape[1], np.float64)
        for level in range(len(leaning)):
            leaning[level] = promise[seed, level] + lean[lane, 0] * np.log(free[seed, level])
        level = largest(leaning)
        ancestors, size = graph.ancestors[graph.node_start[episodes.scene[lane]] :, level], 0
        for node in episodes.free[lane, : episodes.free_count[lane]]:
            if ancestors[node] == ancestors[seed]:
                episodes.labels[lane, node], episodes.region[lane, size] = episodes.regions[lane], node
                size += 1
        episodes.region_size[lane] = size
