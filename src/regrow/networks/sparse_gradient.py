"""A 3-D convolution whose backward pass visits only the outputs that have a gradient. After a max-pool few do."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from regrow.networks.sparse_conv import over_samples
from regrow.parallel import kernel


@kernel
def _backward(
    weight: np.ndarray, grids: np.ndarray, output_grads: np.ndarray, grid_grads: np.ndarray, weight_grads: np.ndarray
) -> None:
    """Channels come last and are joined with z, so that the K cells along z under the kernel are one run."""
    _, size, _, run = weight.shape
    inputs, side = run // size, output_grads.shape[1]
    for sample in range(len(grids)):
        grid, grid_grad, weight_grad = grids[sample], grid_grads[sample], weight_grads[sample]
        for x, y, z in np.ndindex(side, side, side):
            start = np.uint32(z * inputs)  # unsigned, or numba's test for a negative index prevents vectorising
            for channel, grad in enumerate(output_grads[sample, x, y, z]):
                if grad == 0:
                    continue
                for i, j in np.ndindex(size, size):
                    for step in range(run):
                        grid_grad[x + i, y + j, start + step] += grad * weight[channel, i, j, step]
                    for step in range(run):
                        weight_grad[channel, i, j, step] += grad * grid[x + i, y + j, start + step]


class _SparseGradientConv(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, grid: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(grid, weight)
        return functional.conv3d(grid, weight, bias)

    @staticmethod
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        grid, weight, output_grad = (
            tensor.detach().movedim(1, -1).contiguous() for tensor in (*ctx.saved_tensors, output_grad)
        )
        grid_grad, weight_grads = torch.zeros_like(grid), weight.new_zeros(len(grid), *weight.shape)
        batches = grid.flatten(3), output_grad, grid_grad.flatten(3), weight_grads.flatten(4)
        over_samples(_backward, (weight.flatten(3).numpy(),), *batches)
        return grid_grad.movedim(-1, 1), weight_grads.sum(0).movedim(-1, 1), output_grad.flatten(0, 3).sum(0)


def conv_with_sparse_gradient(grid: Tensor, conv: nn.Conv3d) -> Tensor:
    """`conv(grid)` without padding, for a cubic `grid` (B, inputs, S, S, S) on the CPU."""
    return _SparseGradientConv.apply(grid, conv.weight, conv.bias)
