"""Regions that overlap, so that taking one spoils the others."""

import numpy as np

from regrow.env.episodes import Episodes
from regrow.env.observations.base import Arrays, Entry, Observation
from regrow.env.tree import previews
from regrow.errors import RegrowError, require_count
from regrow.parallel import kernel, largest
from regrow.preprocessing.graph import Graph
from regrow.preprocessing.regions.tree import BEST_EDGE, IOU, STRUCTURE
from regrow.preprocessing.truth import Truth

OF_POINT, FEATURES, LIMIT = 4, 22, 4.0
ALIKE = 0.03  # two regions around one node count as one if their sizes are within this share
LARGER = 1.3  # from this ratio of sizes, one region is a part of the other


class Proposals(Observation):
    """At a few places, `rivals` different regions that all hold one node, from any level of the graph.

    Each takes `points` rows, which start with a node's offset from the shared one, as point networks expect. No feature
    says how the rows were ranked. Pointing at any of them takes that region, with `grower=proposal`.
    """

    needs_regions = True

    def __init__(self, count: int = 16, rivals: int = 4, points: int = 1) -> None:
        super().__init__(count)
        require_count("the observation's rivals", rivals)
        require_count("the observation's points", points)
        if count % (rivals * points):
            raise RegrowError(f"the observation's count must be a multiple of rivals times points, not {count}")
        self.rivals, self.points = rivals, points

    def entries(self) -> dict[str, Entry]:
        return {"points": Entry((self.count, FEATURES), -LIMIT, LIMIT), "mask": Entry((self.count,), 0, 1)}

    def attach(self, graph: Graph, truth: Truth | None) -> None:
        """All of it changes from step to step."""

    def observe(self, graph: Graph, episodes: Episodes, env_ids: np.ndarray, out: Arrays) -> None:
        _observe(graph, episodes, env_ids, self.rivals, self.points, out["points"], out["mask"])


@kernel
def _observe(
    graph: Graph, episodes: Episodes, env_ids: np.ndarray, rivals: int, points: int, out: np.ndarray, mask: np.ndarray
) -> None:
    for env_id in env_ids:
        start, stop = graph.node_start[episodes.scene[env_id]], graph.node_start[episodes.scene[env_id] + 1]
        free, share, expected_iou = previews(graph, episodes, env_id)
        ancestors, nodes = graph.ancestors[start:stop], episodes.free[env_id, : max(1, episodes.free_count[env_id])]
        ranks = np.empty(len(nodes), np.float64)
        for slot, node in enumerate(nodes):  # among the nodes of one region, the largest stands best for it
            ranks[slot] = expected_iou[node, largest(expected_iou[node])] + 0.002 * np.log(graph.points[start + node])
        rows, pivot = out[env_id], nodes[0]
        for place in range(0, len(rows), rivals * points):
            slot = largest(ranks)
            pivot = nodes[slot] if ranks[slot] > -np.inf else pivot
            left = expected_iou[pivot].astype(np.float64) - (0 if ranks[slot] > -np.inf else np.inf)
            for row in range(place, place + rivals * points, points):
                level, shown = largest(left), slice(row, row + points)
                episodes.candidates[env_id, shown], episodes.candidate_levels[env_id, shown] = pivot, level
                mask[env_id, shown], rows[shown] = left[level] > -np.inf, 0
                if left[level] == -np.inf:
                    continue
                inside = np.flatnonzero(ancestors[nodes, level] == ancestors[pivot, level])
                _describe(graph, start, nodes[inside], pivot, level, free, share, rows[shown])
                for other in range(len(left)):
                    if abs(free[pivot, other] - free[pivot, level]) <= ALIKE * free[pivot, level]:
                        left[other] = -np.inf
                for member in inside[: len(inside) * (row == place)]:  # the next place lies outside this one's best
                    ranks[member] = -np.inf


@kernel
def _describe(
    graph: Graph,
    start: int,
    members: np.ndarray,
    pivot: int,
    level: int,
    free: np.ndarray,
    share: np.ndarray,
    rows: np.ndarray,
) -> None:
    """The merger's word on a region, and on what resembles it, holds it or lies within it at each other level."""
    ancestors, points, said = graph.ancestors[start:], graph.points[start:], graph.features[start:]
    size, shared = free[pivot, level] + 1e-6, np.zeros(len(free))
    agreement = support = smoothed = edge = whole = part = likest_whole = likest_part = parts = 0.0
    for other in range(free.shape[1]):
        likest = inner = 0.0
        for node in members:
            shared[ancestors[node, other]] += points[node]
        for node in members:
            common, theirs, iou = shared[ancestors[node, other]], free[node, other], said[node, 3 * other + IOU]
            shared[ancestors[node, other]] = 0
            overlap = common / (size + theirs - common)
            likest, weight = max(likest, overlap), overlap**4
            support, smoothed = support + weight, smoothed + weight * iou
            edge += weight * said[node, 3 * other + BEST_EDGE]
            if theirs > LARGER * size and common > 0.8 * size:
                whole, likest_whole = max(whole, iou * share[node, other]), max(likest_whole, iou * overlap)
            elif size > LARGER * theirs and common > 0.8 * theirs:
                part, likest_part, inner = max(part, iou), max(likest_part, iou * overlap), inner + iou**3
        agreement, parts = agreement + likest / free.shape[1], max(parts, inner)
    own = said[pivot, 3 * level :]
    values = (
        6.0 * own[IOU] - 3,
        6.0 * own[IOU] * share[pivot, level] - 3,
        6 * smoothed / (support + 1e-9) - 3,
        2.0 * own[STRUCTURE] - 1,
        4.0 * own[BEST_EDGE] - 1,
        4 * edge / (support + 1e-9) - 1,
        4.0 * share[pivot, level] - 4,
        np.log(size) / 2 - 2.5,
        np.log(len(members)) - 1.5,
        np.log(graph.spacing[start + pivot]) + 3.5,
        6 * np.sqrt(graph.curvature[start + pivot]) - 1,
        5 * agreement - 3,
        4 * support / free.shape[1] - 2,
        4 * whole - 1,
        4 * likest_whole - 0.5,
        4 * part - 1,
        4 * likest_part - 0.5,
        np.sqrt(parts) * 2 - 1,
    )
    for row in range(len(rows)):
        node = pivot if row == 0 else members[row * len(members) // len(rows)]
        for axis in range(3):
            rows[row, axis] = graph.xyz[start + node, axis] - graph.xyz[start + pivot, axis]
        rows[row, 3] = 2 * abs(graph.normals[start + node, 2]) - 1
        for column, value in enumerate(values):
            rows[row, OF_POINT + column] = value
        for column in range(FEATURES):
            rows[row, column] = min(LIMIT, max(-LIMIT, rows[row, column]))
