"""Which point holds each channel's maximum after a shared MLP, found on the CPU.

Half or more of a ReLU's outputs are zero. The kernel skips their products, which a matrix library cannot.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from regrow.networks.simd import LANES, full_like, load, lowest_bit, multiply_add, nonzero_bits, store, where_greater
from regrow.parallel import kernel, spread

SAMPLES_PER_THREAD = 16  # fewer are done before another thread has a core


@kernel
def _layer(inputs: np.ndarray, weight: np.ndarray, bias: np.ndarray, floor: float, outputs: np.ndarray) -> None:
    """max(inputs × weight + bias, floor), in blocks: (I, N, LANES) × (O, I, LANES, LANES) gives (O, N, LANES)."""
    count = inputs.shape[1]
    for output in range(weight.shape[0]):
        start = load(bias, output)
        lowest = full_like(start, floor)
        for point in range(count):
            total = start
            for block in range(weight.shape[1]):
                first_row = (output * weight.shape[1] + block) * LANES
                bits = nonzero_bits(load(inputs, block * count + point))
                while bits:
                    lane = lowest_bit(bits)
                    bits &= bits - 1
                    factor = full_like(total, inputs[block, point, lane])
                    total = multiply_add(factor, load(weight, first_row + lane), total)
            store(outputs, output * count + point, where_greater(lowest, total, lowest, total))


@kernel
def _search(
    points: np.ndarray, weights: tuple, biases: tuple, scratch: np.ndarray, winners: np.ndarray, start: int, stop: int
) -> None:
    """The three planes of `scratch` hold the outputs of alternate layers, and the points padded with zeros."""
    _, count, width = points.shape
    padded = scratch[2]
    for sample in range(start, stop):
        for point in range(count):
            for column in range(width):
                padded[column // LANES, point, column % LANES] = points[sample, point, column]
        features = padded
        for depth, (weight, bias) in enumerate(zip(weights, biases)):  # noqa: B905  numba's zip has no strict
            floor = 0.0 if depth + 1 < len(weights) else -np.inf
            _layer(features, weight[sample % len(weight)], bias[sample % len(bias)], floor, scratch[depth % 2])
            features = scratch[depth % 2]
        for block in range(winners.shape[1]):
            best = load(features, block * count)
            winner = full_like(best, 0)
            for point in range(1, count):
                values = load(features, block * count + point)
                winner = where_greater(values, best, full_like(best, point), winner)
                best = where_greater(values, best, values, best)
            store(winners[sample], block, winner)


def _in_blocks(values: Tensor, axes: int, dtype: torch.dtype) -> Tensor:
    """Pad the last `axes` axes with zeros to whole blocks, and put one axis for the samples before them."""
    sizes = values.shape[-axes:]
    padding = [pad for size in reversed(sizes) for pad in (0, -size % LANES)]
    blocks = [length for size in sizes for length in (-(-size // LANES), LANES)]
    return functional.pad(values.detach().to(dtype), padding).reshape(-1, *blocks).contiguous()


def find_winners(points: Tensor, layers: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
    """The arg-max (B, C) over `points` (B, N, inputs) of the `layers`, with a ReLU after all but the last.

    Each layer is a weight (inputs, outputs) and a bias (outputs,), with or without a first axis for the samples.
    """
    batch, count, width = points.shape
    array = points.detach().contiguous().numpy()
    weights = tuple(
        _in_blocks(weight, 2, points.dtype).permute(0, 3, 1, 2, 4).contiguous().numpy() for weight, _ in layers
    )
    biases = tuple(_in_blocks(bias, 1, points.dtype).numpy() for _, bias in layers)
    blocks = max(-(-width // LANES), *(max(weight.shape[1:3]) for weight in weights))
    winners = points.new_empty(batch, weights[-1].shape[1], LANES)

    def search(start: int, stop: int) -> None:
        scratch = points.new_zeros(3, blocks, count, LANES)  # torch aligns it to a cache line
        _search(array, weights, biases, scratch.numpy(), winners.numpy(), start, stop)

    spread(search, batch, SAMPLES_PER_THREAD)
    return winners.flatten(1)[:, : layers[-1][0].shape[-1]].long()
