"""What descriptors cost. Agents learn from this model and not from the clock, so that a seed repeats."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from regrow.classification.descriptors.base import LocalDescriptor
from regrow.classification.descriptors.posed import fitted_box, has_box
from regrow.classification.objects import probe_shape, unused
from regrow.classification.shape import Shape
from regrow.classification.svm.descriptor_model import DescriptorModel
from regrow.classification.svm.fusion import members

STAGES = ("resolution", "normals", "keypoints", "box")  # work that descriptors share: the first to need it pays
TIMED_OBJECTS = 24


@dataclass(frozen=True, eq=False)
class Costs:
    """The parts of the work are the shared stages, then the descriptors."""

    rates: np.ndarray  # (P, 2) milliseconds: for an object, and for each thousand of its points
    needs: np.ndarray  # (D, P) bool: the parts that each descriptor takes

    def modelled(self, points: np.ndarray) -> np.ndarray:
        """(B, P) seconds of each part, for objects with so many points."""
        return (self.rates[:, 0] + self.rates[:, 1] * points[:, None] / 1000) / 1000

    def parts(self, sets: np.ndarray) -> np.ndarray:
        """(B, P) bool: the parts that sets of descriptors take."""
        return members(sets, len(self.needs)).astype(np.float32) @ self.needs.astype(np.float32) > 0

    def total(self, sets: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """(B,) what the sets take, given the (B, P) seconds of the parts."""
        return (self.parts(sets) * seconds).sum(axis=1)

    def further(self, sets: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """(B, D) what each descriptor would add to that."""
        return (~self.parts(sets) * seconds) @ self.needs.T.astype(np.float64)


def find_needs(models: Sequence[DescriptorModel]) -> np.ndarray:
    """`Costs.needs`, from what each descriptor leaves cached in a shape."""
    stages = []
    for model in models:
        if model.descriptor.applies(shape := probe_shape()):
            model.descriptor(shape)
        local = isinstance(model.descriptor, LocalDescriptor)
        stages.append(["resolution" in vars(shape), "normals" in vars(shape), local, has_box(shape, "upright")])
    return np.hstack([stages, np.eye(len(models), dtype=bool)])


def time_parts(models: Sequence[DescriptorModel], class_starts: np.ndarray, shape: Shape) -> tuple[np.ndarray, list]:
    """Do all the work on an unused shape. Return the (P,) seconds of CPU time, and each descriptor's comparison."""
    local = [model.descriptor for model in models if isinstance(model.descriptor, LocalDescriptor)]

    def run(model: DescriptorModel) -> tuple[np.ndarray, np.ndarray]:
        if not model.descriptor.applies(shape):
            return np.zeros(len(class_starts)), np.zeros(len(class_starts))
        return model.compare(model.encode(shape), class_starts)

    parts: list[Callable[[], object]] = [
        lambda: shape.resolution,
        lambda: shape.normals,
        lambda: [shape.neighbourhoods(first.keypoints, first.radius) for first in local[:1]],
        lambda: fitted_box(shape, "upright"),
        *(partial(run, model) for model in models),
    ]
    results, times = [], [time.thread_time()]
    for part in parts:
        results.append(part())
        times.append(time.thread_time())
    return np.diff(times), results[len(STAGES) :]


def measure_rates(models: Sequence[DescriptorModel], class_starts: np.ndarray, shapes: Sequence[Shape]) -> np.ndarray:
    """Fit `Costs.rates` to this machine's times on some of the shapes, whole and thinned."""
    from scipy.optimize import nnls

    time_parts(models, class_starts, probe_shape())  # loads the compiled kernels
    trials = [
        unused(shape, thinning) for shape in shapes[:: max(len(shapes) // TIMED_OBJECTS, 1)] for thinning in (1, 4)
    ]
    seconds = np.array([time_parts(models, class_starts, shape)[0] for shape in trials])
    sizes = np.array([(1, len(shape) / 1000) for shape in trials])
    return np.array([nnls(sizes, 1000 * part)[0] for part in seconds.T]).round(3)
