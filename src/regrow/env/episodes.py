"""The state of episodes that run side by side, one per lane, and the kernels that begin and advance them."""

from typing import NamedTuple

import numpy as np

from regrow.cloud import NONE
from regrow.env.graph import Graph
from regrow.parallel import kernel

MAX_REGIONS = 2**15 - 1  # labels are int16


class Episodes(NamedTuple):
    """L lanes, each with room for the N nodes of the largest scene. Nodes count from their scene's first."""

    scene: np.ndarray  # (L,)
    regions: np.ndarray  # (L,) grown so far, which is also the next one's label
    done: np.ndarray  # (L,)
    labels: np.ndarray  # (L, N) NONE while unsegmented
    free: np.ndarray  # (L, N) the unsegmented nodes, ascending, in the first free_count places
    free_count: np.ndarray  # (L,)
    candidates: np.ndarray  # (L, M) the nodes that the last observation showed
    seed: np.ndarray  # (L,) where this step's region starts; NONE ends the episode
    grower: np.ndarray  # (L,) which of several this step uses
    region: np.ndarray  # (L, N) this step's region, in the first region_size places
    region_size: np.ndarray  # (L,)
    random: np.ndarray  # (L,) each lane's own random state, so that results do not depend on the threads

    @classmethod
    def empty(cls, lanes: int, nodes: int, candidates: int) -> "Episodes":
        def zeros(*shape: int) -> np.ndarray:
            return np.zeros((lanes, *shape), np.int32)

        return cls(
            scene=zeros(),
            regions=zeros(),
            done=np.ones(lanes, bool),
            labels=np.zeros((lanes, nodes), np.int16),
            free=zeros(nodes),
            free_count=zeros(),
            candidates=zeros(candidates),
            seed=zeros(),
            grower=zeros(),
            region=zeros(nodes + 1),  # a grower may write one past the end
            region_size=zeros(),
            random=np.zeros(lanes, np.uint64),
        )


@kernel
def next_uniform(state: np.uint64) -> tuple[np.uint64, float]:
    """One step of SplitMix64: the new state, and a number in [0, 1)."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, float((bits ^ (bits >> np.uint64(31))) >> np.uint64(32)) / 2.0**32


@kernel
def begin(graph: Graph, episodes: Episodes, lanes: np.ndarray, scene: int) -> None:
    """Start an episode in each lane, on `scene` or, for NONE, on a random one."""
    for lane in lanes:
        episodes.random[lane], draw = next_uniform(episodes.random[lane])
        chosen = int(draw * len(graph.bounds)) if scene == NONE else scene
        nodes = graph.node_start[chosen + 1] - graph.node_start[chosen]
        episodes.scene[lane], episodes.free_count[lane] = chosen, nodes
        episodes.regions[lane], episodes.done[lane] = 0, False
        labels, free = episodes.labels[lane], episodes.free[lane]
        for node in range(nodes):
            labels[node], free[node] = NONE, node


@kernel
def advance(episodes: Episodes, lanes: np.ndarray, step_limits: np.ndarray) -> None:
    """Book the regions just grown, and end the episodes that stopped, ran out of nodes or ran out of steps."""
    for lane in lanes:
        if episodes.seed[lane] == NONE:
            episodes.region_size[lane], episodes.done[lane] = 0, True
            continue
        labels, free = episodes.labels[lane], episodes.free[lane]
        kept = np.uint64(0)  # unsigned indices spare numba's check for negative ones
        for slot in range(episodes.free_count[lane]):
            node = free[slot]
            free[kept] = node
            kept += np.uint64(labels[np.uint32(node)] == NONE)
        episodes.free_count[lane] = kept
        episodes.regions[lane] += 1
        episodes.done[lane] = kept == 0 or episodes.regions[lane] >= step_limits[episodes.scene[lane]]
