"""The third stage: merge patches in rounds, each time looking afresh at the regions that the last round left."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from regrow.errors import RegrowError, require_between, require_choice
from regrow.parallel import kernel
from regrow.preprocessing.regions.features.graph import RegionGraph, region_graph
from regrow.preprocessing.regions.merger import Merger
from regrow.preprocessing.regions.oversegmentation import Patches
from regrow.preprocessing.regions.statistics import Regions, merge
from regrow.progress import progress

REST = 0.45  # what neither the agent nor a click has taken is merged down to this threshold
PROPOSALS = ("tree", "planes", "smooth", "unions")


@dataclass(frozen=True)
class Merging:
    """conf/env/regions.yaml explains the settings. The defaults hold for models of format 1, which stored none."""

    thresholds: Sequence[float] = (0.95, 0.95, 0.93, 0.9, 0.85, 0.75, 0.65, 0.55, 0.45, 0.35, 0.25, 0.15)
    sure_rounds: int = 5
    adopt: float = 0.3
    proposals: Sequence[str] = ()
    keep_area: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.thresholds, list | tuple) or not 0 < len(self.thresholds) <= 100:
            raise RegrowError(f"thresholds must be a list of 1 to 100 probabilities, not {self.thresholds!r}")
        for threshold in self.thresholds:
            require_between("each of thresholds", threshold, 0.0, 1.0)
        require_between("sure_rounds", self.sure_rounds, 0, len(self.thresholds))
        require_between("adopt", self.adopt, 0.0, 1.0)
        if self.keep_area is not None:
            require_between("keep_area", self.keep_area, 0.0, 1e6)
        if not isinstance(self.proposals, list | tuple) or len(self.proposals) > 10:
            raise RegrowError(f"proposals must be a list from {', '.join(PROPOSALS)}, not {self.proposals!r}")
        for kind in self.proposals:
            require_choice("each of proposals", kind, PROPOSALS)

    @property
    def tree_thresholds(self) -> Sequence[float]:
        return self.thresholds[self.sure_rounds :]

    def rounds_down_to(self, threshold: float) -> int:
        """How many rounds of the tree above the nodes are at least so sure."""
        return sum(threshold <= sure for sure in self.tree_thresholds)


class Probabilities(NamedTuple):
    """The merger's `Logits`, after a sigmoid or, for the classes, a softmax."""

    same: np.ndarray
    iou: np.ndarray
    structure: np.ndarray
    classes: np.ndarray = np.empty((0, 0), np.float32)


class Level(NamedTuple):
    """The regions before a round of merging, or after the last."""

    regions: Regions
    of_patch: np.ndarray  # each patch's region
    graph: RegionGraph
    probabilities: Probabilities


Predictor = Callable[[RegionGraph, np.ndarray], Probabilities]  # takes the graph and each patch's region


@torch.no_grad()
def predict(merger: Merger, graph: RegionGraph, detail: float = 0.0) -> Probabilities:
    """A `detail` above 0 makes merging less likely, and one below more.

    Finer regions are parts of objects, so their IoU is raised, or the agent would leave them.
    """
    device = next(merger.parameters()).device
    inputs = (torch.as_tensor(array, device=device) for array in (graph.regions, graph.pairs, graph.pair_features))
    same, iou, structure, classes = merger.network(graph.across_gaps)(*inputs)
    shifted = [logits.sigmoid() for logits in (same - 3 * detail, iou + 4 * max(detail, 0), structure)]
    return Probabilities(*(values.float().cpu().numpy() for values in (*shifted, classes.softmax(1))))


@dataclass(frozen=True)
class Agglomeration:
    """The merging of one scene's patches. A `predictor` takes the place of the merger's plain predictions."""

    patches: Patches
    merger: Merger
    predictor: Predictor | None = None

    def judged(self, regions: Regions, of_patch: np.ndarray, across_gaps: bool = True) -> Level:
        graph = region_graph(regions, self.patches, of_patch, self.merger.features, across_gaps)
        probabilities = predict(self.merger, graph) if self.predictor is None else self.predictor(graph, of_patch)
        return Level(regions, of_patch, graph, probabilities)

    def regrouped(self, level: Level, group: np.ndarray, across_gaps: bool = True) -> Level:
        """`group` numbers the unions of the level's regions from 0 without gaps."""
        if group.max() + 1 == len(group) and across_gaps == level.graph.across_gaps:
            return level
        return self.judged(merge(level.regions, group), group[level.of_patch], across_gaps)

    def joined(self, level: Level, same: np.ndarray, threshold: float, across_gaps: bool = True) -> Level:
        """One round. Each region joins its likeliest larger neighbour: with one parent each, no crumb can bridge two
        objects. Two clicked regions never meet, and the less likely join gives way.
        """
        count = len(level.regions.sums)
        clicked, best = np.zeros(count, bool), np.full(count, float(threshold))
        clicked[level.of_patch[self.patches.clicked]] = True
        parent = _likeliest(level.graph.pairs, same, best, clicked)
        root = _roots(parent, np.argsort(-best, kind="stable"), clicked)
        return self.regrouped(level, (np.cumsum(root == np.arange(count)) - 1)[root], across_gaps)

    def levels(self, thresholds: Sequence[float], start: np.ndarray | None = None) -> Iterator[Level]:
        """Yield the patches themselves, but those of one clicked thing as one. Then the regions after each round.

        Where there are clicks, the other patches with one number in `start` are one from the beginning too.
        """
        regions, _, _, clicked, things = self.patches
        of_patch = np.arange(len(regions.sums))
        if len(clicked):
            of_patch = of_patch if start is None else start.copy()
            of_patch[clicked] = of_patch.max() + 1 + things
            of_patch = np.unique(of_patch, return_inverse=True)[1]
            regions = merge(regions, of_patch)
        yield (level := self.judged(regions, of_patch, across_gaps=False))
        for done, threshold in enumerate(thresholds):
            progress(f"merging {len(level.regions.sums):,} regions, round {done + 1} of {len(thresholds)}")
            yield (level := self.joined(level, level.probabilities.same, threshold, done > 0))  # first, what touches


@kernel
def _likeliest(pairs: np.ndarray, same: np.ndarray, best: np.ndarray, clicked: np.ndarray) -> np.ndarray:
    """Each region's larger neighbour that beats its `best`, which is raised; itself if there is none."""
    parent = np.arange(len(best))
    for pair in range(len(same)):
        small, large = pairs[0, pair], pairs[1, pair]
        if same[pair] > best[small] and not (clicked[small] and clicked[large]):
            parent[small], best[small] = large, same[pair]
    return parent


@kernel
def _roots(parent: np.ndarray, order: np.ndarray, clicked: np.ndarray) -> np.ndarray:
    """Join each region to its parent in this order, unless both hold a click by then."""
    root = np.arange(len(parent))
    for region in order:
        top = parent[region]
        while root[top] != top:
            top = root[top]
        if not (clicked[region] and clicked[top]):
            root[region] = top
            clicked[top] |= clicked[region]
    for region in range(len(root)):
        while root[root[region]] != root[region]:
            root[region] = root[root[region]]
    return root
