"""Other ways to group the agent's nodes than the merge tree has. Their regions overlap the tree's, and conflict."""

from collections.abc import Iterator, Sequence

import numpy as np

from regrow.preprocessing.regions.attributes import CONCAVE
from regrow.preprocessing.regions.merging import Agglomeration, Level, Merging
from regrow.preprocessing.regions.shapes import region_shapes
from regrow.preprocessing.regions.statistics import COSINE, PAIRS, TOUCHING

NOISE = 1.0  # on the logits of a further tree, which also takes two rounds at a time
SMOOTH = np.cos(np.radians(20))
UNITED_AT = 0.5  # the threshold of the level whose regions are paired


def proposed_levels(merging: Merging) -> int:
    return sum(len(merging.tree_thresholds[1::2]) if kind == "tree" else 1 for kind in merging.proposals)


def proposals(scene: Agglomeration, merging: Merging, tree: Sequence[Level]) -> Iterator[Level]:
    """`tree` starts with the nodes."""
    rng = np.random.default_rng(0)
    for kind in merging.proposals:
        level = tree[merging.rounds_down_to(UNITED_AT) if kind == "unions" else 0]
        if kind == "tree":
            for threshold in merging.tree_thresholds[1::2]:
                yield (level := scene.joined(level, shaken(level.probabilities.same, NOISE, rng), threshold))
        else:
            chosen = {"planes": _coplanar, "smooth": _smooth, "unions": _matched}[kind](level)
            yield scene.joined(level, chosen.astype(np.float32), 0.0)


def shaken(probabilities: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    """With normal noise on their logits."""
    raised = probabilities * np.exp(rng.normal(0, deviation, len(probabilities)), dtype=np.float32)
    return np.asarray(raised / (raised + 1 - probabilities))


def _coplanar(level: Level) -> np.ndarray:
    """For each pair: above 0 if the smaller region lies in the plane of the larger, and more the nearer it does."""
    centres, normals, thickness, spacing = region_shapes(level.regions.sums)
    small, large = level.graph.pairs
    offset = np.abs(np.einsum("ij,ij->i", centres[small] - centres[large], normals[large]))
    return np.asarray(1 - (offset + thickness[small] + thickness[large]) / spacing[large])


def _smooth(level: Level) -> np.ndarray:
    """Likewise, by Tiator's criterion: the two touch, and their normals agree along the border."""
    contacts, scores = level.regions.contacts, np.zeros(level.graph.pairs.shape[1])
    open_border = (contacts[:, TOUCHING] > 0) & (level.regions.borders[:, CONCAVE] < contacts[:, PAIRS] / 2)
    scores[: len(contacts)] = open_border * (contacts[:, COSINE] / contacts[:, PAIRS] - SMOOTH)
    return scores


def _matched(level: Level) -> np.ndarray:
    """1 for pairs without a common region, the likeliest first. Unlike a round, a region takes one neighbour only."""
    chosen, taken = np.zeros(level.graph.pairs.shape[1]), set[int]()
    for pair in np.argsort(-level.probabilities.same, kind="stable").tolist():
        if taken.isdisjoint(ends := level.graph.pairs[:, pair].tolist()):
            chosen[pair] = 1
            taken.update(ends)
    return chosen
