"""What a trained agent is compared with: random actions, a fixed rule, and a search that knows the true labels."""

from typing import Any

import numpy as np

from regrow.cloud import NONE
from regrow.env.actions import Pointer
from regrow.env.episodes import Episodes, advance
from regrow.env.growers.regional import AffinityGrower
from regrow.env.observations.base import Arrays
from regrow.env.observations.candidate_regions import CandidateRegions
from regrow.env.rewards.matching import WallSplitReward
from regrow.env.task import Task
from regrow.env.tree import previews
from regrow.env.vector import RegionGrowingVectorEnv
from regrow.errors import RegrowError, require_count
from regrow.parallel import spread

ENVS = 32  # trials grown at once


class RandomPlayer:
    """Draws uniformly from the action space."""

    def __init__(self, task: Task) -> None:
        self.task = task

    @property
    def uses_true_labels(self) -> bool:
        return self.task.observation.uses_true_labels

    def act(self, env: RegionGrowingVectorEnv, observations: Arrays) -> Any:
        env.action_space.seed(int(env.np_random.integers(2**31)))
        return env.action_space.sample()


class RulePlayer:
    """Takes the free region of the merge tree with the best expected IoU, and stops when that is below `least`."""

    uses_true_labels = False

    def __init__(self, task: Task, least: float = 0.35) -> None:
        if not task.preprocessing.tree_levels:
            raise RegrowError("agent=rule takes regions from a merge tree: it needs a model trained with env=regions")
        self.task = Task(task.preprocessing, AffinityGrower(), CandidateRegions(1), Pointer(), task.max_steps)
        self.least = least

    def act(self, env: RegionGrowingVectorEnv, observations: Arrays) -> Any:
        best = previews(env.graph, env.episodes, 0)[2][env.episodes.candidates[0, 0]].max()
        return self.task.action.express(env.graph, env.episodes, 0 if best >= self.least else None, 0, np.zeros(1))


class SearchPlayer:
    """At each step grows `trials` regions from the observed candidates, and keeps the best by the true labels.

    A region's merit is its gain in the wall-split accuracy, less what it takes from true segments that have no region
    yet, as a share of all that its own segment is worth. So whatever can be had whole goes first, and is then out of
    the way. The search stops when no trial pays for its change to the count penalty.
    """

    uses_true_labels = True

    def __init__(self, task: Task, trials: int = 1024) -> None:
        require_count("trials", trials)
        self.task, self.trials = task, trials

    def act(self, env: RegionGrowingVectorEnv, observations: Arrays) -> Any:
        assert env.truth is not None
        episodes, rng = env.episodes, env.np_random
        if episodes.regions[0] == 0:
            self.reward = WallSplitReward()
            self.reward.attach(env.truth, ENVS, int(env.step_limits.max()))
            self.scratch = Episodes.empty(ENVS, episodes.labels.shape[1], 0)
        stop = self.task.action.express(env.graph, episodes, None, 0, np.zeros(len(self.task.grower.ranges)))
        open_rows = np.flatnonzero(episodes.labels[0, episodes.candidates[0]] == NONE)
        if not len(open_rows):
            return stop

        scene, regions = episodes.scene[0], episodes.regions[0]
        segments = slice(*env.truth.segment_start[scene : scene + 2])
        worth, ledger = self.reward.worth[segments], self.reward.ledger
        if regions:  # enter the region that the last action really grew
            self.reward.pay(env.graph, episodes, np.arange(1), np.zeros(1))
            ledger.overlap[1:, regions - 1] = ledger.overlap[0, regions - 1]
        accuracy = ledger.accuracy[0]
        unclaimed = ~np.isin(np.arange(len(worth)), ledger.overlap[0, :regions].argmax(axis=1))
        count_gain = self.reward.penalty * (1 if regions < len(worth) else -1)

        best, action = -np.inf, stop
        for _ in range(0, self.trials, ENVS):
            rows = rng.choice(open_rows, ENVS)
            values = rng.uniform(-1.5, 1.5, (ENVS, len(self.task.grower.ranges))).clip(-1, 1)  # the ends matter most
            self.scratch.grower[:] = rng.integers(len(self.task.grower.sizes()), size=ENVS)
            self._try(env, rows, values)
            gains = ledger.accuracy - accuracy
            taken = ledger.overlap[:, regions, : len(worth)]
            spoiled = taken * worth * unclaimed
            aims = taken.argmax(axis=1)
            spoiled[np.arange(ENVS), aims] = 0
            shares = (gains - spoiled.sum(axis=1)) / (worth * env.truth.sizes[segments])[aims]
            merit = np.where(gains + count_gain > 0, shares, -np.inf)
            if merit.max() > best:
                best, env_id = merit.max(), merit.argmax()
                chosen = rows[env_id], self.scratch.grower[env_id], values[env_id]
        if best > -np.inf:
            action = self.task.action.express(env.graph, episodes, *chosen)
        return action

    def _try(self, env: RegionGrowingVectorEnv, rows: np.ndarray, values: np.ndarray) -> None:
        """Take one step in every scratch environment, each from the state of the real episode."""
        for name in ("scene", "regions", "labels", "free", "free_count"):
            getattr(self.scratch, name)[:] = getattr(env.episodes, name)[0]
        self.scratch.seed[:] = env.episodes.candidates[0, rows]
        self.scratch.level[:] = env.episodes.candidate_levels[0, rows]
        parameters, unused = self.task.grower.parameters(values), np.zeros(ENVS)

        def step_some(start: int, stop: int) -> None:
            env_ids = np.arange(start, stop)
            self.task.grower.grow(env.graph, self.scratch, env_ids, parameters)
            advance(self.scratch, env_ids, env.step_limits)
            self.reward.pay(env.graph, self.scratch, env_ids, unused)

        spread(step_some, ENVS)
