"""The fourth stage: the agent selects segments. It is the one episode loop, for inference and evaluation alike."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from regrow.cloud import NONE
from regrow.env.observations.base import Arrays
from regrow.env.task import Task
from regrow.env.vector import RegionGrowingVectorEnv
from regrow.preprocessing.base import Nodes
from regrow.preprocessing.truth import Truth
from regrow.progress import progress
from regrow.segmentation.tiles import tiles


class Player(Protocol):
    """A trained agent, or one that it is compared with."""

    task: Task

    @property
    def uses_true_labels(self) -> bool: ...

    def act(self, env: RegionGrowingVectorEnv, observations: Arrays) -> Any:
        """Return the action for a vector of one environment."""


class Move(NamedTuple):
    observations: Arrays  # what the player saw
    action: Any
    reward: float


def moves(player: Player, env: RegionGrowingVectorEnv, scene: int = 0, seed: int = 0) -> Iterator[Move]:
    """Play an episode in a vector of one environment without autoreset, and yield after each step."""
    observations, _ = env.reset(seed=seed, options={"scene": scene})
    while not env.episodes.done[0]:
        seen, action = observations, player.act(env, observations)
        observations, rewards, *_ = env.step(action)
        yield Move(seen, action, float(rewards[0]))


def select(player: Player, nodes: Nodes, truth: Truth | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the segment of each node of one scene, and each segment's seed.

    `truth` reaches only a player that declares it needs it.
    """
    graph = nodes.graph
    if nodes.alone:
        return np.zeros(len(graph.xyz), int), np.zeros(1, int)
    labels, seeds = np.full(len(graph.xyz), NONE), list[int]()
    parts = [(np.arange(len(labels)), graph)] if player.uses_true_labels else list(tiles(graph))
    for done, (rows, part) in enumerate(parts):
        progress(f"growing segments, tile {done + 1} of {len(parts)}")
        env = RegionGrowingVectorEnv(player.task, part, truth if player.uses_true_labels else None, autoreset=False)
        started = [env.episodes.seed[0] for _ in moves(player, env)]
        grown = env.labels()
        labels[rows[grown != NONE]] = grown[grown != NONE].astype(int) + len(seeds)
        seeds += [rows[seed] for seed in started if seed != NONE]
    labels = nodes.finish(labels)
    numbers, first = np.unique(labels, return_index=True)
    return labels, np.append(seeds, first[numbers >= len(seeds)]).astype(int)
