"""The state of episodes that run side by side, one per environment, and the kernels that begin and advance them."""

from typing import NamedTuple

import numpy as np

from regrow.cloud import NONE
from regrow.parallel import kernel
from regrow.preprocessing.graph import Graph

MAX_REGIONS = 2**15 - 1  # labels are int16


class Episodes(NamedTuple):
    """L environments, each with room for the N nodes of the largest scene. Nodes count from their scene's first."""

    scene: np.ndarray  # (L,)
    regions: np.ndarray  # (L,) grown so far, which is also the next one's label
    done: np.ndarray  # (L,)
    labels: np.ndarray  # (L, N) NONE while unsegmented
    free: np.ndarray  # (L, N) the unsegmented nodes, ascending, in the first free_count places
    free_count: np.ndarray  # (L,)
    candidates: np.ndarray  # (L, M) the nodes that the last observation showed
    candidate_levels: np.ndarray  # (L, M) where it shows proposals: the level of each one's region
    seed: np.ndarray  # (L,) where this step's region starts; NONE ends the episode
    level: np.ndarray  # (L,) that of the candidate which is the seed
    grower: np.ndarray  # (L,) which of several this step uses
    region: np.ndarray  # (L, N) this step's region, in the first region_size places
    region_size: np.ndarray  # (L,)
    random: np.ndarray  # (L,) each environment's own random state, so that results do not depend on the threads

    @classmethod
    def empty(cls, num_envs: int, nodes: int, candidates: int) -> "Episodes":
        def zeros(*shape: int) -> np.ndarray:
            return np.zeros((num_envs, *shape), np.int32)

        return cls(
            scene=zeros(),
            regions=zeros(),
            done=np.ones(num_envs, bool),
            labels=np.zeros((num_envs, nodes), np.int16),
            free=zeros(nodes),
            free_count=zeros(),
            candidates=zeros(candidates),
            candidate_levels=zeros(candidates),
            seed=zeros(),
            level=zeros(),
            grower=zeros(),
            region=zeros(nodes + 1),  # a grower may write one past the end
            region_size=zeros(),
            random=np.zeros(num_envs, np.uint64),
        )


@kernel
def next_uniform(state: np.uint64) -> tuple[np.uint64, float]:
    """One step of SplitMix64: the new state, and a number in [0, 1)."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, float((bits ^ (bits >> np.uint64(31))) >> np.uint64(32)) / 2.0**32


@kernel
def begin(graph: Graph, episodes: Episodes, env_ids: np.ndarray, scene: int) -> None:
    """Start an episode in each environment, on `scene` or, for NONE, on a random one."""
    for env_id in env_ids:
        episodes.random[env_id], draw = next_uniform(episodes.random[env_id])
        chosen = int(draw * len(graph.bounds)) if scene == NONE else scene
        nodes = graph.node_start[chosen + 1] - graph.node_start[chosen]
        episodes.scene[env_id], episodes.free_count[env_id] = chosen, nodes
        episodes.regions[env_id], episodes.done[env_id] = 0, False
        labels, free = episodes.labels[env_id], episodes.free[env_id]
        for node in range(nodes):
            labels[node], free[node] = NONE, node


@kernel
def advance(episodes: Episodes, env_ids: np.ndarray, step_limits: np.ndarray) -> None:
    """Book the regions just grown, and end the episodes that stopped, ran out of nodes or ran out of steps."""
    for env_id in env_ids:
        if episodes.seed[env_id] == NONE:
            episodes.region_size[env_id], episodes.done[env_id] = 0, True
            continue
        labels, free = episodes.labels[env_id], episodes.free[env_id]
        kept = np.uint64(0)  # unsigned indices spare numba's check for negative ones
        for slot in range(episodes.free_count[env_id]):
            node = free[slot]
            free[kept] = node
            kept += np.uint64(labels[np.uint32(node)] == NONE)
        episodes.free_count[env_id] = kept
        episodes.regions[env_id] += 1
        episodes.done[env_id] = kept == 0 or episodes.regions[env_id] >= step_limits[episodes.scene[env_id]]
