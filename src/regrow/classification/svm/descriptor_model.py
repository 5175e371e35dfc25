"""The basic pipeline of section 3.1 for one descriptor: description, bag of words, and one SVM for each class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regrow.classification.descriptors.base import Descriptor, LocalDescriptor
from regrow.classification.descriptors.posed import PosedDescriptor
from regrow.classification.shape import Shape

LEVELS = 255  # the training objects' vectors are stored as bytes


def word_rows(rows: np.ndarray) -> np.ndarray:
    """Local descriptions (K, D) as they are clustered: square roots of unit length, without the empty ones."""
    totals = np.abs(rows).sum(axis=1, keepdims=True)
    kept = totals[:, 0] > 0
    return np.copysign(np.sqrt(np.abs(rows[kept]) / totals[kept]), rows[kept])


def squared_distances(first: np.ndarray, second: np.ndarray, second_squares: np.ndarray) -> np.ndarray:
    """(A, B) between the rows of (A, F) and (B, F), given the latter's (B,) squared lengths."""
    return np.maximum(np.square(first).sum(axis=1, keepdims=True) + second_squares - 2 * (second @ first.T).T, 0)


class Encoder:
    """From a shape to one vector: a global descriptor's own, or the square roots of a local one's word frequencies."""

    def __init__(self, descriptor: Descriptor, words: np.ndarray) -> None:
        self.descriptor, self.words = descriptor, words.astype(np.float32)
        self._squares = np.square(self.words).sum(axis=1)
        self.size = len(words) if isinstance(descriptor, LocalDescriptor) else descriptor.size
        self.poses = descriptor.poses if isinstance(descriptor, PosedDescriptor) else np.arange(self.size)[None]

    def __call__(self, shape: Shape) -> np.ndarray:
        if not self.descriptor.applies(shape):
            return np.zeros(self.size, np.float32)
        values = self.descriptor(shape)
        return self.count_words(word_rows(values)) if isinstance(self.descriptor, LocalDescriptor) else values

    def count_words(self, rows: np.ndarray) -> np.ndarray:
        nearest = squared_distances(rows, self.words, self._squares).argmin(axis=1)
        return np.sqrt(np.bincount(nearest, minlength=self.size) / max(len(rows), 1)).astype(np.float32)


class Gallery:
    """Vectors (E, F) that others are compared with, each in its closest pose."""

    def __init__(self, vectors: np.ndarray, poses: np.ndarray) -> None:
        self.vectors, self.poses, self._squares = vectors, poses, np.square(vectors).sum(axis=1)

    def distances(self, vectors: np.ndarray) -> np.ndarray:
        """(B, E) squared distances from (B, F) vectors."""
        posed = vectors[:, self.poses].reshape(-1, vectors.shape[1])
        distances = squared_distances(posed, self.vectors, self._squares)
        return distances.reshape(len(vectors), len(self.poses), len(self.vectors)).min(axis=1)


@dataclass(frozen=True, eq=False)
class DescriptorModel:
    """A descriptor with all that was learned for it. The SVMs share the kernel exp(-distance / `width`)."""

    descriptor: Descriptor
    words: np.ndarray  # (W, D) float16; none for a global descriptor
    exemplars: np.ndarray  # (E, F) uint8: the training objects, class by class
    levels: np.ndarray  # (2, F) float32: the value of byte 0, and the step to the next
    width: np.ndarray  # () float32
    coefficients: np.ndarray  # (E, C) float32: zero where an exemplar is no support vector
    intercepts: np.ndarray  # (C,) float32

    @cached_property
    def encode(self) -> Encoder:
        return Encoder(self.descriptor, self.words)

    @cached_property
    def gallery(self) -> Gallery:
        return Gallery(self.levels[0] + self.levels[1] * self.exemplars, self.encode.poses)

    def compare(self, vector: np.ndarray, class_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each class's (C,) SVM output, and the distance to its nearest exemplar in kernel widths."""
        distances = self.gallery.distances(vector[None])[0] / self.width
        return np.exp(-distances) @ self.coefficients + self.intercepts, np.minimum.reduceat(distances, class_starts)


def quantise(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a `DescriptorModel`'s `exemplars` and `levels` for (E, F) vectors."""
    low, step = vectors.min(axis=0), np.maximum(np.ptp(vectors, axis=0) / LEVELS, 1e-12)
    return np.rint((vectors - low) / step).astype(np.uint8), np.array([low, step], np.float32)
