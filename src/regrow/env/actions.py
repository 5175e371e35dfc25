"""How an action names its seed: by pointing at an observed node, or as a position in the room."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from regrow.cloud import NONE
from regrow.env.episodes import Episodes
from regrow.errors import RegrowError
from regrow.parallel import kernel
from regrow.preprocessing.graph import Graph


class Action(ABC):
    @abstractmethod
    def space(self, candidates: int, sizes: Sequence[int]) -> spaces.Space[Any]:
        """The space of one action. `sizes` counts the parameters of each grower."""

    @abstractmethod
    def split(self, actions: Any, candidates: int, sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Split a batch of actions into the part that names seeds and the (L, P) grower parameters."""

    @abstractmethod
    def place_seeds(self, graph: Graph, episodes: Episodes, env_ids: np.ndarray, choices: np.ndarray) -> None:
        """Set `episodes.seed` in `env_ids` to an unsegmented node, or to NONE to end the episode."""

    @abstractmethod
    def express(self, graph: Graph, episodes: Episodes, row: int | None, grower: int, values: np.ndarray) -> Any:
        """Return the batch of one action that seeds environment 0 at its candidate `row`, or that stops for None."""


class Pointer(Action):
    """`seed` is the row of an observed point, or one past the last to stop. A segmented point stops too.

    Where there are several growers, `grower` picks one.
    """

    def space(self, candidates: int, sizes: Sequence[int]) -> spaces.Dict:
        parts = {"seed": spaces.Discrete(candidates + 1), "parameters": spaces.Box(-1, 1, (sum(sizes),))}
        return spaces.Dict(parts | ({"grower": spaces.Discrete(len(sizes))} if len(sizes) > 1 else {}))

    def split(self, actions: Any, candidates: int, sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        rows = np.array(actions["seed"], np.int64)
        if rows.ndim != 1 or rows.min() < 0 or rows.max() > candidates:
            raise RegrowError(f"each environment needs one seed from 0 to {candidates}")
        growers = np.array(actions["grower"], np.int64) if len(sizes) > 1 else np.zeros_like(rows)
        if growers.shape != rows.shape or growers.min() < 0 or growers.max() >= len(sizes):
            raise RegrowError(f"each environment needs one grower from 0 to {len(sizes) - 1}")
        return np.column_stack([rows, growers]), np.asarray(actions["parameters"], float)

    def place_seeds(self, graph: Graph, episodes: Episodes, env_ids: np.ndarray, choices: np.ndarray) -> None:
        _point(episodes, env_ids, choices)

    def express(
        self, graph: Graph, episodes: Episodes, row: int | None, grower: int, values: np.ndarray
    ) -> dict[str, np.ndarray]:
        seed = episodes.candidates.shape[1] if row is None else row
        return {"seed": np.array([seed]), "grower": np.array([grower]), "parameters": values[None]}


class Position(Action):
    """The paper's action: a position in the bounding box, then the grower's parameters, all in [-1, 1].

    The seed is the nearest unsegmented node among the K_q nearest. If there is none, the episode ends.
    """

    def __init__(self, query_neighbours: int = 30) -> None:
        self.query_neighbours = query_neighbours

    def space(self, candidates: int, sizes: Sequence[int]) -> spaces.Box:
        if len(sizes) > 1:
            raise RegrowError("the paper's action cannot pick among growers: use policy=pointer")
        return spaces.Box(-1, 1, (3 + sizes[0],))

    def split(self, actions: Any, candidates: int, sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        values = np.atleast_2d(np.asarray(actions, float))
        return np.clip(values[:, :3], -1, 1), values[:, 3:]

    def place_seeds(self, graph: Graph, episodes: Episodes, env_ids: np.ndarray, choices: np.ndarray) -> None:
        _locate(graph, episodes, env_ids, choices, self.query_neighbours)

    def express(self, graph: Graph, episodes: Episodes, row: int | None, grower: int, values: np.ndarray) -> np.ndarray:
        scene = episodes.scene[0]
        xyz, (low, high) = graph.xyz[graph.scene_nodes()[scene]], graph.bounds[scene]
        if row is None:  # the only way to stop is to aim far from every unsegmented node
            taken = xyz[episodes.labels[0, : len(xyz)] != NONE]
            targets = np.vstack([taken[:: 1 + len(taken) // 64], (low + high) / 2])
            free = xyz[episodes.free[0, : episodes.free_count[0]]]
            target = max(targets, key=lambda point: np.square(free - point).sum(axis=1).min())
        else:
            target = xyz[episodes.candidates[0, row]]
        return np.append((2 * target - low - high) / np.maximum(high - low, 1e-20), values)[None]


@kernel
def _point(episodes: Episodes, env_ids: np.ndarray, choices: np.ndarray) -> None:
    for env_id in env_ids:
        episodes.seed[env_id], episodes.grower[env_id] = NONE, choices[env_id, 1]
        if choices[env_id, 0] < episodes.candidates.shape[1]:
            node = episodes.candidates[env_id, choices[env_id, 0]]
            if episodes.labels[env_id, node] == NONE:
                episodes.seed[env_id] = node
                episodes.level[env_id] = episodes.candidate_levels[env_id, choices[env_id, 0]]


@kernel
def _locate(
    graph: Graph, episodes: Episodes, env_ids: np.ndarray, positions: np.ndarray, query_neighbours: int
) -> None:
    squared = np.empty(episodes.labels.shape[1], np.float32)
    for env_id in env_ids:
        scene = episodes.scene[env_id]
        xyz = graph.xyz[graph.node_start[scene] : graph.node_start[scene + 1]].ravel()
        nodes = len(xyz) // 3
        low, high = graph.bounds[scene, 0], graph.bounds[scene, 1]
        x, y, z = [np.float32(low[i] + (positions[env_id, i] + 1) / 2 * (high[i] - low[i])) for i in range(3)]
        for node in range(nodes):
            squared[node] = (xyz[3 * node] - x) ** 2 + (xyz[3 * node + 1] - y) ** 2 + (xyz[3 * node + 2] - z) ** 2

        # The nearest free node is among the K_q nearest of all if fewer than K_q are nearer.
        free = episodes.free[env_id]
        seed, least = NONE, np.float32(np.inf)
        for slot in range(episodes.free_count[env_id]):
            if squared[np.uint32(free[slot])] < least:
                seed, least = free[slot], squared[free[slot]]
        nearer = 0
        for node in range(nodes):
            nearer += squared[node] < least
        episodes.seed[env_id] = seed if nearer < query_neighbours else NONE
