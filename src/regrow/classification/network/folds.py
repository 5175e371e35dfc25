"""Fit each descriptor's network to the examples that it applies to: without each fold in turn, then to all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regrow.classification.examples import Example
from regrow.classification.network.fitting import fit_network
from regrow.classification.network.model import NetworkModel
from regrow.classification.phrases import Phrases
from regrow.classification.settings import NetworkSettings, build_descriptor
from regrow.classification.shape import Shape
from regrow.classification.svm.fitting import FARTHEST
from regrow.errors import RegrowError


@dataclass(eq=False)
class NetworkFolds:
    design: Mapping[str, Any]
    examples: Sequence[Example]
    shapes: Sequence[Shape]
    labels: np.ndarray
    folds: np.ndarray
    phrases: Phrases | None
    _fitted: dict[tuple[str, int | None], NetworkModel] = field(default_factory=dict)

    def fit(self, name: str) -> tuple[NetworkModel, np.ndarray, np.ndarray, np.ndarray]:
        """What `fit_descriptor_model` returns, and (N,) whether the descriptor applies to each object."""
        rows, vectors = self._vectors(name)
        if not (self.folds[rows] >= 0).any():
            needs = build_descriptor(self.design["descriptors"][name]).needs
            raise RegrowError(f"descriptors.{name} needs each object's {needs}, and none to calibrate on has that")
        margins, distances = np.zeros((2, len(self.labels), self.labels[-1] + 1), np.float32)
        for fold in range(self.folds.max() + 1):
            if (out := self.folds[rows] == fold).any():
                model = self._without(name, fold)
                margins[rows[out]] = model.outputs(vectors[out])
                distances[rows[out]] = model.nearest(vectors[out]).clip(max=FARTHEST)
        return self._without(name, None), margins, distances, np.isin(np.arange(len(self.labels)), rows)

    def _vectors(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The (n,) objects that the descriptor applies to, and their (n, F) vectors."""
        descriptor, found = build_descriptor(self.design["descriptors"][name]), {}
        for row, (example, shape) in enumerate(zip(self.examples, self.shapes, strict=True)):
            if example.vectors is None and descriptor.applies(shape):
                found[row] = descriptor(shape)
            elif example.vectors is not None and name in example.vectors:
                found[row] = example.vectors[name]
        vectors = np.array(list(found.values()), np.float32).reshape(-1, descriptor.size)
        if not np.isfinite(vectors).all():
            raise RegrowError(f"{type(descriptor).__name__} gave values that are not finite")
        return np.array(list(found), int), vectors

    def _without(self, name: str, fold: int | None) -> NetworkModel:
        specs = self.design["descriptors"]
        descriptor, settings = build_descriptor(specs[name]), NetworkSettings(**specs[name]["network"])
        if (key := (settings.shared or name, fold)) not in self._fitted:
            sharing = [other for other in specs if (specs[other].get("network") or {}).get("shared") == settings.shared]
            rows, vectors = map(
                np.concatenate, zip(*map(self._vectors, sharing if settings.shared else [name]), strict=True)
            )
            kept = np.ones(len(rows), bool) if fold is None else self.folds[rows] != fold
            classes = sorted({example.label for example in self.examples})
            untrained = descriptor.untrained(classes, self.phrases)
            if untrained is None:
                untrained = np.zeros((descriptor.size, len(classes)), np.float32)
            known = vectors[kept], self.labels[rows[kept]]
            self._fitted[key] = fit_network(
                descriptor, *known, untrained.astype(np.float32), settings, self.design["seed"]
            )
        return replace(self._fitted[key], descriptor=descriptor)
