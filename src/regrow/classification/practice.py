"""An agent's episodes on the known objects: the initial learning phase (3.2.1) and later rehearsal (3.2.2)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regrow.classification.costs import Costs
from regrow.classification.episodes import Episodes, Policy, Recorded, Rules
from regrow.classification.fusion import softmax, weigh
from regrow.classification.known import Known
from regrow.classification.qtable import QTable

BATCH, LEAST_BATCHES = 4096, 8


@dataclass(frozen=True, eq=False)
class Practice:
    rules: Rules
    weights: np.ndarray
    costs: Costs
    known: Known

    @cached_property
    def _margins(self) -> np.ndarray:
        return self.known.margins.astype(np.float32)

    @cached_property
    def _kinds(self) -> np.ndarray:
        return self.known.kinds(self.known.properties, self.rules.property_bins)

    @cached_property
    def credit(self) -> np.ndarray:
        """(N, C) what each answer is worth.

        The paper pays 1 for the true class. An accumulating agent is paid 1 less the probability that it gives away,
        as all descriptors together see it: the same on average, up to a constant, and far less noisy.
        """
        if self.rules.rejects:
            return np.eye(self._margins.shape[2])[self.known.labels]
        probabilities = softmax(weigh(self.weights[-1], self._margins))
        return 1 + probabilities - probabilities.max(axis=1, keepdims=True)

    def play(self, policy: Policy, rows: np.ndarray) -> Episodes:
        objects = Recorded(self._margins[rows], self._kinds[rows], self.known.points[rows], self.costs)
        return Episodes(self.rules, self.weights, self.costs, objects, self._margins.shape[2]).play(policy)

    def learn(self, table: QTable, episodes: int, epsilon: float, rng: np.random.Generator) -> float:
        """Update the table from one batch of episodes on random known objects. Return their mean reward."""
        rows = rng.integers(len(self.known.labels), size=episodes)
        played = self.play(table.exploring(epsilon, rng), rows)
        rewards = played.rewards(self.credit[rows])
        table.update(played.steps, rewards)
        return float(rewards.mean())

    def train(self, table: QTable, rng: np.random.Generator) -> Iterator[tuple[int, float]]:
        """Play the random episodes, then the ε-greedy ones. Yield the episodes so far and each batch's mean reward."""
        done = 0
        for count, epsilon in ((self.rules.random_episodes, 1.0), (self.rules.greedy_episodes, self.rules.epsilon)):
            size = min(BATCH, count // LEAST_BATCHES + 1)
            for start in range(0, count, size):
                done += (batch := min(size, count - start))
                reward = self.learn(table, batch, epsilon, rng)
                if done == self.rules.random_episodes + self.rules.greedy_episodes:
                    table.prune()
                yield done, reward

    def score(self, table: QTable) -> dict[str, float]:
        """How the max-q policy does on the known objects."""
        played = self.play(table.greedy, np.arange(len(self.known.labels)))
        return {
            "accuracy": float((played.answers == self.known.labels).mean()),
            "reward": float(played.rewards(self.credit).mean()),
            "milliseconds": float(1000 * played.elapsed.mean()),
            "descriptors": float(np.bitwise_count(played.used).mean()),
        }
