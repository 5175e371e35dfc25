"""When an object of a scan gets a name, and when it stays an `object`."""

from dataclasses import dataclass

import numpy as np

from regrow.errors import require_between, require_choice


@dataclass(frozen=True)
class NamingRule:
    """The group `naming` of conf/classifier/train.yaml explains these."""

    sure: float = 0.4
    odds: float = 3.0
    structure: float = 1.0
    rewarded: bool = False

    def __post_init__(self) -> None:
        require_between("naming.sure", self.sure, 0.0, 1.0)
        require_between("naming.odds", self.odds, 0.0, 1000.0)
        require_between("naming.structure", self.structure, 0.0, 1.0)
        require_choice("naming.rewarded", self.rewarded, (True, False))

    def worth(self, probabilities: np.ndarray, other: int | None) -> np.ndarray:
        """(..., C) by how much each class clears the bar for a name. The class `other`, which is no name, has 0."""
        if other is None:
            return probabilities - self.sure
        worth = probabilities - np.maximum(self.sure, self.odds * probabilities[..., other, None])
        worth[..., other] = 0
        return worth
