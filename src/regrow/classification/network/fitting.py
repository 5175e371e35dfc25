"""Fit one descriptor's network with torch, and keep it as plain arrays."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy, dropout

from regrow.classification.descriptors.base import Descriptor
from regrow.classification.network.model import NetworkModel
from regrow.classification.settings import NetworkSettings
from regrow.classification.svm.descriptor_model import quantise

BATCH = 256
BLANKED = 0.3  # the share of objects that lose each of a descriptor's optional parts, anew in every epoch
SMOOTHING = 0.03


def fit_network(
    descriptor: Descriptor,
    vectors: np.ndarray,
    labels: np.ndarray,
    untrained: np.ndarray,
    settings: NetworkSettings,
    seed: int,
) -> NetworkModel:
    """From (N, F) vectors and their labels. The network learns what the (F, C) `untrained` map gets wrong."""
    (size, classes), rng = untrained.shape, np.random.default_rng(seed)
    rows = [np.flatnonzero(labels == label) for label in range(classes)]
    kept = [np.resize(rng.permutation(own), settings.exemplars) for own in rows]
    exemplars, levels = quantise(vectors[np.concatenate(kept)] if settings.exemplars else np.zeros((1, size)))
    empty = np.empty((0, size), np.float16)
    width = np.array(max(2 * vectors.var(axis=0).sum(), 1e-9), np.float32)
    layers = np.empty((0, classes), np.float32), np.zeros(classes, np.float32), untrained, empty.T, np.empty(0)
    model = NetworkModel(descriptor, empty, exemplars[: classes * settings.exemplars], levels, width, *layers)
    if not settings.epochs:
        return model
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        x, y, start = map(torch.from_numpy, (vectors, labels, untrained))
        weights = _descend(descriptor, x, y, start, settings)
    arrays: dict[str, Any] = {name: values.detach().numpy() for name, values in weights.items()}
    return replace(model, **arrays)


def _descend(
    descriptor: Descriptor, x: torch.Tensor, labels: torch.Tensor, untrained: torch.Tensor, settings: NetworkSettings
) -> dict[str, torch.Tensor]:
    """The `members` learn side by side, each with its own loss, and their mean is one wider network."""
    (size, classes), members, width = untrained.shape, settings.members, settings.hidden
    spread = x.std(dim=0, correction=0)
    mean, scale = x.mean(dim=0), 1 / (spread + 0.1 * spread.mean() + 1e-6)
    hidden = (torch.randn(size, members * width) / size**0.5).requires_grad_()
    offsets, trust = torch.zeros(members * width, requires_grad=True), torch.ones(1, requires_grad=True)
    last = torch.zeros(members, width, classes, requires_grad=True)
    linear = torch.zeros(size, classes, requires_grad=not width)
    intercepts = (torch.bincount(labels, minlength=classes).add(1).log() / 2).requires_grad_()
    groups: list[dict[str, Any]] = [
        {"params": [hidden, last, linear]},
        {"params": [offsets, trust, intercepts], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=settings.decay, fused=True)
    steps = settings.epochs * -(-len(x) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, settings.learning_rate, steps + 3, pct_start=0.2)
    noise = torch.randn(16 * BATCH, size) * settings.noise  # drawing it anew would take longer than the layers
    for _ in range(settings.epochs):
        for rows in torch.randperm(len(x)).split(BATCH):
            batch = x[rows]
            for part in descriptor.optional:
                batch[:, part] *= torch.rand(len(rows), 1) > BLANKED
            standard = (batch - mean) * scale + noise[torch.randint(len(noise), (len(rows),))]
            units = dropout((standard @ hidden + offsets).relu(), settings.dropout).view(len(rows), members, width)
            shared = standard @ linear + trust * ((batch - mean) @ untrained) + intercepts
            logits = units.transpose(0, 1) @ last + shared
            optimiser.zero_grad()
            cross_entropy(logits.flatten(0, 1), labels[rows].repeat(members), label_smoothing=SMOOTHING).backward()
            optimiser.step()
            schedule.step()
    hidden, linear = _stored(scale[:, None] * hidden), _stored(scale[:, None] * linear + trust * untrained)
    return {
        "hidden": hidden,
        "offsets": offsets - mean @ hidden,
        "coefficients": last.flatten(0, 1) / members,
        "linear": linear,
        "intercepts": intercepts - mean @ linear,
    }


def _stored(weights: torch.Tensor) -> torch.Tensor:
    """Rounded as a model file holds them."""
    return weights.half().float()
