"""What every descriptor is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from regrow.classification.descriptors.keypoints import KEYPOINT_KINDS
from regrow.classification.descriptors.neighbourhoods import Neighbourhoods
from regrow.classification.phrases import Phrases
from regrow.classification.shape import Shape, require_multiple
from regrow.errors import require_choice


class Descriptor(ABC):
    """Built by `regrow.parts.build` from a plain spec. A global descriptor subclasses this directly."""

    size: int  # D
    needs = ""  # what it takes beyond the object's points, if `applies` can be false
    optional: tuple[
        slice, ...
    ] = ()  # parts of the vector that are 0 for some scans, and that a network must do without

    def applies(self, shape: Shape) -> bool:
        return True

    def untrained(self, classes: Sequence[str], phrases: Phrases | None) -> np.ndarray | None:
        """The (D, C) map to logits that a network starts from, if the vector tells of classes by itself."""
        return None

    @abstractmethod
    def __call__(self, shape: Shape) -> np.ndarray:
        """Return finite float32 values: (D,) for the whole object, or (K, D) from a `LocalDescriptor`."""


class LocalDescriptor(Descriptor):
    """One row for each keypoint, of which there may be none. A keypoint with too few neighbours gets zeros."""

    def __init__(self, radius: float = 15.0, keypoints: str = "iss") -> None:
        require_choice("keypoints", keypoints, KEYPOINT_KINDS)
        self.radius = require_multiple("radius", radius)
        self.keypoints = keypoints

    def __call__(self, shape: Shape) -> np.ndarray:
        around = shape.neighbourhoods(self.keypoints, self.radius)
        rows = np.zeros((len(around.centres), self.size), np.float32)
        if len(rows):
            self.describe(shape, around, rows)
        return rows

    @abstractmethod
    def describe(self, shape: Shape, around: Neighbourhoods, rows: np.ndarray) -> None:
        """Fill in the (K, D) `rows`, which start as zeros."""
