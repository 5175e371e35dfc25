"""A shared per-point MLP on the CPU, and its maximum over the points, run tile by tile.

The backward passes compute the hidden activations again, which is quicker than fetching them from memory.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from regrow.networks.simd import LANES, full_like, load, store, where_greater
from regrow.networks.tiles import (
    TILE,
    Tile,
    add_outer,
    add_rows,
    aligned_zeros,
    apply_layer,
    find_nonzeros,
    new_tile,
    pass_back,
    product,
)
from regrow.parallel import kernel, spread

SAMPLES_PER_THREAD = 4  # fewer are done before another thread has woken

# Weights and biases alternate. Each is in blocks, with a first axis for the samples that is 1 long if they share it.
Parts = tuple[np.ndarray, ...]
TwoWayParts = tuple[Parts, Parts]  # the parts, and the transposes of all weights but the first


@kernel
def _own(part: np.ndarray, sample: int) -> np.ndarray:
    return part[sample % len(part)]


@kernel
def _new_tiles(points: np.ndarray, parts: Parts) -> list[Tile]:
    """Tile d is for the input of layer d, and the last for the output."""
    tiles = [new_tile(points.shape[2], points.dtype)]
    for index in range(0, len(parts), 2):
        tiles.append(new_tile(parts[index].shape[1] * LANES, points.dtype))
    return tiles


@kernel
def _new_sums(parts: Parts, transposed: Parts) -> list[np.ndarray]:
    """For the parts' gradients. The last weight's is summed transposed, which puts its sparser factor first."""
    sums = []
    for index in range(len(parts)):
        part = transposed[-1] if index == len(parts) - 2 else parts[index]
        sums.append(aligned_zeros(part.size, part.dtype).reshape(part.shape))
    return sums


@kernel
def _take(points: np.ndarray, tile: Tile, first: int) -> int:
    """Copy (N, inputs) points into a tile from its row `first` on, and count them."""
    rows = tile.values[first:]
    for index in range(points.size):
        rows.flat[index] = points.flat[index]
    return len(points)


@kernel
def _run_hidden(parts: Parts, sample: int, tiles: list[Tile], count: int) -> None:
    for depth in range(len(tiles) - 2):
        weight, bias = _own(parts[2 * depth], sample), _own(parts[2 * depth + 1], sample)
        apply_layer(tiles[depth], count, weight, bias, tiles[depth + 1])


@kernel
def _run_back(network: TwoWayParts, sample: int, tiles: list[Tile], grads: list[Tile], count: int, sums: list) -> None:
    """Add the share of the points in tiles[0] to `sums`. grads[-1] holds their gradients before the last ReLU."""
    parts, transposed = network
    _run_hidden(parts, sample, tiles, count)
    find_nonzeros(grads[-1], count)
    for depth in range(len(transposed), -1, -1):
        inputs, grad = tiles[depth], grads[depth + 1]
        left, right = (grad, inputs) if depth == len(transposed) else (inputs, grad)
        add_outer(left, right, count, _own(sums[2 * depth], sample))
        add_rows(grad, count, _own(sums[2 * depth + 1], sample))
        if depth:
            pass_back(grad, count, _own(transposed[depth - 1], sample), inputs, grads[depth])


@kernel
def _forward(points: np.ndarray, parts: Parts, last: np.ndarray, outputs: np.ndarray, start: int, stop: int) -> None:
    """The last layer is narrow as a rule, and would leave most of a block empty. So BLAS takes its weight, `last`."""
    tiles = _new_tiles(points, parts)
    for sample in range(start, stop):
        for first in range(0, points.shape[1], TILE):
            count = _take(points[sample, first : first + TILE], tiles[0], 0)
            _run_hidden(parts, sample, tiles, count)
            out, bias = outputs[sample, first : first + count], _own(parts[-1], sample)
            np.dot(tiles[-2].values[:count], _own(last, sample), out)
            for point in range(count):
                for column in range(out.shape[1]):
                    out[point, column] = max(out[point, column] + bias.flat[column], np.float32(0))


@kernel
def _backward(
    points: np.ndarray, outputs: np.ndarray, output_grads: np.ndarray, network: TwoWayParts, start: int, stop: int
) -> list[np.ndarray]:
    tiles, grads, sums = _new_tiles(points, network[0]), _new_tiles(points, network[0]), _new_sums(*network)
    entering = grads[-1].values
    for sample in range(start, stop):
        for first in range(0, points.shape[1], TILE):
            count = _take(points[sample, first : first + TILE], tiles[0], 0)
            values, value_grads = outputs[sample, first:], output_grads[sample, first:]
            for point in range(count):
                for column in range(values.shape[1]):
                    entering[point, column] = value_grads[point, column] * (values[point, column] > 0)
            _run_back(network, sample, tiles, grads, count, sums)
    return sums


@kernel
def _pool_forward(
    points: np.ndarray, parts: Parts, maxima: np.ndarray, winners: np.ndarray, start: int, stop: int
) -> None:
    """`maxima` and `winners` are (B, whole blocks). Starting them at zero does the work of the last ReLU."""
    tiles = _new_tiles(points, parts)
    features = tiles[-2]
    for sample in range(start, stop):
        weight, bias = _own(parts[-2], sample), _own(parts[-1], sample)
        for first in range(0, points.shape[1], TILE):
            count = _take(points[sample, first : first + TILE], tiles[0], 0)
            _run_hidden(parts, sample, tiles, count)
            for block in range(len(weight)):
                index = sample * len(weight) + block
                best, winner = load(maxima, index), load(winners, index)
                for point in range(count):
                    total = product(load(bias, block), features, point, weight, block)
                    winner = where_greater(total, best, full_like(best, first + point), winner)
                    best = where_greater(best, total, best, total)  # in this order, a NaN weight shows
                store(maxima, index, best)
                store(winners, index, winner)


@kernel
def _pool_backward(
    points: np.ndarray, winners: np.ndarray, maxima_grads: np.ndarray, network: TwoWayParts, start: int, stop: int
) -> list[np.ndarray]:
    """A point that wins several channels takes one row for them all."""
    tiles, grads, sums = _new_tiles(points, network[0]), _new_tiles(points, network[0]), _new_sums(*network)
    entering, row_of = grads[-1].values, np.empty(points.shape[1], np.int32)
    for sample in range(start, stop):
        channel = 0
        while channel < maxima_grads.shape[1]:
            count, entering[:], row_of[:] = 0, 0, -1
            while channel < maxima_grads.shape[1] and count < TILE:
                point = int(winners[sample, channel])
                if row_of[point] < 0:
                    row_of[point] = count
                    count += _take(points[sample, point : point + 1], tiles[0], count)
                entering[row_of[point], channel] = maxima_grads[sample, channel]
                channel += 1
            _run_back(network, sample, tiles, grads, count, sums)
    return sums


def _array(tensor: Tensor, dtype: torch.dtype) -> np.ndarray:
    """A weight or bias as (samples or 1, rows, outputs)."""
    return tensor.to(dtype).numpy(force=True)[(None,) * (3 - tensor.dim())]


def _in_blocks(tensor: Tensor, dtype: torch.dtype) -> np.ndarray:
    """A weight or bias as (samples or 1, blocks, rows, LANES)."""
    part = _array(tensor, dtype)
    samples, rows, outputs = part.shape
    if outputs == LANES and part.flags.c_contiguous:
        return part[:, None]
    shape = samples, -(-outputs // LANES), rows, LANES
    blocks = aligned_zeros(math.prod(shape), part.dtype).reshape(shape)
    for block, first in enumerate(range(0, outputs, LANES)):
        blocks[:, block, :, : outputs - first] = part[..., first : first + LANES]
    return blocks


def _from_blocks(blocks: np.ndarray, shape: Sequence[int]) -> Tensor:
    samples, _, rows, _ = blocks.shape
    return torch.from_numpy(blocks.swapaxes(1, 2).reshape(samples, rows, -1)[..., : shape[-1]].reshape(shape))


def _gradients(backward: Callable[..., Any], points: Tensor, parts: Sequence[Tensor], blocked: Parts) -> list[Tensor]:
    """Those of the `parts`, by a kernel that takes (network, start, stop) and returns those samples' sums."""
    transposed = tuple(_in_blocks(weight.mT, points.dtype) for weight in parts[2::2])
    shares = {}

    def run(start: int, stop: int) -> None:
        shares[start] = backward((blocked, transposed), start, stop)

    spread(run, len(points), SAMPLES_PER_THREAD)
    *hidden, weight, bias = (reduce(operator.iadd, sums) for sums in zip(*map(shares.get, sorted(shares)), strict=True))
    grads = map(_from_blocks, hidden, (part.shape for part in parts))
    return [*grads, _from_blocks(weight, parts[-2].mT.shape).mT, _from_blocks(bias, parts[-1].shape)]


