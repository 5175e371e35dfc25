"""The known objects: how training objects looked to SVMs that had not seen them.

Agents train on them, and they are the measure of how strange another object is.
"""

from dataclasses import dataclass, field

import numpy as np

from regrow.classification.svm.fusion import rows_for, weigh

MARGIN_WEIGHT = 2.0  # of the SVM output against the logarithm of the distance


def strangeness(shares: np.ndarray, margins: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """(...,) how badly objects fit their likeliest class, from (D,) shares and (..., D, C) comparisons."""
    margin, distance = weigh(shares, margins), weigh(shares, distances)
    nearest = np.take_along_axis(distance, margin.argmax(axis=-1)[..., None], axis=-1)[..., 0]
    return np.log(nearest + 1e-3) - MARGIN_WEIGHT * margin.max(axis=-1)


@dataclass(frozen=True, eq=False)
class Known:
    labels: np.ndarray  # (N,) int
    properties: np.ndarray  # (N, PROPERTIES)
    points: np.ndarray  # (N,) int: of each shape
    margins: np.ndarray  # (N, D, C) SVM outputs
    distances: np.ndarray  # (N, D, C) to the nearest exemplar of each class
    missing: np.ndarray  # (N,) int64: the set of descriptors that do not apply to each
    _scales: dict[bytes, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False)

    def kinds(self, properties: np.ndarray, bins: int) -> np.ndarray:
        """(B,) one number for the bins of (B, PROPERTIES) values. Each bin holds equally many known objects."""
        edges = np.sort(self.properties, axis=0)[(np.arange(1, bins) * len(self.labels) - 1) // bins]
        return (properties[:, None] > edges).sum(axis=1) @ bins ** np.arange(properties.shape[1], dtype=np.int64)

    def rows_for(self, used: int) -> np.ndarray:
        return rows_for(used, self.missing, self.margins.shape[1])

    def novelty(self, shares: np.ndarray, margins: np.ndarray, distances: np.ndarray) -> float:
        """The share of known objects that the same descriptors find less strange than this one."""
        ranked = self._scale(shares)[0]
        return float(np.searchsorted(ranked, strangeness(shares, margins, distances)) / len(ranked))

    def reach(self, shares: np.ndarray, share: float) -> float:
        """The distance within which that share of known objects has another of its class."""
        ranked = self._scale(shares)[1]
        return float(ranked[int(share * (len(ranked) - 1))])

    def _scale(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if (key := shares.tobytes()) not in self._scales:
            used = np.flatnonzero(shares)
            rows = self.rows_for(int((1 << used).sum()))
            margins, distances = (
                values[np.ix_(rows, used)].astype(np.float32) for values in (self.margins, self.distances)
            )
            own = weigh(shares[used], distances)[np.arange(len(rows)), self.labels[rows]]
            self._scales[key] = np.sort(strangeness(shares[used], margins, distances)), np.sort(own)
        return self._scales[key]
