"""Merge patches in rounds, each time looking afresh at the regions that the last round left."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from regrow.env.cutting import Patches
from regrow.geometry.region_features import RegionGraph, region_graph
from regrow.geometry.regions import Regions, merge
from regrow.networks.merger import Merger
from regrow.parallel import kernel
from regrow.progress import progress

# How sure the network must be, round by round. The agent's nodes are what the first SURE_ROUNDS leave.
THRESHOLDS = (0.95, 0.95, 0.93, 0.9, 0.85, 0.75, 0.65, 0.55, 0.45, 0.35, 0.25, 0.15)
SURE_ROUNDS = 5


class Beliefs(NamedTuple):
    """The fields of the merger's `Verdict`, as probabilities."""

    same: np.ndarray
    iou: np.ndarray
    structure: np.ndarray


class Level(NamedTuple):
    """The regions before a round of merging, or after the last."""

    regions: Regions
    of_patch: np.ndarray  # each patch's region
    graph: RegionGraph
    beliefs: Beliefs


Judge = Callable[[RegionGraph, np.ndarray], Beliefs]  # takes the graph and each patch's region


@torch.no_grad()
def believe(merger: Merger, graph: RegionGraph, detail: float = 0.0) -> Beliefs:
    """A `detail` above 0 makes merging less likely, and one below more.

    Finer regions are parts of objects, so their IoU is raised, or the agent would leave them.
    """
    device = next(merger.parameters()).device
    same, iou, structure = merger(*(torch.as_tensor(array, device=device) for array in graph))
    shifted = same - 3 * detail, iou + 4 * max(detail, 0), structure
    return Beliefs(*(logits.float().sigmoid().cpu().numpy() for logits in shifted))


def levels(patches: Patches, judge: Judge) -> Iterator[Level]:
    """Yield the patches themselves, then the regions after each round."""
    regions, of_patch = patches.regions, np.arange(len(patches.regions.sums))
    graph = region_graph(regions, patches.bounds, across_gaps=False)
    level = Level(regions, of_patch, graph, judge(graph, of_patch))
    yield level
    for done, threshold in enumerate(THRESHOLDS):
        progress(f"merging {len(level.regions.sums):,} regions, round {done + 1} of {len(THRESHOLDS)}")
        group = _join_larger(level.graph.pairs, level.beliefs.same, threshold, len(level.regions.sums))
        if done == 1 or group.max() + 1 < len(group):
            regions, of_patch = merge(level.regions, group), group[level.of_patch]
            graph = region_graph(regions, patches.bounds, across_gaps=done > 0)  # patches first find what they touch
            level = Level(regions, of_patch, graph, judge(graph, of_patch))
        yield level


def _join_larger(pairs: np.ndarray, same: np.ndarray, threshold: float, count: int) -> np.ndarray:
    """Each region joins its likeliest larger neighbour. With one parent each, no crumb can bridge two objects."""
    root = np.arange(count)
    _find_roots(pairs, same, np.full(count, threshold), root)
    return (np.cumsum(root == np.arange(count)) - 1)[root]


@kernel
def _find_roots(pairs: np.ndarray, same: np.ndarray, best: np.ndarray, parent: np.ndarray) -> None:
    for pair in range(len(same)):
        if same[pair] > best[pairs[0, pair]]:
            parent[pairs[0, pair]], best[pairs[0, pair]] = pairs[1, pair], same[pair]
    for region in range(len(parent)):
        while parent[parent[region]] != parent[region]:
            parent[region] = parent[parent[region]]