class TiledMlp(torch.autograd.Function):
    """`apply(points, weight, bias, weight, ...)` is `mlp(points, layers)`, for two or more layers.

    The points (B, N, inputs) are contiguous and get no gradient. Weights and biases are shaped as in an `Affine`.
    """

    @staticmethod
    def forward(ctx: Any, points: Tensor, *parts: Tensor) -> Tensor:
        ctx.blocked = tuple(_in_blocks(part, points.dtype) for part in parts)
        last = _array(functional.pad(parts[-2], (0, 0, 0, -parts[-2].shape[-2] % LANES)).contiguous(), points.dtype)
        outputs = points.new_empty(*points.shape[:2], last.shape[2])
        spread(partial(_forward, points.numpy(), ctx.blocked, last, outputs.numpy()), len(points), SAMPLES_PER_THREAD)
        ctx.save_for_backward(points, outputs, *parts)
        return outputs

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        points, outputs, *parts = ctx.saved_tensors
        backward = partial(_backward, points.numpy(), outputs.numpy(), grad.contiguous().numpy())
        return None, *_gradients(backward, points, parts, ctx.blocked)


class TiledMaxPool(torch.autograd.Function):
    """The maximum (B, C) of `TiledMlp` over the points. The backward pass visits the winning points alone."""

    @staticmethod
    def forward(ctx: Any, points: Tensor, *parts: Tensor) -> Tensor:
        ctx.blocked = tuple(_in_blocks(part, points.dtype) for part in parts)
        array = points.numpy()
        maxima, ctx.winners = np.zeros((2, len(points), ctx.blocked[-1].shape[1] * LANES), array.dtype)
        spread(partial(_pool_forward, array, ctx.blocked, maxima, ctx.winners), len(points), SAMPLES_PER_THREAD)
        pooled = torch.from_numpy(maxima[:, : parts[-1].shape[-1]])
        ctx.save_for_backward(points, pooled, *parts)
        return pooled

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        points, pooled, *parts = ctx.saved_tensors
        backward = partial(_pool_backward, points.numpy(), ctx.winners, (grad * (pooled > 0)).contiguous().numpy())
        return None, *_gradients(backward, points, parts, ctx.blocked)
