"""One descriptor's network: a linear map to the classes, beside one hidden layer."""

from dataclasses import dataclass

import numpy as np

from regrow.classification.svm.descriptor_model import DescriptorModel

LOGITS = 4.0  # to one unit of output, which makes that about as large as an SVM's


@dataclass(frozen=True, eq=False)
class NetworkModel(DescriptorModel):
    """`coefficients` (H, C) follow the hidden layer. `exemplars` has equally many of each class, which may be none."""

    linear: np.ndarray  # (F, C)
    hidden: np.ndarray  # (F, H)
    offsets: np.ndarray  # (H,)

    def outputs(self, vectors: np.ndarray) -> np.ndarray:
        """(..., C) from (..., F)."""
        hidden = np.maximum(vectors @ self.hidden + self.offsets, 0)
        return (vectors @ self.linear + hidden @ self.coefficients + self.intercepts) / LOGITS

    def compare(self, vector: np.ndarray, class_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.outputs(vector), self.nearest(vector[None])[0]

    def nearest(self, vectors: np.ndarray) -> np.ndarray:
        """(B, C) distances to each class's exemplars, and 0 without any."""
        if not len(self.exemplars):
            return np.zeros((len(vectors), len(self.intercepts)), np.float32)
        return self.gallery.distances(vectors).reshape(len(vectors), len(self.intercepts), -1).min(axis=2) / self.width
