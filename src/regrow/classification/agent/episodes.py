"""The decision process of section 3.2, for many objects at once. Learning, evaluation and classifying all play it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regrow.classification.agent.costs import Costs
from regrow.classification.svm.fusion import MAX_DESCRIPTORS, members, softmax, weigh
from regrow.errors import require_between, require_choice, require_count, require_positive

STOP = 0  # action d + 1 applies descriptor d
MAX_BINS = 16
MISSING_BIT = 56  # of a state's key, above all that the bins take


@dataclass(frozen=True)
class Rules:
    """How an agent plays and learns. conf/classifier/agent explains each setting."""

    evidence: str
    time_limit: float
    property_bins: int
    confidence_bins: int
    random_episodes: int
    greedy_episodes: int
    epsilon: float
    rehearsals: int

    def __post_init__(self) -> None:
        require_choice("agent.evidence", self.evidence, ("accumulate", "reject"))
        require_positive("agent.time_limit", self.time_limit)
        for name in ("property_bins", "confidence_bins"):
            require_between(f"agent.{name}", getattr(self, name), 1, MAX_BINS)
        require_count("agent.random_episodes", self.random_episodes)
        require_count("agent.greedy_episodes", self.greedy_episodes, 0)
        require_count("agent.rehearsals", self.rehearsals, 0)
        require_positive("agent.epsilon", self.epsilon, most=1)

    @property
    def rejects(self) -> bool:
        return self.evidence == "reject"


class Objects(ABC):
    """The B objects of a batch of episodes."""

    kinds: np.ndarray  # (B,) int64: the bins of their global properties, as one number
    seconds: np.ndarray  # (B, P) the modelled cost of each part of the work
    missing: np.ndarray  # (B,) int64: the set of descriptors that do not apply

    @abstractmethod
    def apply(self, rows: np.ndarray, descriptors: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return one descriptor's (k, C) SVM outputs for each row, and the (k,) seconds that all `used` have taken."""


class Recorded(Objects):
    """Objects whose (B, D, C) SVM outputs are at hand. Time passes as the cost model says."""

    def __init__(
        self, margins: np.ndarray, kinds: np.ndarray, points: np.ndarray, costs: Costs, missing: np.ndarray | int = 0
    ) -> None:
        self.margins, self.kinds, self.seconds, self.costs = margins, kinds, costs.modelled(points), costs
        self.missing = np.broadcast_to(missing, len(kinds))

    def apply(self, rows: np.ndarray, descriptors: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.margins[rows, descriptors], self.costs.total(used, self.seconds[rows])


class AgentState(NamedTuple):
    """What a policy sees of k running episodes."""

    keys: np.ndarray  # (k,) int64. It holds the spent descriptors, so a state keeps its meaning when one is added
    allowed: np.ndarray  # (k, 1 + D) bool
    prices: np.ndarray  # (k, 1 + D) modelled seconds


Policy = Callable[[AgentState], np.ndarray]
Worth = Callable[
    [np.ndarray], np.ndarray
]  # of each answer, from (B, C) probabilities, where not the likeliest is given


class Step(NamedTuple):
    rows: np.ndarray
    state: AgentState
    actions: np.ndarray


class SelectionEpisodes:
    """One episode for each object. `weights` are those of `regrow.classification.svm.fusion`."""

    def __init__(
        self,
        rules: Rules,
        weights: np.ndarray,
        costs: Costs,
        objects: Objects,
        classes: int,
        worth: Worth | None = None,
    ) -> None:
        self.rules, self.weights, self.costs, self.objects, self.worth = rules, weights, costs, objects, worth
        count = len(objects.kinds)
        self.used = np.zeros(count, np.int64)
        self.margins = np.zeros((count, weights.shape[1], classes), np.float32)
        self.probabilities = np.full((count, classes), 1 / classes, np.float32)
        self.candidates = np.ones((count, classes), bool)
        self.elapsed = np.zeros(count)
        self.running = np.ones(count, bool)
        self.steps: list[Step] = []

    def play(self, policy: Policy) -> "SelectionEpisodes":
        while len(rows := np.flatnonzero(self.running)):
            state = self.state(rows)
            actions = policy(state)
            self.steps.append(Step(rows, state, actions))
            self.running[rows] = going = actions != STOP
            if going.any():
                self.apply(rows[going], actions[going] - 1)
        return self

    def state(self, rows: np.ndarray) -> AgentState:
        used, rules = self.used[rows], self.rules
        prices = np.zeros((len(rows), 1 + self.weights.shape[1]))
        prices[:, 1:] = self.costs.further(used, self.objects.seconds[rows])
        allowed = np.zeros(prices.shape, bool)
        spent = used | self.objects.missing[rows]
        allowed[:, 1:] = ~members(spent, self.weights.shape[1])
        if not rules.rejects:  # an agent that may stop starts nothing that it cannot finish, once it has an answer
            cheapest = np.where(allowed, prices, np.inf).argmin(axis=1)
            allowed &= prices <= (rules.time_limit - self.elapsed[rows])[:, None]
            allowed[:, STOP] = used > 0
            stuck = np.flatnonzero(~allowed.any(axis=1))
            allowed[stuck, cheapest[stuck]] = True
        confidence = self._confidence(self.probabilities[rows]).astype(np.int64) * (used > 0)
        keys = (self.objects.kinds[rows] * MAX_BINS + confidence) << MAX_DESCRIPTORS | spent
        # A descriptor that is missing has cost no time, so that state is worth more than one in which it was used.
        keys |= np.bitwise_count(self.objects.missing[rows]).astype(np.int64) << MISSING_BIT
        return AgentState(keys, allowed, prices)

    def _confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """Its whole part is the bin: each has half the doubt of the last, or an equal step in the answer's lead."""
        bins = self.rules.confidence_bins
        if self.worth is None:
            return -np.log2(np.maximum(1 - probabilities.max(axis=1), 2.0 ** (0.5 - bins)))
        second, best = np.partition(self.worth(probabilities), -2, axis=1)[:, -2:].T
        return np.minimum(2 * bins * (best - second), bins - 1)

    def apply(self, rows: np.ndarray, descriptors: np.ndarray) -> None:
        """Take in one more descriptor for each row, and end the episodes that reach a final state."""
        self.used[rows] = used = self.used[rows] | 1 << descriptors
        margins, self.elapsed[rows] = self.objects.apply(rows, descriptors, used)
        self.margins[rows, descriptors] = margins
        self.probabilities[rows] = softmax(weigh(self.weights[used], self.margins[rows]))
        going = (used | self.objects.missing[rows]) < len(self.weights) - 1
        going &= self.elapsed[rows] <= self.rules.time_limit
        if self.rules.rejects:
            self.candidates[rows] &= margins >= 0
            going &= self.candidates[rows].sum(axis=1) > 1
        self.running[rows] &= going

    @property
    def answers(self) -> np.ndarray:
        """(B,) the likeliest or worthiest of the candidates, or of all classes where none is left."""
        worth = self.probabilities if self.worth is None else self.worth(self.probabilities)
        return (worth + 2 * self.candidates).argmax(axis=1)

    def rewards(self, credit: np.ndarray) -> np.ndarray:
        """(B,) the (B, C) credit for the answer, times the share of the time that is left (section 3.2.1)."""
        earned = credit[np.arange(len(credit)), self.answers] * np.maximum(1 - self.elapsed / self.rules.time_limit, 0)
        return earned * (self.candidates.sum(axis=1) == 1) if self.rules.rejects else earned
