"""The descriptors of one object, each run when the agent asks for it."""

import time

import numpy as np

from regrow.classification.agent.episodes import Objects, Rules
from regrow.classification.model import ClassifierModel
from regrow.classification.objects import global_properties, probe_shape
from regrow.classification.shape import Shape
from regrow.errors import RegrowError


class LazyDescriptors(Objects):
    """`ready` holds the parts of the model that have run in this process. The others are tried out off the clock:
    loading or compiling a kernel is not the object's time, and must not change its class.

    Time passes by the real clock if `clocked`, and else as the cost model says, whatever the machine's load.
    """

    def __init__(
        self, model: ClassifierModel, rules: Rules, shape: Shape, ready: set[int | str], clocked: bool
    ) -> None:
        self.model, self.shape, self.ready, self.clocked = model, shape, ready, clocked
        self.seconds = model.costs.modelled(np.array([len(shape)]))
        self.vectors: dict[int, np.ndarray] = {}  # by descriptor, in the order of use
        self.distances = np.zeros((len(model.descriptor_models), len(model.trained)), np.float32)
        self.kinds, self.missing = np.zeros(1, np.int64), np.array([model.missing(shape)])
        if self.missing[0] == len(model.weights) - 1:
            raise RegrowError(
                f"this classifier cannot do without the object's {model.descriptor_models[0].descriptor.needs}"
            )
        if rules.property_bins > 1 and "properties" not in ready:
            global_properties(probe_shape())
            ready.add("properties")
        self.started = time.perf_counter()
        if rules.property_bins > 1:
            self.kinds = model.known.kinds(global_properties(shape)[None], rules.property_bins)

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    def apply(self, rows: np.ndarray, descriptors: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        index, starts = int(descriptors[0]), self.model.class_starts
        fitted = self.model.descriptor_models[index]
        if self.clocked and index not in self.ready:
            before = time.perf_counter()
            fitted.compare(fitted.encode(probe_shape()), starts)
            self.ready.add(index)
            self.started += time.perf_counter() - before
        self.vectors[index] = fitted.encode(self.shape)
        margins, self.distances[index] = fitted.compare(self.vectors[index], starts)
        return margins[None], np.array([self.elapsed]) if self.clocked else self.model.costs.total(used, self.seconds)
