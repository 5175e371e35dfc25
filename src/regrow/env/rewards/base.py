"""What every reward shares: the running overlap with the true segments, the count penalty, the per-step difference."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple, get_args

import numpy as np

from regrow.env.episodes import Episodes
from regrow.env.graph import Graph, Truth
from regrow.errors import require_choice
from regrow.parallel import kernel

PenaltyTiming = Literal["final", "reached", "both"]


class Ledger(NamedTuple):
    """The running account of L episodes."""

    overlap: np.ndarray  # (L, regions, true segments) in points
    accuracy: np.ndarray  # (L,) without the penalty
    score: np.ndarray  # (L,) r_t of Equation 2


class Reward(ABC):
    """Pays r_t - r_(t-1), where r_t is an accuracy less `penalty` times the difference in segment counts.

    The penalty applies at the `final` step, or once the true count is `reached` (the two timings of Equation 2),
    or in `both` cases. Under `reached` alone, an episode that stops short is never charged.
    """

    def __init__(self, penalty: float = 0.0125, penalty_timing: PenaltyTiming = "both") -> None:
        require_choice("penalty_timing", penalty_timing, get_args(PenaltyTiming))
        self.penalty, self.penalty_timing = float(penalty), penalty_timing

    def attach(self, truth: Truth, lanes: int, regions: int) -> None:
        """Make room for `lanes` episodes of at most `regions` steps on these scenes."""
        self.truth = truth
        overlap = np.zeros((lanes, regions, np.diff(truth.segment_start).max()), np.int32)
        self.ledger = Ledger(overlap, np.zeros(lanes), np.zeros(lanes))

    @abstractmethod
    def measure(self, episodes: Episodes, lanes: np.ndarray) -> None:
        """Set `ledger.accuracy` in `lanes` from `ledger.overlap`. Threads call this at once on separate lanes."""

    def pay(self, graph: Graph, episodes: Episodes, lanes: np.ndarray, rewards: np.ndarray) -> None:
        """Enter the regions just grown, reading their nodes alone, and fill `rewards` in `lanes`."""
        _enter_regions(graph, self.truth, episodes, lanes, self.ledger)
        self.measure(episodes, lanes)
        timing = (self.penalty_timing != "reached", self.penalty_timing != "final")
        _settle(self.truth, episodes, lanes, self.ledger, self.penalty, timing, rewards)


@kernel
def _enter_regions(graph: Graph, truth: Truth, episodes: Episodes, lanes: np.ndarray, ledger: Ledger) -> None:
    segments, points = truth.share_segment, truth.share_points
    for lane in lanes:
        if episodes.region_size[lane]:
            share_start = truth.share_start[graph.node_start[episodes.scene[lane]] :]
            histogram = ledger.overlap[lane, episodes.regions[lane] - 1]
            histogram[:] = 0
            for slot in range(episodes.region_size[lane]):
                node = np.uint32(episodes.region[lane, slot])
                for share in range(np.uint64(share_start[node]), np.uint64(share_start[node + 1])):
                    histogram[np.uint32(segments[share])] += points[share]


@kernel
def _settle(
    truth: Truth,
    episodes: Episodes,
    lanes: np.ndarray,
    ledger: Ledger,
    penalty: float,
    timing: tuple[bool, bool],
    rewards: np.ndarray,
) -> None:
    at_end, once_reached = timing
    for lane in lanes:
        scene = episodes.scene[lane]
        surplus = episodes.regions[lane] - (truth.segment_start[scene + 1] - truth.segment_start[scene])
        charged = (at_end and episodes.done[lane]) or (once_reached and surplus >= 0)
        score = ledger.accuracy[lane] - charged * penalty * abs(surplus)
        rewards[lane], ledger.score[lane] = score - ledger.score[lane], score
