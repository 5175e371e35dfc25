"""The one episode loop, behind inference, validation and evaluation."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from regrow.cloud import NONE
from regrow.env.districts import districts
from regrow.env.graph import Graph, Truth
from regrow.env.observations.base import Arrays
from regrow.env.task import Task
from regrow.env.vector import RegionGrowingVectorEnv
from regrow.progress import progress


class Player(Protocol):
    """A trained agent, or one that it is compared with."""

    task: Task

    @property
    def uses_true_labels(self) -> bool: ...

    def act(self, env: RegionGrowingVectorEnv, observations: Arrays) -> Any:
        """Return the action for an environment of one lane."""


class Move(NamedTuple):
    observations: Arrays  # what the player saw
    action: Any
    reward: float


def moves(player: Player, env: RegionGrowingVectorEnv, scene: int = 0, seed: int = 0) -> Iterator[Move]:
    """Play an episode in an environment of one lane without autoreset, and yield after each step."""
    observations, _ = env.reset(seed=seed, options={"scene": scene})
    while not env.episodes.done[0]:
        seen, action = observations, player.act(env, observations)
        observations, rewards, *_ = env.step(action)
        yield Move(seen, action, float(rewards[0]))


def play(player: Player, graph: Graph, truth: Truth | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the region of each node of one scene, and each region's seed.

    `truth` reaches only a player that declares it needs it.
    """
    labels, seeds = np.full(len(graph.xyz), NONE), list[int]()
    parts = [(np.arange(len(labels)), graph)] if player.uses_true_labels else list(districts(graph))
    for done, (nodes, part) in enumerate(parts):
        progress(f"growing segments, district {done + 1} of {len(parts)}")
        env = RegionGrowingVectorEnv(player.task, part, truth if player.uses_true_labels else None, autoreset=False)
        started = [env.episodes.seed[0] for _ in moves(player, env)]
        grown = env.labels()
        labels[nodes[grown != NONE]] = grown[grown != NONE].astype(int) + len(seeds)
        seeds += [nodes[seed] for seed in started if seed != NONE]
    return labels, np.array(seeds, int)
