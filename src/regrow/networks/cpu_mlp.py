"""A shared per-point MLP on the CPU, with its activations kept in the cache.

Half or more of a ReLU's outputs are zero. The kernel skips their products, which a matrix library cannot.
"""

import math
import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from regrow.networks.simd import (
    LANES,
    full_like,
    lane_sum,
    load,
    lowest_bit,
    multiply_add,
    nonzero_bits,
    store,
    where_greater,
)
from regrow.parallel import kernel, spread

SAMPLES_PER_THREAD = 4  # fewer are done before another thread has woken
TILE = 64  # points whose activations are held at a time


@kernel
def _layer(inputs: np.ndarray, weight: np.ndarray, bias: np.ndarray, floor: float, outputs: np.ndarray) -> None:
    """max(inputs × weight + bias, floor), in blocks: (I, N, LANES) × (O, inputs, LANES) gives (O, N, LANES)."""
    count = inputs.shape[1]
    for output in range(weight.shape[0]):
        start = load(bias, output)
        lowest, zero, one = full_like(start, floor), full_like(start, 0), full_like(start, 1)
        for point in range(count):
            total, other = start, zero
            for block in range(-(-weight.shape[1] // LANES)):
                first_row = output * weight.shape[1] + block * LANES
                bits = nonzero_bits(load(inputs, block * count + point))
                while bits:
                    lane = lowest_bit(bits)
                    bits &= bits - 1
                    factor = full_like(total, inputs[block, point, lane])
                    # Two sums take turns, so that a product need not wait for the one before it.
                    total, other = other, multiply_add(factor, load(weight, first_row + np.int64(lane)), total)
            total = multiply_add(one, other, total)
            store(outputs, output * count + point, where_greater(lowest, total, lowest, total))


@kernel
def _search(
    points: np.ndarray, weights: tuple, biases: tuple, scratch: np.ndarray, winners: np.ndarray, start: int, stop: int
) -> None:
    """The three planes of `scratch` hold the outputs of alternate layers, and the points padded with zeros."""
    count = points.shape[1]
    padded = scratch[2]
    for sample in range(start, stop):
        _pad(points[sample], 0, padded)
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


@kernel
def _pad(values: np.ndarray, first: int, padded: np.ndarray) -> None:
    """Copy the rows of (N, C) `values` from `first` on into blocks, with zero rows past the end."""
    for row in range(padded.shape[1]):
        for column in range(values.shape[1]):
            padded[column // LANES, row, column % LANES] = (
                values[first + row, column] if first + row < len(values) else 0
            )


@kernel
def _run_tile(points: np.ndarray, sample: int, first: int, weights: tuple, biases: tuple, planes: np.ndarray) -> None:
    """Plane 0 gets a tile of the points, and plane d + 1 the output of layer d."""
    _pad(points[sample], first, planes[0])
    for depth in range(len(weights)):
        weight, bias = weights[depth], biases[depth]
        _layer(planes[depth], weight[sample % len(weight)], bias[sample % len(bias)], 0.0, planes[depth + 1])


@kernel
def _forward(
    points: np.ndarray, layers: tuple, readout: np.ndarray, planes: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    weights, biases = layers
    count, features = points.shape[1], planes[len(weights)]
    for sample in range(start, stop):
        for first in range(0, count, TILE):
            _run_tile(points, sample, first, weights, biases, planes)
            for row in range(min(TILE, count - first)):
                total = full_like(load(readout, 0), 0)
                for block in range(readout.shape[1]):
                    factors = load(readout, block * readout.shape[2] + (first + row) % readout.shape[2])
                    total = multiply_add(factors, load(features, block * TILE + row), total)
                out[sample, first + row] = lane_sum(total)


@kernel
def _enter_readout(
    out_grads: np.ndarray,
    first: int,
    features: np.ndarray,
    readout: np.ndarray,
    readout_grad: np.ndarray,
    grads: np.ndarray,
) -> None:
    """Turn the gradients of a tile's outputs into those of its features, and add their share to the readout's."""
    zero = full_like(load(readout, 0), 0)
    for block in range(readout.shape[1]):
        for row in range(TILE):
            grad = full_like(zero, out_grads[first + row]) if first + row < len(out_grads) else zero
            own = block * readout.shape[2] + (first + row) % readout.shape[2]
            store(grads, block * TILE + row, multiply_add(grad, load(readout, own), zero))
            store(readout_grad, own, multiply_add(grad, load(features, block * TILE + row), load(readout_grad, own)))


@kernel
def _accumulate(
    inputs: np.ndarray, outputs: np.ndarray, grads: np.ndarray, weight_grad: np.ndarray, bias_grad: np.ndarray
) -> None:
    """Take `grads` back through the ReLU, in place, and add the tile's share to one layer's gradients."""
    for output in range(weight_grad.shape[0]):
        total = load(bias_grad, output)
        zero, one = full_like(total, 0), full_like(total, 1)
        for point in range(TILE):
            grad = where_greater(load(outputs, output * TILE + point), zero, load(grads, output * TILE + point), zero)
            store(grads, output * TILE + point, grad)
            total = multiply_add(one, grad, total)
            for block in range(-(-weight_grad.shape[1] // LANES)):
                bits = nonzero_bits(load(inputs, block * TILE + point))
                while bits:
                    lane = lowest_bit(bits)
                    bits &= bits - 1
                    row = output * weight_grad.shape[1] + block * LANES + np.int64(lane)
                    factor = full_like(grad, inputs[block, point, lane])
                    store(weight_grad, row, multiply_add(factor, grad, load(weight_grad, row)))
        store(bias_grad, output, total)


@kernel
def _backward(
    points: np.ndarray, layers: tuple, output_grads: np.ndarray, planes: np.ndarray, out: tuple, start: int, stop: int
) -> None:
    """The last two planes hold the gradients of alternate layers' outputs, and the one before them those coming in."""
    weights, biases, transposed, readout = layers
    weight_grads, bias_grads, readout_grad = out
    no_bias = np.zeros((planes.shape[1], LANES), planes.dtype)
    for sample in range(start, stop):
        for first in range(0, points.shape[1], TILE):
            _run_tile(points, sample, first, weights, biases, planes)
            grads = planes[-3]
            _enter_readout(output_grads[sample], first, planes[len(weights)], readout, readout_grad, grads)
            for depth in range(len(weights) - 1, -1, -1):
                weight_grad, bias_grad = weight_grads[depth], bias_grads[depth]
                own = weight_grad[sample % len(weight_grad)], bias_grad[sample % len(bias_grad)]
                _accumulate(planes[depth], planes[depth + 1], grads, *own)
                if depth:
                    weight, below = transposed[depth - 1], planes[-1 - depth % 2]
                    _layer(grads, weight[sample % len(weight)], no_bias, -np.inf, below)
                    grads = below


def _in_blocks(values: Tensor, dtype: torch.dtype) -> np.ndarray:
    """(rows, outputs), with or without a first axis for the samples, as (samples or 1, blocks, rows, LANES)."""
    rows, outputs = values.shape[-2:]
    padded = functional.pad(values.detach().to(dtype), (0, -outputs % LANES))
    return padded.reshape(-1, rows, -(-outputs // LANES), LANES).transpose(1, 2).contiguous().numpy()


def _arrays(points: Tensor, parts: Sequence[Tensor]) -> tuple[np.ndarray, tuple, tuple, int]:
    """The points, and weights and biases that alternate in `parts`, for the kernels. Then the most blocks of any."""
    arrays = tuple(_in_blocks(torch.atleast_2d(part), points.dtype) for part in parts)
    blocks = -(-max(points.shape[2], *(part.shape[-1] for part in parts)) // LANES)
    return points.detach().contiguous().numpy(), arrays[::2], arrays[1::2], blocks


def find_winners(points: Tensor, layers: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
    """The arg-max (B, C) over `points` (B, N, inputs) of the `layers`, with a ReLU after all but the last.

    Each layer is a weight (inputs, outputs) and a bias (outputs,), with or without a first axis for the samples.
    """
    array, weights, biases, blocks = _arrays(points, [part for layer in layers for part in layer])
    winners = points.new_empty(len(points), weights[-1].shape[1], LANES)

    def search(start: int, stop: int) -> None:
        scratch = _scratch(array, 3, blocks, array.shape[1])
        _search(array, weights, biases, scratch, winners.numpy(), start, stop)

    spread(search, len(points), SAMPLES_PER_THREAD)
    return winners.flatten(1)[:, : layers[-1][0].shape[-1]].long()


def _scratch(like: np.ndarray, *shape: int) -> np.ndarray:
    """Zero blocks that start on a cache line."""
    size = math.prod(shape) * LANES
    memory = np.zeros(size + LANES, like.dtype)
    return memory[-memory.ctypes.data % 64 // like.itemsize :][:size].reshape(*shape, LANES)


class TiledReadout(torch.autograd.Function):
    """`apply(points, readout, weight, bias, weight, ...)` is `(mlp(points, layers) * readout).sum(-1)`.

    `readout` is (N, C) or (1, C), and the points get no gradient. The backward pass computes the activations
    again, which is quicker than fetching them from memory.
    """

    @staticmethod
    def forward(ctx: Any, points: Tensor, readout: Tensor, *parts: Tensor) -> Tensor:
        ctx.save_for_backward(points, readout, *parts)
        ctx.arrays = array, weights, biases, blocks = _arrays(points, parts)
        ctx.readout, outputs = _in_blocks(readout, points.dtype), points.new_empty(points.shape[:2])

        def run(start: int, stop: int) -> None:
            planes = _scratch(array, len(weights) + 1, blocks, TILE)
            _forward(array, (weights, biases), ctx.readout, planes, outputs.numpy(), start, stop)

        spread(run, len(points), SAMPLES_PER_THREAD)
        return outputs

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (points, *parts), (array, weights, biases, blocks) = ctx.saved_tensors, ctx.arrays
        transposed = tuple(_in_blocks(weight.mT, points.dtype) for weight in parts[3::2]) or weights
        layers, output_grads = (weights, biases, transposed, ctx.readout), grad.to(points.dtype).contiguous().numpy()
        blocked, shares = [ctx.readout, *(part for layer in zip(weights, biases, strict=True) for part in layer)], {}

        def run(start: int, stop: int) -> None:
            shares[start] = own = tuple(_scratch(array, *part.shape[:-1]) for part in blocked)
            planes = _scratch(array, len(weights) + 4, blocks, TILE)
            _backward(array, layers, output_grads, planes, (own[1::2], own[2::2], own[0]), start, stop)

        spread(run, len(points), SAMPLES_PER_THREAD)
        totals = (reduce(operator.iadd, share) for share in zip(*(shares[key] for key in sorted(shares)), strict=True))
        grads = (torch.from_numpy(total).transpose(1, 2).flatten(2) for total in totals)
        return None, *(grad[..., : part.shape[-1]].reshape(part.shape) for grad, part in zip(grads, parts, strict=True))
