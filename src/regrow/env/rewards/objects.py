"""A reward that counts objects, where the paper's count points."""

import numpy as np

from regrow.env.episodes import Episodes
from regrow.env.rewards.base import Ledger, PenaltyTiming
from regrow.env.rewards.matching import WallSplitReward
from regrow.errors import RegrowError, require_between
from regrow.parallel import kernel
from regrow.preprocessing.truth import Truth


class ObjectReward(WallSplitReward):
    """Each region with labels pays `region_cost`, and earns its IoU with a true segment if that is over a half.

    The sum is scaled so that a perfect result is 1. With a cost near half the panoptic quality, this is that measure's
    first-order change. `point_weight` of the reward is Equation 3, so that a large part is still better than nothing.
    A region also pays `spoil_cost` times the share that it takes of each other true segment. That loss would otherwise
    come many steps later, beyond a short horizon.
    """

    def __init__(
        self,
        region_cost: float = 0.35,
        point_weight: float = 0.3,
        penalty: float = 0.0,
        penalty_timing: PenaltyTiming = "both",
        spoil_cost: float = 0.0,
    ) -> None:
        super().__init__(0.5, penalty, penalty_timing)
        if not (0 <= region_cost < 1 and 0 <= point_weight <= 1):
            raise RegrowError(f"region_cost and point_weight must be from 0 to 1, not {region_cost}, {point_weight}")
        require_between("spoil_cost", spoil_cost, 0.0, 10.0)
        self.region_cost, self.point_weight, self.spoil_cost = map(float, (region_cost, point_weight, spoil_cost))

    def measure(self, episodes: Episodes, env_ids: np.ndarray) -> None:
        super().measure(episodes, env_ids)
        _blend_objects(self.truth, episodes, env_ids, self.ledger, self.region_cost, self.spoil_cost, self.point_weight)


@kernel
def _blend_objects(
    truth: Truth,
    episodes: Episodes,
    env_ids: np.ndarray,
    ledger: Ledger,
    cost: float,
    spoil: float,
    point_weight: float,
) -> None:
    for env_id in env_ids:
        scene, total = episodes.scene[env_id], 0.0
        sizes = truth.sizes[truth.segment_start[scene] : truth.segment_start[scene + 1]]
        for overlap in ledger.overlap[env_id, : episodes.regions[env_id]]:
            segment = overlap.argmax()
            iou = overlap[segment] / (overlap.sum() + sizes[segment] - overlap[segment])
            total += iou * (iou > 0.5) - cost * (overlap[segment] > 0)
            for other in range(len(sizes)):
                total -= spoil * (other != segment) * overlap[other] / max(sizes[other], 1)
        objects = total / (len(sizes) * (1 - cost))
        ledger.accuracy[env_id] = point_weight * ledger.accuracy[env_id] + (1 - point_weight) * objects
