"""The classes that a classifier has found for itself (section 3.2.3), each held as the objects that it has met."""

from collections.abc import Callable, Sequence

import numpy as np

from regrow.classification.shape import Shape
from regrow.classification.svm.descriptor_model import DescriptorModel, Gallery
from regrow.errors import RegrowError

MAX_OBJECTS = 5000


class Memory:
    """Object m is of the class `labels[m]` and came from `sources[m]`.

    `vectors[d]` (M, F) holds what descriptor d made of each. The points are kept for descriptors that are added later.
    """

    def __init__(
        self, labels: list[str], sources: list[str], points: list[np.ndarray], vectors: list[np.ndarray]
    ) -> None:
        if {len(sources), len(points), *map(len, vectors)} != {len(labels)}:
            raise ValueError("a memory's columns differ in length")
        self.labels, self.sources, self.points, self.vectors = labels, sources, points, vectors

    def widened(self, models: Sequence[DescriptorModel], shape_of: Callable[[np.ndarray], Shape]) -> "Memory":
        """A copy in which the descriptors that have been added describe every object too."""
        shapes = [shape_of(xyz) for xyz in self.points]
        added = [
            np.array([model.encode(shape) for shape in shapes], np.float32).reshape(-1, model.encode.size)
            for model in models[len(self.vectors) :]
        ]
        return Memory(list(self.labels), list(self.sources), list(self.points), self.vectors + added)

    def distances(self, index: int, model: DescriptorModel, vector: np.ndarray) -> np.ndarray:
        """(M,) in kernel widths, by the descriptor with that index."""
        if not len(model.exemplars):  # it measures no distance to the trained classes either
            return np.zeros(len(self.labels))
        return Gallery(self.vectors[index], model.encode.poses).distances(vector[None])[0] / model.width

    def add(self, label: str, source: str, shape: Shape, models: Sequence[DescriptorModel]) -> None:
        """Keep an object, unless it is here already."""
        xyz = shape.xyz + shape.origin
        if any(np.array_equal(xyz, kept) for kept in self.points):
            return
        if len(self.labels) >= MAX_OBJECTS:
            raise RegrowError(f"the model has learned {MAX_OBJECTS:,} objects, its limit: drop classes or train anew")
        self.vectors = [
            np.vstack([old, model.encode(shape)], dtype=np.float32)
            for old, model in zip(self.vectors, models, strict=True)
        ]
        self.labels.append(label)
        self.sources.append(source)
        self.points.append(xyz)

    def relabel(self, old: str, new: str) -> None:
        self.labels = [new if label == old else label for label in self.labels]

    def drop(self, name: str) -> None:
        kept = [row for row, label in enumerate(self.labels) if label != name]
        self.labels, self.sources = [self.labels[row] for row in kept], [self.sources[row] for row in kept]
        self.points, self.vectors = [self.points[row] for row in kept], [column[kept] for column in self.vectors]
