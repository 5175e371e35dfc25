"""A convolution and max-pool over a mostly empty voxel grid, whose cost follows the occupied voxels.

Each voxel adds its share to the full convolution, a scratch cube of side R + K − 1 that every shifted
kernel fits into. Along z, a voxel's share of K cells and C channels is one contiguous run.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from regrow.networks.layers import rows_at
from regrow.parallel import kernel, spread


class _Layout(NamedTuple):
    """Flat indices of cells in the scratch cube."""

    size: int  # cells in all
    starts: np.ndarray  # (R³,) the first cell that each voxel adds to
    runs: np.ndarray  # (K²,) offsets from there to each run
    outputs: np.ndarray  # (S³,) the cells that the convolution keeps, given its padding
    corners: np.ndarray  # (P³,) the first cell of each pooling window
    window: np.ndarray  # offsets from there to the window's cells


@cache
def _layout(resolution: int, size: int, padding: int, pool: int, stride: int) -> _Layout:
    side = resolution + size - 1
    cube = np.arange(side**3, dtype=np.uint32).reshape(side, side, side)
    margin = size - 1 - padding
    kept, corners = slice(margin, side - margin), slice(margin, side - margin - pool + 1, stride)
    return _Layout(
        size=side**3,
        starts=cube[:resolution, :resolution, :resolution].flatten(),
        runs=cube[:size, :size, 0].flatten(),
        outputs=cube[kept, kept, kept].flatten(),
        corners=cube[corners, corners, corners].flatten(),
        window=cube[:pool, :pool, :pool].flatten(),
    )


@cache
def _kernels(inputs: int, channels: int, size: int) -> tuple[Callable[..., None], Callable[..., None]]:
    """Compile for fixed sizes, so that the short inner loops are unrolled and vectorised."""
    run = size * channels

    @kernel
    def forward(
        layout: _Layout,
        weights: np.ndarray,
        cells: np.ndarray,
        voxels: np.ndarray,
        probes: np.ndarray,
        pooled: np.ndarray,
        winners: np.ndarray,
        probed: np.ndarray,
    ) -> None:
        cube = np.empty((layout.size, channels), weights.dtype)
        flat = cube.reshape(-1)
        values = np.empty(inputs, weights.dtype)
        best, winner = np.empty(channels, weights.dtype), np.empty(channels, np.uint32)
        for sample in range(len(cells)):
            flat[:] = 0
            for voxel, cell in enumerate(cells[sample]):
                if cell < 0:
                    break
                for feature in range(inputs):
                    values[feature] = voxels[sample, voxel, feature]
                for index, offset in enumerate(layout.runs):
                    start = np.int64(layout.starts[cell] + offset) * channels
                    for step in range(run):
                        total = flat[start + step]
                        for feature in range(inputs):
                            total += values[feature] * weights[index, feature, step]
                        flat[start + step] = total
            for index, corner in enumerate(layout.corners):
                for channel in range(channels):
                    best[channel], winner[channel] = cube[corner, channel], corner
                for offset in layout.window[1:]:
                    cell = np.uint32(corner + offset)
                    for channel in range(channels):
                        value, held, holder = cube[cell, channel], best[channel], winner[channel]
                        winner[channel] = cell if value > held else holder
                        best[channel] = value if value > held else held
                for channel in range(channels):
                    pooled[sample, index, channel], winners[sample, index, channel] = best[channel], winner[channel]
            for index, probe in enumerate(probes[sample]):
                for channel in range(channels):
                    probed[sample, index, channel] = cube[layout.outputs[probe], channel]

    @kernel
    def backward(
        layout: _Layout,
        cells: np.ndarray,
        voxels: np.ndarray,
        probes: np.ndarray,
        pooled_grad: np.ndarray,
        winners: np.ndarray,
        probed_grad: np.ndarray,
        weight_grads: np.ndarray,
    ) -> None:
        cube = np.empty((layout.size, channels), weight_grads.dtype)
        flat = cube.reshape(-1)
        values = np.empty(inputs, weight_grads.dtype)
        total = np.empty((len(layout.runs), inputs, run), weight_grads.dtype)
        for sample in range(len(cells)):
            flat[:] = 0
            total[:] = 0
            for index in range(len(layout.corners)):
                for channel in range(channels):
                    cube[winners[sample, index, channel], channel] += pooled_grad[sample, index, channel]
            for index, probe in enumerate(probes[sample]):
                for channel in range(channels):
                    cube[layout.outputs[probe], channel] += probed_grad[sample, index, channel]
            for voxel, cell in enumerate(cells[sample]):
                if cell < 0:
                    break
                for feature in range(inputs):
                    values[feature] = voxels[sample, voxel, feature]
                for index, offset in enumerate(layout.runs):
                    start = np.int64(layout.starts[cell] + offset) * channels
                    for step in range(run):
                        grad = flat[start + step]
                        for feature in range(inputs):
                            total[index, feature, step] += values[feature] * grad
            weight_grads[sample] = total

    return forward, backward


def _over_samples(work: Callable[..., None], shared: tuple[Any, ...], *batches: Tensor) -> None:
    arrays = [batch.detach().contiguous().numpy() for batch in batches]
    spread(lambda start, stop: work(*shared, *(array[start:stop] for array in arrays)), len(arrays[0]))


class _SparseConvPool(torch.autograd.Function):
    """Takes the weights as (K, K, inputs, K, C), mirrored. The voxels get no gradient."""

    @staticmethod
    def forward(
        ctx: Any, weights: Tensor, cells: Tensor, voxels: Tensor, probes: Tensor, layout: _Layout
    ) -> tuple[Tensor, Tensor]:
        _, size, inputs, _, channels = ctx.shape = weights.shape
        convolve, ctx.correlate = _kernels(inputs, channels, size)
        pooled = weights.new_empty(len(cells), len(layout.corners), channels)
        winners = torch.empty_like(pooled, dtype=torch.uint32)
        probed = weights.new_empty(*probes.shape, channels)
        runs = weights.detach().contiguous().view(size * size, inputs, -1).numpy()
        _over_samples(convolve, (layout, runs), cells, voxels, probes, pooled, winners, probed)
        ctx.layout = layout
        ctx.save_for_backward(cells, voxels, probes, winners)
        return pooled, probed

    @staticmethod
    def backward(ctx: Any, pooled_grad: Tensor, probed_grad: Tensor) -> tuple[Tensor | None, ...]:
        cells, voxels, probes, winners = ctx.saved_tensors
        # One sum per sample keeps the result the same for any number of threads.
        grads = voxels.new_empty(len(cells), *ctx.shape)
        runs = grads.flatten(4).flatten(1, 2)
        _over_samples(ctx.correlate, (ctx.layout,), cells, voxels, probes, pooled_grad, winners, probed_grad, runs)
        return grads.sum(0), None, None, None, None


def as_rows(grid: Tensor) -> Tensor:
    """(B, C, S, S, S) as (B, S³, C): a view, where channels are last in memory."""
    return grid.permute(0, 2, 3, 4, 1).flatten(1, 3)


def as_grid(rows: Tensor) -> Tensor:
    """The inverse of `as_rows`."""
    side = round(rows.shape[1] ** (1 / 3))
    return rows.unflatten(1, (side, side, side)).permute(0, 4, 1, 2, 3)


class ConvPool(nn.Module):
    """Convolution, ReLU and max-pool of a cube of side `side`.

    Both ways in return the pooled grid (B, C, P, P, P), and the convolution's features (B, M, C) at its
    flat cells `probes` (B, M).
    """

    def __init__(self, side: int, inputs: int, channels: int, size: int, padding: int, pool: int, stride: int) -> None:
        super().__init__()
        self.conv = nn.Conv3d(inputs, channels, size, padding=padding)
        self.side, self.size, self.padding, self.pool, self.stride = side, size, padding, pool, stride
        self.conv_side = side + 2 * padding - size + 1
        self.pooled_side = (self.conv_side - pool) // stride + 1

    def forward(self, grid: Tensor, probes: Tensor | None) -> tuple[Tensor, Tensor | None]:
        features = self.conv(grid)
        pooled = functional.max_pool3d(features, self.pool, self.stride).relu()
        return pooled, None if probes is None else rows_at(as_rows(features), probes).relu()

    def from_voxels(self, cells: Tensor, voxels: Tensor, probes: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """The same for the grid that is zero but for `voxels` (B, V, inputs) at `cells` (B, V), padded with -1."""
        if not voxels.is_cpu:
            return self(dense_grid(cells, voxels, self.side), probes)
        layout = _layout(self.side, self.size, self.padding, self.pool, self.stride)
        weights = self.conv.weight.flip(2, 3, 4).permute(2, 3, 1, 4, 0)
        asked = torch.empty(len(cells), 0, dtype=torch.int64) if probes is None else probes
        pooled, probed = _SparseConvPool.apply(weights, cells, voxels, asked, layout)
        pooled, probed = (features.add_(self.conv.bias).relu_() for features in (pooled, probed))
        return as_grid(pooled), None if probes is None else probed


def dense_grid(cells: Tensor, voxels: Tensor, side: int) -> Tensor:
    """Sparse voxels as a grid (B, inputs, side, side, side)."""
    rows = voxels.new_zeros(len(cells), side**3 + 1, voxels.shape[2])  # padding lands in the last row
    rows[torch.arange(len(cells), device=cells.device)[:, None], cells] = voxels
    return as_grid(rows[:, :-1])
