"""An agent's episodes on the known objects: the initial learning phase (3.2.1) and later rehearsal (3.2.2)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regrow.classification.agent.costs import Costs
from regrow.classification.agent.episodes import Policy, Recorded, Rules, SelectionEpisodes, Worth
from regrow.classification.agent.qtable import QTable
from regrow.classification.svm.fusion import softmax, weigh
from regrow.classification.svm.known import Known

BATCH, LEAST_BATCHES = 4096, 8
JITTER = 0.75  # of the spread of SVM outputs within a class
WITHHELD = 0.3  # the share of episodes that go without each thing that descriptors may lack


@dataclass(frozen=True, eq=False)
class QTraining:
    rules: Rules
    weights: np.ndarray
    costs: Costs
    known: Known
    worth: Worth | None = None
    optional: tuple[int, ...] = ()  # sets of descriptors that need the same thing, and so are missing together

    @cached_property
    def _margins(self) -> np.ndarray:
        return self.known.margins.astype(np.float32)

    @cached_property
    def _kinds(self) -> np.ndarray:
        return self.known.kinds(self.known.properties, self.rules.property_bins)

    @cached_property
    def _spread(self) -> np.ndarray:
        """(D, 1) the standard deviation of each descriptor's SVM outputs within a class."""
        rows = self.known.rows_for(len(self.weights) - 1)
        margins, labels = self._margins[rows], self.known.labels[rows]
        variances = [margins[labels == label].var(axis=0) for label in np.unique(labels)]
        return np.sqrt(np.mean(variances, axis=(0, 2)))[:, None]

    def _credit(self, rows: np.ndarray, margins: np.ndarray, missing: np.ndarray) -> np.ndarray:
        """(B, C) what each answer is worth for known objects with these (B, D, C) SVM outputs.

        The paper pays 1 for the true class. An accumulating agent is paid 1 less the probability that it gives away,
        as all descriptors together see it: the same on average, up to a constant, and far less noisy.
        """
        if self.rules.rejects:
            return np.eye(margins.shape[2])[self.known.labels[rows]]
        probabilities = softmax(weigh(self.weights[len(self.weights) - 1 - missing], margins))
        worth = probabilities if self.worth is None else self.worth(probabilities)
        return (1 + worth - worth.max(axis=1, keepdims=True)).clip(0)

    def _play(
        self, policy: Policy, rows: np.ndarray, margins: np.ndarray, missing: np.ndarray
    ) -> tuple[SelectionEpisodes, np.ndarray]:
        """Return the finished episodes and their (B,) rewards."""
        objects = Recorded(margins, self._kinds[rows], self.known.points[rows], self.costs, missing)
        played = SelectionEpisodes(self.rules, self.weights, self.costs, objects, margins.shape[2], self.worth).play(
            policy
        )
        return played, played.rewards(self._credit(rows, margins, missing))

    def exploit(self, table: QTable) -> tuple[SelectionEpisodes, np.ndarray]:
        """The max-q policy's episode on each known object, and the (N,) rewards."""
        return self._play(table.greedy, np.arange(len(self.known.labels)), self._margins, self.known.missing)

    def learn(self, table: QTable, episodes: int, epsilon: float, rng: np.random.Generator) -> float:
        """Update the table from one batch of episodes on random known objects. Return their mean reward."""
        rows = rng.integers(len(self.known.labels), size=episodes)
        margins, missing = self._margins[rows], self.known.missing[rows]
        for together in self.optional:
            fewer = missing | together * (rng.random(episodes) < WITHHELD)
            missing = np.where(fewer < len(self.weights) - 1, fewer, missing)
        if not self.rules.rejects:
            # Few known objects are near a tie, and a table would learn the short cuts that happen to suit those few.
            # This credit needs no label, so noise makes as many more as there are episodes.
            margins += JITTER * self._spread * rng.standard_normal(margins.shape, np.float32)
        played, rewards = self._play(table.exploring(epsilon, rng), rows, margins, missing)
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
        played, rewards = self.exploit(table)
        return {
            "accuracy": float((played.answers == self.known.labels).mean()),
            "reward": float(rewards.mean()),
            "milliseconds": float(1000 * played.elapsed.mean()),
            "descriptors": float(np.bitwise_count(played.used).mean()),
        }
