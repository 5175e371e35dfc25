"""What the merger learns from: the regions that its own merging leaves, with the true answers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from regrow.evaluation.metrics import TINY
from regrow.preprocessing.dataset import LabelledPatches
from regrow.preprocessing.regions.features.graph import RegionGraph
from regrow.preprocessing.regions.features.shape import IN_CONTACT
from regrow.preprocessing.regions.hints import clicked_segments
from regrow.preprocessing.regions.merger import Merger
from regrow.preprocessing.regions.merging import Agglomeration, Merging, Probabilities, predict
from regrow.preprocessing.regions.proposals import proposals, shaken
from regrow.preprocessing.truth import dominant_segments, regroup_truth
from regrow.scenes.vocabulary import OTHER
from regrow.training.merger_augmentation import augmented
from regrow.training.merger_clicks import with_clicks

LABELLED = 0.4  # the share of its points that must have a label for a region to have one
EXPLORATION = 0.5  # noise on the logits while merging, so that a scene falls into other regions on every pass
FLOOR_WEIGHT = 0.02  # of a pair or region that hardly matters
PROPOSED = 0.08  # the share of scenes with proposals
CLICKED = {False: 0.08, True: 0.25}  # and with clicks, by `parts_only`: real frames have the errors to learn from
UNKNOWN = -1  # class


class MergerSample(NamedTuple):
    """One level of one scene, or several side by side."""

    regions: Tensor
    pairs: Tensor
    pair_features: Tensor
    same: Tensor  # (E,)
    pair_weights: Tensor
    iou: Tensor  # (R,)
    structure: Tensor
    region_weights: Tensor
    classes: Tensor


def merger_sample(
    graph: RegionGraph, scene: LabelledPatches, of_patch: np.ndarray, classes: Sequence[str] = ()
) -> MergerSample:
    """A pair weighs as much as getting it wrong would cost a true segment, and nothing if the truth is not known.

    Where the labels are `parts_only`, that is so for unlabelled regions, and for two of one class that do not touch.
    Elsewhere unlabelled points are strays, which belong to nothing.
    """
    truth = regroup_truth(scene.truth, of_patch)
    segment, own, labelled = dominant_segments(truth)
    known, size = labelled >= LABELLED * np.bincount(of_patch, scene.points), np.maximum(truth.sizes[segment], 1)
    small, large = graph.pairs
    both = known[small] & known[large]
    same = both & (segment[small] == segment[large])
    worth = np.where(size >= TINY, 1, 0.3) * np.where(truth.structure[segment], 0.6, 1) * known
    lost = own[small] / size[small] * worth[small]
    added = np.minimum(1, labelled[small] / size[large]) * worth[large]
    iou = known * own / (labelled + size - own)
    pair_weights, region_weights = both * np.sqrt(np.maximum(lost, added)) + FLOOR_WEIGHT, np.sqrt(iou) + FLOOR_WEIGHT
    if scene.parts_only:
        kind = np.unique(scene.classes, return_inverse=True)[1][segment]
        akin = (kind[small] == kind[large]) & ~np.isin(scene.classes, ("", OTHER))[segment[small]]
        pair_weights *= both & (same | ~akin | (graph.pair_features[:, IN_CONTACT] > 0))
        region_weights *= known
    numbers = np.array([classes.index(name) if name in classes else UNKNOWN for name in scene.classes])
    targets = same, pair_weights, iou, known & truth.structure[segment], region_weights
    inputs = map(torch.as_tensor, (graph.regions, graph.pairs, graph.pair_features))
    floats = (torch.as_tensor(target, dtype=torch.float32) for target in targets)
    return MergerSample._make([*inputs, *floats, torch.as_tensor(np.where(known, numbers[segment], UNKNOWN))])


def merge_for_samples(
    merger: Merger, merging: Merging, scene: LabelledPatches, guidance: float, rng: np.random.Generator
) -> list[tuple[bool, MergerSample]]:
    """Merge one scene. Return its levels, each after whether it is one for `merger.patches`.

    With `guidance` above 0 the true answers steer that share of the decisions.
    Now and then the other proposals follow, or rounds of clicks, after each of which the scene is merged again.
    """
    scene, samples = augmented(scene, rng), []

    def predictor(graph: RegionGraph, of_patch: np.ndarray) -> Probabilities:
        sample = merger_sample(graph, scene, of_patch, merger.classes)
        if sample.pair_weights.any():
            samples.append((merger.network(graph.across_gaps) is not merger, sample))
        probabilities = predict(merger, graph)
        same = shaken(probabilities.same, EXPLORATION, rng)
        return probabilities._replace(same=np.where(rng.random(len(same)) < guidance, sample.same.numpy(), same))

    agglomeration = Agglomeration(scene.patches, merger, predictor)
    levels = list(agglomeration.levels(merging.thresholds))
    if rng.random() < PROPOSED:
        list(proposals(agglomeration, merging, levels[merging.sure_rounds :]))
    if "hints" in merger.features and rng.random() < CLICKED[scene.parts_only]:
        share = min(1.0, rng.uniform(0.1, 2))
        for _ in range(rng.integers(1, 4)):
            patches = with_clicks(scene, clicked_segments(scene.patches, merging, levels), share, rng)
            if len(patches.clicked) > len(scene.patches.clicked):
                scene = scene._replace(patches=patches)
                levels = list(Agglomeration(patches, merger, predictor).levels(merging.thresholds))
    return samples


def collate(samples: Sequence[MergerSample]) -> MergerSample:
    starts = np.cumsum([0, *(len(each.regions) for each in samples)])
    pairs = torch.cat([each.pairs + start for each, start in zip(samples, starts, strict=False)], dim=1)
    columns = zip(MergerSample._fields, *samples, strict=True)
    return MergerSample(*(pairs if name == "pairs" else torch.cat(parts) for name, *parts in columns))


def padded(batch: MergerSample, pairs: int, regions: int) -> MergerSample:
    """Fill up to multiples of these counts, with no effect on the loss. bfloat16 compiles anew for every shape."""
    more_pairs, more_regions = -len(batch.same) % pairs, regions - len(batch.regions) % regions
    counts = more_regions, 2, more_pairs, more_pairs, more_pairs, *[more_regions] * 4
    filler = MergerSample(*(part.new_zeros(count, *part.shape[1:]) for part, count in zip(batch, counts, strict=True)))
    return collate([batch, filler._replace(pairs=batch.pairs.new_zeros(2, more_pairs))])


def merger_loss(merger: Merger, batch: MergerSample, dropout: float = 0.0) -> Tensor:
    same, iou, structure, classes = merger(batch.regions, batch.pairs, batch.pair_features, dropout)

    def mean(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(logits.float(), targets, weights, reduction="sum") / weights.sum()

    weights = batch.region_weights
    loss = mean(same, batch.same, batch.pair_weights) + 0.75 * mean(iou, batch.iou, weights)
    loss = loss + 0.2 * mean(structure, batch.structure, weights)
    if merger.classes:
        wrong = cross_entropy(classes.float(), batch.classes, reduction="none", ignore_index=UNKNOWN)
        loss = loss + 0.1 * (wrong * weights).sum() / weights.sum()
    return loss
