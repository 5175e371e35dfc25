"""Make a trained merger's probabilities honest, on scenes that it has not learned."""

from collections.abc import Callable, Iterable

import numpy as np
import torch

from regrow.preprocessing.dataset import LabelledPatches
from regrow.preprocessing.regions.preprocessing import RegionPreprocessing
from regrow.training.merger_samples import collate, merge_for_samples, merger_loss

LEARNING_RATE, PASSES = 2e-3, 2


def calibrate(
    preprocessing: RegionPreprocessing, scenes: Iterable[LabelledPatches], seed: int, on_scene: Callable[[], object]
) -> None:
    """Go on training the output layers alone, without the noise that the rest was trained under."""
    merger, rng, batches = preprocessing.merger, np.random.default_rng(seed), []
    for scene in scenes:
        samples = merge_for_samples(merger, preprocessing.merging, scene, 0.0, rng)
        if own := [sample for of_patches, sample in samples if not of_patches]:
            batches.append(collate(own))
        on_scene()
    outputs = [*merger.pair_output.parameters(), *merger.region_output[-1].parameters()]
    optimizer, order = torch.optim.Adam(outputs), rng.permutation(np.arange(len(batches)).repeat(PASSES))
    merger.requires_grad_(False)
    for weights in outputs:
        weights.requires_grad_(True)
    for step, index in enumerate(order):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / len(order))
        optimizer.zero_grad()
        merger_loss(merger, batches[index]).backward()
        optimizer.step()
    merger.requires_grad_(True)
