"""The evaluation of Garstka and Peters, section 3.2.4: descriptors, orders and agents, by accuracy and time."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regrow.classification.agent.costs import time_parts
from regrow.classification.agent.episodes import STOP, AgentState, Policy, Recorded, Rules, SelectionEpisodes
from regrow.classification.agent.qtable import QTable
from regrow.classification.classifier import Classifier
from regrow.classification.examples import Example
from regrow.classification.objects import global_properties, make_shape, probe_shape, unused
from regrow.classification.settings import from_settings
from regrow.classification.svm.fusion import members
from regrow.errors import RegrowError

RANDOM_ORDERS = 10  # for each object


def agent_rules(agents: Mapping[str, Mapping[str, Any]], time_limits: Sequence[float]) -> list[dict[str, Rules]]:
    """For each time limit, every agent's rules."""
    if not isinstance(time_limits, list | tuple) or not time_limits:
        raise RegrowError(f"time_limits must be a list of seconds, such as [0.005,0.05], not {time_limits!r}")
    return [
        {name: from_settings(Rules, "agent", {**settings, "time_limit": limit}) for name, settings in agents.items()}
        for limit in time_limits
    ]


def compare_methods(
    classifier: Classifier, examples: Sequence[Example], agents: Sequence[Mapping[str, Rules]], seed: int = 0
) -> pd.DataFrame:
    """One row for each method and time limit, with means over the examples.

    Every descriptor is run and timed once on each example, and the methods are replayed from that record.
    `modelled_ms` is the cost model's time, which the limits apply to; `measured_ms` is this machine's CPU time.
    The last row is `Classifier.classify` itself, with its bookkeeping and second check. Agents and orders are chosen
    on the classifier's known objects, never on the examples.
    """
    record = _Record(classifier, examples)
    return pd.DataFrame([*_rows(record, agents, np.random.default_rng(seed)), record.live()]).assign(
        objects=len(examples)
    )


def _rows(record: "_Record", agents: Sequence[Mapping[str, Rules]], rng: np.random.Generator) -> Iterator[dict]:
    model = record.classifier
    unlimited = replace(model.rules, evidence="accumulate", time_limit=np.inf, property_bins=1)
    for index, name in enumerate(model.descriptors):
        if not record.missing[0] >> index & 1:
            yield record.score(f"{name} alone", unlimited, fixed_order(1 << index))
    yield record.score("all together", unlimited, fixed_order(len(model.weights) - 1))
    sets = np.flatnonzero(np.arange(len(model.weights)) & record.missing[0] == 0)[1:]
    prices = model.costs.total(sets, model.costs.modelled(model.known.points).mean(axis=0))

    def best_order(seconds: float) -> Policy:
        # Sums do not depend on order, so the best order within a time is the best set, and all sets are tried.
        return fixed_order(sets[np.where(prices <= max(seconds, prices.min()), model.losses[sets], np.inf).argmin()])

    for rules_of in agents:
        limit = next(iter(rules_of.values())).time_limit
        limited = replace(unlimited, time_limit=limit)
        yield record.score("random order", limited, _random(rng), RANDOM_ORDERS)
        yield record.score("best fixed order", limited, best_order(limit))
        for name, rules in rules_of.items():
            table = QTable.empty().widened(len(model.descriptor_models))
            for _ in replace(model.q_training, rules=rules, worth=None).train(table, rng):
                pass
            yield (row := record.score(f"{name} agent", rules, table.greedy))
            if not rules.rejects:
                yield record.score(
                    f"best fixed order in the {name} agent's time", limited, best_order(row["modelled_ms"] / 1000)
                )


def fixed_order(chosen: int) -> Policy:
    """Apply a set of descriptors, cheapest first, as far as the time allows."""

    def policy(state: AgentState) -> np.ndarray:
        rank = np.where(members(int(chosen) << 1, state.prices.shape[1]), state.prices, 2e9)
        rank[:, STOP] = 1e9
        return np.where(state.allowed, rank, np.inf).argmin(axis=1)

    return policy


def _random(rng: np.random.Generator) -> Policy:
    def policy(state: AgentState) -> np.ndarray:
        rank = rng.random(state.allowed.shape)
        rank[:, STOP] = 1
        return np.where(state.allowed, rank, np.inf).argmin(axis=1)

    return policy


class _Record:
    def __init__(self, classifier: Classifier, examples: Sequence[Example]) -> None:
        if not examples:
            raise RegrowError("there is no usable object to evaluate on")
        if unknown := sorted({example.label for example in examples} - set(classifier.trained)):
            raise RegrowError(f"the model has no class {unknown[0]!r}, only {', '.join(classifier.trained)}")
        self.classifier, self.examples = classifier, examples
        self.labels = np.array([list(classifier.trained).index(example.label) for example in examples])
        self.shapes = [make_shape(example.source, classifier.design["shape"]) for example in examples]
        time_parts(classifier.descriptor_models, classifier.class_starts, probe_shape())  # loads the compiled kernels
        timed = [
            time_parts(classifier.descriptor_models, classifier.class_starts, unused(shape)) for shape in self.shapes
        ]
        self.seconds = np.array([seconds for seconds, _ in timed])
        self.margins = np.array([[margins for margins, _ in comparisons] for _, comparisons in timed])
        self.properties = np.array([global_properties(shape) for shape in self.shapes])
        self.missing = np.array([classifier.missing(shape) for shape in self.shapes])
        self.points = np.array([len(shape) for shape in self.shapes])

    def score(self, method: str, rules: Rules, policy: Policy, repeats: int = 1) -> dict[str, Any]:
        model, rows = self.classifier, np.tile(np.arange(len(self.labels)), repeats)
        kinds = model.known.kinds(self.properties[rows], rules.property_bins)
        objects = Recorded(self.margins[rows], kinds, self.points[rows], model.costs, self.missing[rows])
        played = SelectionEpisodes(rules, model.weights, model.costs, objects, len(model.trained)).play(policy)
        return {
            "method": method,
            "time_limit": rules.time_limit if rules.time_limit < np.inf else np.nan,
            "accuracy": (played.answers == self.labels[rows]).mean(),
            "descriptors": np.bitwise_count(played.used).mean(),
            "modelled_ms": 1000 * played.elapsed.mean(),
            "measured_ms": 1000 * model.costs.total(played.used, self.seconds[rows]).mean(),
        }

    def live(self) -> dict[str, Any]:
        shapes, started = [unused(shape) for shape in self.shapes], time.thread_time()
        results = [self.classifier.classify(shape) for shape in shapes]
        seconds = time.thread_time() - started
        return {
            "method": "regrow classify",
            "time_limit": self.classifier.rules.time_limit,
            "accuracy": np.mean([got.label == want.label for got, want in zip(results, self.examples, strict=True)]),
            "descriptors": np.mean([len(result.descriptors) for result in results]),
            "measured_ms": 1000 * seconds / len(results),
        }


def class_scores(classifier: Classifier) -> pd.DataFrame:
    """For each class, the agent's accuracy on its known objects, and the class that it is most often taken for."""
    labels, names = classifier.known.labels, list(classifier.trained)
    answers = classifier.q_training.exploit(classifier.table)[0].answers
    rows = []
    for label, name in enumerate(names):
        given = answers[labels == label]
        wrong = given[given != label]
        accuracy = 1 - len(wrong) / len(given) if len(given) else np.nan
        rows.append(
            (name, classifier.trained[name], accuracy, names[np.bincount(wrong).argmax()] if len(wrong) else "")
        )
    return pd.DataFrame(rows, columns=["class", "objects", "accuracy", "taken_for"])
