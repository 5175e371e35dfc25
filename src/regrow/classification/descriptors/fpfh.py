"""The fast point feature histogram (Rusu et al. 2009)."""

import numpy as np

from regrow.classification.descriptors.base import LocalDescriptor
from regrow.classification.descriptors.frames import scratch
from regrow.classification.descriptors.pairs import bin_edges, bin_pairs, load_point
from regrow.classification.neighbourhoods import Neighbourhoods, find_neighbourhoods
from regrow.classification.shape import Shape
from regrow.parallel import kernel

BINS = 11
EDGES = bin_edges(BINS)


@kernel
def _simple_histograms(
    xyz: np.ndarray, normals: np.ndarray, around: Neighbourhoods, points: np.ndarray, bins: np.ndarray, out: np.ndarray
) -> None:
    for index in range(len(around.centres)):
        first = around.starts[index] + 1
        count = around.starts[index + 1] - first
        centre = around.centres[index]
        for slot in range(count):
            load_point(xyz, normals, around.rows[np.uint64(first + slot)], points, slot)
        load_point(xyz, normals, centre, points, count)
        bin_pairs(points, count, EDGES, bins)
        for slot in range(count):
            for angle in range(3):
                out[centre, angle * BINS + bins[angle, slot]] += 1


@kernel
def _blend(xyz: np.ndarray, around: Neighbourhoods, simple: np.ndarray, rows: np.ndarray) -> None:
    for index in range(len(rows)):
        centre, total = around.centres[index], 0.0
        for slot in range(around.starts[index] + 1, around.starts[index + 1]):
            row = around.rows[slot]
            x, y, z = xyz[row, 0] - xyz[centre, 0], xyz[row, 1] - xyz[centre, 1], xyz[row, 2] - xyz[centre, 2]
            weight = np.float32(1 / max((x * x + y * y + z * z) / around.radius**2, 1e-20))
            total += weight
            for column in range(rows.shape[1]):
                rows[index, column] += weight * simple[row, column]
        for column in range(rows.shape[1]):
            rows[index, column] *= 100 / total if total else 0.0


class FPFH(LocalDescriptor):
    """11 bins for each of the three angles, each block summing to 100.

    A point's simple histogram covers its pairs with its own neighbours. A keypoint's row is the mean of its
    neighbours' simple histograms, weighted by 1 / distance². As in PCL, its own is left out.
    """

    size = 3 * BINS

    def describe(self, shape: Shape, around: Neighbourhoods, rows: np.ndarray) -> None:
        needed = np.zeros(len(shape), bool)
        needed[around.rows] = True
        wider = find_neighbourhoods(shape.xyz, np.flatnonzero(needed), around.radius)
        counts = np.zeros((len(shape), self.size), np.int32)
        _simple_histograms(shape.xyz, shape.normals, wider, scratch(wider, 6), scratch(wider, 3, np.uint32), counts)
        _blend(
            shape.xyz, around, (counts / counts[:, :BINS].sum(axis=1, keepdims=True).clip(1)).astype(np.float32), rows
        )
