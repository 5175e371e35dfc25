"""Layers and their gradients on a tile of points, few enough for the activations to stay in the cache.

Half or more of a ReLU's outputs are zero. These kernels skip their products, which a matrix library cannot.
A weight is held in blocks, as (blocks of outputs, inputs, LANES), and a bias as a weight with one input.
"""

from typing import Any, NamedTuple

import numpy as np

from regrow.networks.simd import (
    LANES,
    broadcast,
    full_like,
    load,
    lowest_bit,
    multiply_add,
    nonzero_bits,
    store,
    where_greater,
)
from regrow.parallel import kernel

TILE = 64  # points: one for each bit of an integer


class Tile(NamedTuple):
    """The features of up to TILE points, or their gradients. The kernels work on the first `count` rows."""

    values: np.ndarray  # (TILE, width) in whole blocks, unless these are the points themselves
    nonzeros: np.ndarray  # (blocks, TILE) a bit for each lane that may be other than zero


@kernel
def aligned_zeros(size: int, dtype: np.dtype) -> np.ndarray:
    """They start on a cache line."""
    memory = np.zeros(size + LANES, dtype)
    return memory[-np.int64(memory.ctypes.data) % 64 // memory.itemsize :][:size]


@kernel
def new_tile(width: int, dtype: np.dtype) -> Tile:
    """All zeros, though every lane counts as nonzero until a kernel marks them anew."""
    nonzeros = np.zeros((-(-width // LANES), TILE), np.int64)
    for column in range(width):
        for point in range(TILE):
            nonzeros[column // LANES, point] |= 1 << column % LANES
    return Tile(aligned_zeros(TILE * width, dtype).reshape(TILE, width), nonzeros)


@kernel
def _put(tile: Tile, point: int, block: int, values: Any) -> None:
    store(tile.values, point * len(tile.nonzeros) + block, values)
    tile.nonzeros[block, point] = nonzero_bits(values)


@kernel
def find_nonzeros(tile: Tile, count: int) -> None:
    blocks = len(tile.nonzeros)
    for block in range(blocks):
        for point in range(count):
            tile.nonzeros[block, point] = nonzero_bits(load(tile.values, point * blocks + block))


@kernel
def product(total: Any, inputs: Tile, point: int, weight: np.ndarray, output: int) -> Any:
    """`total` plus block `output` of inputs[point] × weight."""
    values, nonzeros = inputs
    for block in range(len(nonzeros)):
        bits, first_row = nonzeros[block, point], output * weight.shape[1] + block * LANES
        while bits:
            lane = lowest_bit(bits)
            bits &= bits - 1
            factor = broadcast(values, point * values.shape[1] + block * LANES + lane)
            total = multiply_add(factor, load(weight, first_row + lane), total)
    return total


@kernel
def apply_layer(inputs: Tile, count: int, weight: np.ndarray, bias: np.ndarray, outputs: Tile) -> None:
    """max(inputs × weight + bias, 0)."""
    zero = full_like(load(bias, 0), 0)
    for block in range(len(weight)):
        for point in range(count):
            total = product(load(bias, block), inputs, point, weight, block)
            _put(outputs, point, block, where_greater(zero, total, zero, total))


@kernel
def pass_back(grads: Tile, count: int, transposed: np.ndarray, inputs: Tile, input_grads: Tile) -> None:
    """Take `grads` back through a layer, and through the ReLU that made its `inputs`."""
    zero = full_like(load(transposed, 0), 0)
    for block in range(len(transposed)):
        for point in range(count):
            total = product(zero, grads, point, transposed, block)
            active = load(inputs.values, point * len(transposed) + block)
            _put(input_grads, point, block, where_greater(active, zero, total, zero))


@kernel
def add_outer(left: Tile, right: Tile, count: int, sums: np.ndarray) -> None:
    """Add leftᵀ × right to `sums`, a weight. Each block is summed over the tile in registers, and stored once."""
    factors, nonzeros = left
    blocks, rows = sums.shape[:2]
    for row in range(rows):
        points, (row_block, lane) = 0, divmod(row, LANES)
        for point in range(TILE):
            points |= (nonzeros[row_block, point] >> lane & (point < count)) << point
        for block in range(blocks):
            bits, total = points, load(sums, block * rows + row)
            while bits:
                point = lowest_bit(bits)
                bits &= bits - 1
                factor = broadcast(factors, point * factors.shape[1] + row)
                total = multiply_add(factor, load(right.values, point * blocks + block), total)
            store(sums, block * rows + row, total)


@kernel
def add_rows(tile: Tile, count: int, sums: np.ndarray) -> None:
    """Add the rows to `sums`, a bias."""
    for block in range(len(sums)):
        total = load(sums, block)
        for point in range(count):
            total = multiply_add(full_like(total, 1), load(tile.values, point * len(sums) + block), total)
        store(sums, block, total)
