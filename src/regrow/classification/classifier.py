"""Classifying objects, and learning new classes from them when asked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regrow.classification.agent.episodes import SelectionEpisodes
from regrow.classification.lazy_descriptors import LazyDescriptors
from regrow.classification.model import ClassifierModel
from regrow.classification.objects import Source, make_shape
from regrow.errors import RegrowError, require_positive

ONLY = np.zeros(1, np.int64)  # the row of a batch of one episode
# A learned class has few objects, and so lies farther from a new member than a trained class does from one of its own.
WIDER_REACH, STRANGERS_ALLOWANCE = 2.0, 1.5


@dataclass(frozen=True)
class Classification:
    label: str  # the likeliest class, even of an object that fits none
    confidence: float  # the calibrated probability of a trained class; for a learned one, a ratio of distances
    novelty: float  # the share of known objects that fit the trained classes better than this one
    new: bool  # it fits no class, trained or learned
    probabilities: dict[str, float]  # of the trained classes
    descriptors: tuple[str, ...]  # in the order of use
    seconds: float


class ClassInfo(NamedTuple):
    name: str
    trained: int  # objects
    learned: tuple[str, ...]  # where each learned object came from


class Fit(NamedTuple):
    """How well the descriptors so far place an object."""

    novelty: float
    learned: str | None  # the learned class that it belongs to
    nearness: float


class Classifier(ClassifierModel):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._ready: set[int | str] = set()

    def classify(self, source: Source, time_limit: float | None = None, first: Sequence[int] = ()) -> Classification:
        """Name a path, a `Cloud` or (N, 3) points by the max-q policy, which alters nothing.

        `time_limit` is in seconds of the real clock. Without it the model's own limit applies to modelled time, so
        the answer does not depend on the machine's speed or load. One descriptor always runs, and so do those that
        are numbered in `first`.
        """
        return self._classify(source, time_limit, first)[0]

    def learn(self, source: Source, origin: str = "") -> Classification:
        """Classify without a time limit. An object of a learned class joins it, and one that fits none founds one.

        The agent then rehearses on known objects. `origin` is kept for `classes`. Nothing is written before `save`.
        """
        result, seen, fit = self._classify(source, math.inf)
        if result.new or fit.learned is not None:
            if result.new:
                result = replace(result, label=self._fresh_name(), confidence=1.0)
            origin = origin or (str(source) if isinstance(source, str | Path) else "")
            self.memory.add(result.label, origin, seen.shape, self.descriptor_models)
        if self.rules.rehearsals:
            rng = np.random.default_rng([self.design["seed"], int(self.table.visits.sum())])
            self.q_training.learn(self.table, self.rules.rehearsals, 1.0, rng)
        return result

    def classes(self) -> list[ClassInfo]:
        """The trained classes, then the learned ones."""
        sources: dict[str, list[str]] = {name: [] for name in (*self.trained, *self.memory.labels)}
        for label, source in zip(self.memory.labels, self.memory.sources, strict=True):
            sources[label].append(source)
        return [ClassInfo(name, self.trained.get(name, 0), tuple(found)) for name, found in sources.items()]

    def rename(self, old: str, new: str) -> None:
        self._require_class(old)
        if not new or new != new.strip() or not new.isprintable():
            raise RegrowError(f"a class needs a name of printable characters with no space at its ends, not {new!r}")
        if new in self.trained or new in self.memory.labels:
            raise RegrowError(f"there is a class {new!r} already: merge the two, or choose another name")
        self.trained = {new if name == old else name: count for name, count in self.trained.items()}
        self.memory.relabel(old, new)

    def merge(self, name: str, into: str) -> None:
        """Give the objects of a learned class to another class, learned or trained."""
        self._require_learned(name)
        self._require_class(into)
        if name == into:
            raise RegrowError(f"{name!r} cannot be merged into itself")
        self.memory.relabel(name, into)

    def drop(self, name: str) -> None:
        """Forget the learned objects of a class."""
        self._require_learned(name)
        self.memory.drop(name)

    def _classify(
        self, source: Source, time_limit: float | None, first: Sequence[int] = ()
    ) -> tuple[Classification, LazyDescriptors, Fit]:
        rules = self.rules
        if time_limit is not None:
            require_positive("the time limit", time_limit)
            rules = replace(rules, time_limit=time_limit)
        shape = make_shape(source, self.design["shape"], any_frame=True)
        seen = LazyDescriptors(self, rules, shape, self._ready, clocked=time_limit not in (None, math.inf))
        episode = SelectionEpisodes(rules, self.weights, self.costs, seen, len(self.trained), self.worth)
        measuring = [at for at, model in enumerate(self.descriptor_models) if len(model.exemplars)]
        if self.memory.labels and len(measuring) < len(self.descriptors):  # only those can tell a learned class
            first = [*first, *measuring[:1]]
        for index in dict.fromkeys(first):
            episode.apply(ONLY, np.array([index]))
        episode.play(self.table.greedy)
        fit, settings = self._fit(episode, seen), self.design["novelty"]
        # The paper doubts an object when no class is left. An accumulating agent never runs out of classes.
        strange = fit.novelty > min(settings["doubt"], settings["threshold"])
        doubted = not episode.candidates.any() if rules.rejects else strange
        if doubted or fit.learned is not None:
            self._second_check(episode, seen)
            fit = self._fit(episode, seen)
        names, probabilities = list(self.trained), episode.probabilities[0].tolist()
        answer = int((episode.answers if self.worth is None else episode.probabilities.argmax(axis=1))[0])
        result = Classification(
            label=names[answer] if fit.learned is None else fit.learned,
            confidence=probabilities[answer] if fit.learned is None else fit.nearness,
            novelty=fit.novelty,
            new=doubted and fit.learned is None and fit.novelty > settings["threshold"],
            probabilities=dict(zip(names, probabilities, strict=True)),
            descriptors=tuple(self.descriptors[index] for index in seen.vectors),
            seconds=seen.elapsed,
        )
        return result, seen, fit

    def _second_check(self, episode: SelectionEpisodes, seen: LazyDescriptors) -> None:
        """Section 3.2.3: add the accurate descriptors, as far as the time allows."""
        for name in self.design["novelty"]["second_check"]:
            if name in self.descriptors and (index := self.descriptors.index(name)) not in seen.vectors:
                price = self.costs.further(episode.used, seen.seconds)[0, index]
                if not seen.missing[0] >> index & 1 and episode.elapsed[0] + price <= episode.rules.time_limit:
                    episode.apply(ONLY, np.array([index]))

    def _fit(self, episode: SelectionEpisodes, seen: LazyDescriptors) -> Fit:
        weights = self.weights[episode.used[0]]
        shares = weights / weights.sum()
        novelty = self.known.novelty(shares, episode.margins[0], seen.distances)
        if not self.memory.labels:
            return Fit(novelty, None, 0.0)
        learned = sum(
            shares[at] * self.memory.distances(at, self.descriptor_models[at], vector)
            for at, vector in seen.vectors.items()
        )
        nearest, trained = int(np.argmin(learned)), float((shares @ seen.distances).min())
        distance = float(np.min(learned))
        threshold = self.design["novelty"]["threshold"]
        rival = trained * (STRANGERS_ALLOWANCE if novelty > threshold else 1)
        if distance >= rival or distance > WIDER_REACH * self.known.reach(shares, threshold):
            return Fit(novelty, None, 0.0)
        return Fit(novelty, self.memory.labels[nearest], trained / (trained + distance))

    def _fresh_name(self) -> str:
        while True:
            self.founded += 1
            if (name := f"new_{self.founded:02}") not in self.trained and name not in self.memory.labels:
                return name

    def _require_class(self, name: str) -> None:
        if name not in self.trained and name not in self.memory.labels:
            raise RegrowError(f"there is no class {name!r}, only {', '.join(info.name for info in self.classes())}")

    def _require_learned(self, name: str) -> None:
        self._require_class(name)
        if name not in self.memory.labels:
            raise RegrowError(f"{name!r} is a trained class: only training anew merges or drops it")


@cache
def _bundled() -> Classifier:
    return Classifier.load()


def classify(
    source: Source, model: Classifier | str | Path | None = None, time_limit: float | None = None
) -> Classification:
    """Name one object: a path, a `Cloud` or (N, 3) points. For many, pass a `Classifier` that is loaded once."""
    if not isinstance(model, Classifier):
        model = _bundled() if model is None else Classifier.load(model)
    return model.classify(source, time_limit)
