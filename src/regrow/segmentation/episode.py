"""The one episode loop, behind inference, validation and evaluation."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from regrow.env.graph import Graph, Truth
from regrow.env.observations.base import Arrays
from regrow.env.task import Task
from regrow.env.vector import RegionGrowingVectorEnv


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


def play(player: Player, graph: Graph, truth: Truth | None = None) -> np.ndarray:
    """Return the region of each node of one scene. `truth` reaches only a player that declares it needs it."""
    env = RegionGrowingVectorEnv(player.task, graph, truth if player.uses_true_labels else None, autoreset=False)
    for _ in moves(player, env):
        pass
    return env.labels()
