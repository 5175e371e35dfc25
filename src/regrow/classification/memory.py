"""The classes that a classifier has found for itself (section 3.2.3), each held as the objects that it has met."""

from collections.abc import Sequence

import numpy as np

from regrow.classification.channel import Channel, Gallery
from regrow.errors import RegrowError

MAX_OBJECTS = 10_000


class Memory:
    """Object m is of the class `labels[m]` and came from `sources[m]`.

    `vectors[d]` (M, F) holds what descriptor d made of each: NaN if the descriptor was added later.
    """

    def __init__(self, labels: list[str], sources: list[str], vectors: list[np.ndarray]) -> None:
        if any(len(column) != len(labels) for column in (sources, *vectors)):
            raise ValueError("a memory's columns differ in length")
        self.labels, self.sources, self.vectors = labels, sources, vectors

    def widened(self, channels: Sequence[Channel]) -> "Memory":
        """A copy with room for the descriptors that have been added."""
        added = [np.full((len(self.labels), new.encode.size), np.nan, np.float32) for new in channels]
        return Memory(list(self.labels), list(self.sources), self.vectors + added[len(self.vectors) :])

    def distances(self, index: int, channel: Channel, vector: np.ndarray) -> np.ndarray:
        """(M,) in kernel widths, by the descriptor with that index."""
        return Gallery(self.vectors[index], channel.encode.poses).distances(vector[None])[0] / channel.width

    def add(self, label: str, source: str, vectors: Sequence[np.ndarray]) -> None:
        """Keep an object, unless it is here already."""
        same = [np.isclose(old, new, atol=1e-5) | np.isnan(old) for old, new in zip(self.vectors, vectors, strict=True)]
        if np.hstack(same).all(axis=1).any():
            return
        if len(self.labels) >= MAX_OBJECTS:
            raise RegrowError(f"the model has learned {MAX_OBJECTS:,} objects, its limit: drop classes or train anew")
        self.labels.append(label)
        self.sources.append(source)
        self.vectors = [np.vstack([old, new], dtype=np.float32) for old, new in zip(self.vectors, vectors, strict=True)]

    def relabel(self, old: str, new: str) -> None:
        self.labels = [new if label == old else label for label in self.labels]

    def drop(self, name: str) -> None:
        kept = [row for row, label in enumerate(self.labels) if label != name]
        self.labels, self.sources = [self.labels[row] for row in kept], [self.sources[row] for row in kept]
        self.vectors = [column[kept] for column in self.vectors]
