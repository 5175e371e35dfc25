"""Shared per-point layers and pooling, written so that few temporaries are made and those stay in cache."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from regrow.errors import RegrowError, require_count
from regrow.networks.base import Shapes
from regrow.networks.cpu_mlp import TiledMaxPool, TiledMlp

# Rows of per-point features that one core works on at a time.
CHUNK_ROWS = 4096


class Affine(NamedTuple):
    """A per-point layer. Either part may differ between samples, and then has three axes."""

    weight: Tensor  # (inputs, outputs) or (B, inputs, outputs)
    bias: Tensor  # (outputs,) or (B, 1, outputs)

    def __call__(self, features: Tensor) -> Tensor:
        return (features @ self.weight).add_(self.bias)

    def after(self, transform: Tensor | None) -> "Affine":
        """The layer that multiplies by `transform` (B, inputs, inputs) first, at no cost per point."""
        return self if transform is None else Affine(transform @ self.weight, self.bias)


def entry_shape(shapes: Shapes, name: str) -> tuple[int, ...]:
    """The shape of an entry of the observation that a network cannot do without."""
    if name not in shapes:
        raise RegrowError(f"this network reads {name!r}, but its observation gives only {', '.join(shapes)}")
    return shapes[name]


def require_widths(name: str, widths: object, least: int = 1) -> None:
    """Refuse a setting that is not a list of `least` or more layer widths."""
    if not isinstance(widths, Sequence) or len(widths) < least:
        raise RegrowError(f"{name} must be a list of {least} or more layer widths, not {widths!r}")
    for width in widths:
        require_count(f"each of {name}", width)


def linears(*widths: int) -> nn.ModuleList:
    return nn.ModuleList(nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths))


def affines(layers: Iterable[nn.Module]) -> list[Affine]:
    return [Affine(layer.get_parameter("weight").T, layer.get_parameter("bias")) for layer in layers]


def with_context(layer: nn.Module, context: Tensor) -> Affine:
    """A layer on [point, context] as one on the point alone: the share of `context` (B, C) is a bias per sample."""
    [(weight, bias)] = affines([layer])
    width = context.shape[1]
    return Affine(weight[:-width], torch.addmm(bias, context, weight[-width:])[:, None])


def mlp(features: Tensor, layers: Iterable[Affine]) -> Tensor:
    """Apply each layer, followed by a ReLU."""
    for layer in layers:
        features = layer(features).relu_()
    return features


def _suits_tiles(points: Tensor, layers: Sequence[Affine]) -> bool:
    return len(layers) > 1 and points.is_cpu and not points.requires_grad


def tiled_mlp(points: Tensor, layers: Sequence[Affine]) -> Tensor:
    """`mlp` for many observed points (B, N, inputs). On the CPU it keeps no hidden activations."""
    return TiledMlp.apply(points.contiguous(), *chain(*layers)) if _suits_tiles(points, layers) else mlp(points, layers)


def point_argmax(features: Tensor) -> Tensor:
    """The point of (B, N, C) that holds each channel's maximum: (B, C)."""
    # Channels-last pooling is vectorised on the CPU, where Tensor.argmax is not.
    image = features[:, :, None].permute(0, 3, 1, 2)
    return functional.max_pool2d(image, (features.shape[1], 1), return_indices=True)[1].flatten(1)


def rows_at(features: Tensor, index: Tensor) -> Tensor:
    """The rows `index` (B, M) of each sample of `features` (B, N, C), as (B, M, C)."""
    batch, count, width = features.shape
    flat = index + count * torch.arange(batch, device=index.device)[:, None]
    return features.reshape(-1, width).index_select(0, flat.flatten()).view(batch, -1, width)


def chunk_size(points: Tensor) -> int:
    """How many samples of `points` (B, N, C) to work on at a time."""
    if not points.is_cpu:
        return len(points)
    return max(1, CHUNK_ROWS // points.shape[1]) * torch.get_num_threads()


def max_pooled_mlp(points: Tensor, layers: Sequence[Affine]) -> Tensor:
    """The maximum over the points of `mlp(points, layers)`: (B, N, inputs) to (B, C). The last layer is shared.

    Only the point that holds a channel's maximum gets a gradient. So the search keeps no graph, and
    the layers run again on the C winners alone. The last bias and ReLU commute with the maximum.
    """
    if _suits_tiles(points, layers):
        return TiledMaxPool.apply(points.contiguous(), *chain(*layers))
    *hidden, last = layers
    with torch.no_grad():
        pieces = mlp(points, hidden).split(chunk_size(points))
        winners = torch.cat([point_argmax(piece @ last.weight) for piece in pieces])
    return ((mlp(rows_at(points, winners), hidden) * last.weight.T).sum(2) + last.bias).relu_()
