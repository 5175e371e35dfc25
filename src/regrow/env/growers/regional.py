"""Growers for graphs whose nodes are regions: by nearness, within a plane, by learned affinity, or as proposed."""

from collections.abc import Sequence

import numpy as np

from regrow.cloud import NONE
from regrow.env.episodes import Episodes
from regrow.env.growers.base import Grower, ranges
from regrow.env.tree import previews
from regrow.geometry.vectors import dot
from regrow.parallel import kernel, largest
from regrow.preprocessing.graph import Graph


class ProximityGrower(Grower):
    """Spreads over every gap of less than `reach` times the seed's point spacing."""

    needs_regions = True

    def __init__(self, reach: Sequence[float] = (0.5, 6)) -> None:
        self.ranges = ranges(reach)

    def grow(self, graph: Graph, episodes: Episodes, env_ids: np.ndarray, parameters: np.ndarray) -> None:
        _flood(graph, episodes, env_ids, np.column_stack([parameters, np.full(len(parameters), np.inf)]))


class PlaneGrower(Grower):
    """Spreads to nodes that lie within `distance` of the seed's plane, across gaps of `reach`, both in spacings."""

    needs_regions = True

    def __init__(self, reach: Sequence[float] = (1, 100), distance: Sequence[float] = (0.2, 3)) -> None:
        self.ranges = ranges(reach, distance)

    def grow(self, graph: Graph, episodes: Episodes, env_ids: np.ndarray, parameters: np.ndarray) -> None:
        _flood(graph, episodes, env_ids, parameters)


class AffinityGrower(Grower):
    """Takes the free nodes of one of the seed's regions in the merge tree: the one with the best expected IoU.

    `lean` times the logarithm of a region's size is added to that, to favour larger or smaller ones.
    The merger also judges regions that do not touch, so this joins pieces that occlusion has cut apart.
    """

    needs_regions = True

    def __init__(self, lean: Sequence[float] = (-0.4, 0.4)) -> None:
        self.ranges = ranges(lean)

    def grow(self, graph: Graph, episodes: Episodes, env_ids: np.ndarray, parameters: np.ndarray) -> None:
        _take_relatives(graph, episodes, env_ids, parameters)


class ProposalGrower(Grower):
    """Takes the free nodes of the very region that `observation=proposals` showed. It has no parameters."""

    needs_regions = True
    ranges = np.empty((0, 2))

    def grow(self, graph: Graph, episodes: Episodes, env_ids: np.ndarray, parameters: np.ndarray) -> None:
        _take_proposals(graph, episodes, env_ids)


@kernel
def _flood(graph: Graph, episodes: Episodes, env_ids: np.ndarray, limits: np.ndarray) -> None:
    """`limits` holds each one's reach, and its distance from the seed's plane. If that is finite, normals count."""
    for env_id in env_ids:
        seed, first = episodes.seed[env_id], graph.node_start[episodes.scene[env_id]]
        if seed == NONE:
            continue
        xyz, normals = graph.xyz[first:], graph.normals[first:]
        reach, distance = limits[env_id] * graph.spacing[first + seed]
        labels, region, label = episodes.labels[env_id], episodes.region[env_id], episodes.regions[env_id]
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
        episodes.region_size[env_id] = size


@kernel
def _take_relatives(graph: Graph, episodes: Episodes, env_ids: np.ndarray, lean: np.ndarray) -> None:
    for env_id in env_ids:
        seed = episodes.seed[env_id]
        if seed == NONE:
            continue
        free, _, expected_iou = previews(graph, episodes, env_id)
        leaning = np.empty(expected_iou.shape[1], np.float64)
        for level in range(len(leaning)):
            leaning[level] = expected_iou[seed, level] + lean[env_id, 0] * np.log(free[seed, level])
        _take_region(graph, episodes, env_id, largest(leaning))


@kernel
def _take_proposals(graph: Graph, episodes: Episodes, env_ids: np.ndarray) -> None:
    for env_id in env_ids:
        if episodes.seed[env_id] != NONE:
            _take_region(graph, episodes, env_id, np.int64(episodes.level[env_id]))


@kernel
def _take_region(graph: Graph, episodes: Episodes, env_id: int, level: int) -> None:
    """The free nodes of the seed's region at that level."""
    ancestors, size = graph.ancestors[graph.node_start[episodes.scene[env_id]] :, level], 0
    for node in episodes.free[env_id, : episodes.free_count[env_id]]:
        if ancestors[node] == ancestors[episodes.seed[env_id]]:
            episodes.labels[env_id, node], episodes.region[env_id, size] = episodes.regions[env_id], node
            size += 1
    episodes.region_size[env_id] = size
