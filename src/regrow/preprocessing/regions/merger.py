"""A graph network over regions: which neighbours are one object, and how whole each region already is."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from regrow.errors import RegrowError, require_between
from regrow.preprocessing.regions.features.graph import feature_counts

BLOCK = 8192  # pairs at a time, so that a large scene's intermediate values stay in the cache
NOISE_ROWS = 256


class Logits(NamedTuple):
    same: Tensor  # (E,) that a pair's regions belong to one true segment
    iou: Tensor  # (R,) of a region with its true segment
    structure: Tensor  # (R,) that it is wall, floor or ceiling
    classes: Tensor  # (R, C) of its true segment; C is 0 without a class head


class Standardise(nn.Module):
    """Scales features by statistics that are measured once, before training."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def measure(self, features: Tensor) -> None:
        self.mean, self.scale = features.mean(0), 1 / (features.std(0) + 0.05)

    def forward(self, features: Tensor, dropout: float = 0.0) -> Tensor:
        """With `dropout` goes noise of twice that deviation. Without both, a network learns real frames by heart."""
        standard = ((features - self.mean) * self.scale).clamp(-6, 6)
        if dropout:
            standard += (_uniform(standard) - 0.5) * (2 * dropout * math.sqrt(12))
        return _dropped(standard, dropout)


def _dropped(values: Tensor, share: float) -> Tensor:
    return values * ((_uniform(values) > share) / (1 - share)).to(values.dtype) if share else values


def _uniform(like: Tensor) -> Tensor:
    """Random numbers in that shape. Drawing one for each value would take longer than the layer that follows."""
    drawn = torch.rand(NOISE_ROWS, like.shape[1], device=like.device)
    return drawn.index_select(0, torch.randint(NOISE_ROWS, (len(like),), device=like.device))


class Exchange(nn.Module):
    """One round of messages. A region hears its smaller and its larger neighbours apart, each by attention."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ends = nn.Linear(width, 2 * width, bias=False)  # once for each region, not for each of its pairs
        self.pair = nn.Linear(width, width)
        self.attention = nn.Linear(width, 2)
        self.region = nn.Sequential(nn.Linear(3 * width, width), nn.ReLU(inplace=True), nn.Linear(width, width))
        self.norm = nn.LayerNorm(width)

    def forward(self, regions: Tensor, pairs: list[Tensor], index: Sequence[Tensor]) -> Tensor:
        """Return the regions' new states, and replace each block of `pairs` with its own."""
        ends, count = self.ends(regions), len(regions)
        sums = [regions.new_zeros(regions.shape) for _ in range(2)]
        totals = [regions.new_ones(count, 1) for _ in range(2)]
        for block, rows in enumerate(index):
            messages = _with_ends(self.pair(pairs[block]), ends, rows)
            weights = self.attention(messages).clamp(max=12).exp().split(1, dim=1)
            for summed, total, weight, end in zip(sums, totals, weights, rows, strict=True):
                summed.index_add_(0, end, (messages * weight).to(summed.dtype))
                total.index_add_(0, end, weight.to(total.dtype))
            pairs[block] = pairs[block] + messages
        heard = (summed / total for summed, total in zip(sums, totals, strict=True))
        return self.norm(regions + self.region(torch.cat([regions, *heard], dim=1)))


def _with_ends(pairs: Tensor, ends: Tensor, index: Tensor) -> Tensor:
    """Add to each pair, in place, one half of its smaller region's row of `ends` and the other half of its larger's."""
    small, large = ends.chunk(2, dim=1)
    return pairs.add_(small.index_select(0, index[0])).add_(large.index_select(0, index[1])).relu_()


class Merger(nn.Module):
    """`features` names the groups that it reads, and `classes` those of its class head.

    With `patch_width`, a smaller network of two layers takes the first rounds, whose graphs are large and mostly easy.
    """

    def __init__(
        self,
        width: int = 64,
        layers: int = 3,
        features: Sequence[str] = ("box",),
        classes: Sequence[str] = (),
        patch_width: int | None = None,
    ) -> None:
        super().__init__()
        require_between("the merger's width", width, 1, 1024)  # a model file must not ask for all memory
        require_between("the merger's layers", layers, 1, 32)
        if not isinstance(classes, list | tuple) or len(classes) > 10_000:
            raise RegrowError(f"classes must be a list of names, not {classes!r}")
        self.features, self.classes, (of_regions, of_pairs) = features, classes, feature_counts(features)
        self.region_scale, self.pair_scale = Standardise(of_regions), Standardise(of_pairs)
        self.region_input = nn.Sequential(
            nn.Linear(of_regions, 2 * width), nn.ReLU(inplace=True), nn.Linear(2 * width, width)
        )
        self.pair_input = nn.Sequential(nn.Linear(of_pairs, width), nn.ReLU(inplace=True))
        self.exchanges = nn.ModuleList(Exchange(width) for _ in range(layers))
        self.ends = nn.Linear(width, 2 * width, bias=False)
        self.pair_hidden, self.pair_output = nn.Linear(width, width), nn.Linear(width, 1)
        self.region_output = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(inplace=True), nn.Linear(width, 2 + len(classes))
        )
        self.patches = None if patch_width is None else Merger(patch_width, 2, features)

    def network(self, across_gaps: bool) -> "Merger":
        """The one for graphs that have pairs across gaps, or for those of the first rounds, which have none."""
        return self if across_gaps or self.patches is None else self.patches

    def forward(self, region_features: Tensor, index: Tensor, pair_features: Tensor, dropout: float = 0.0) -> Logits:
        """`index` is (2, E): each pair's smaller region, then its larger. `dropout` is for training alone."""
        regions = self.region_input(self.region_scale(region_features, dropout))
        pairs = [self.pair_input(self.pair_scale(block, dropout / 2)) for block in pair_features.split(BLOCK)]
        blocks = index.split(BLOCK, dim=1)
        for exchange in self.exchanges:
            regions = exchange(_dropped(regions, dropout), pairs, blocks)
        ends = self.ends(regions)
        hidden = (_with_ends(self.pair_hidden(own), ends, rows) for own, rows in zip(pairs, blocks, strict=True))
        same, of_regions = torch.cat([self.pair_output(block) for block in hidden]), self.region_output(regions)
        return Logits(same.squeeze(1), of_regions[:, 0], of_regions[:, 1], of_regions[:, 2:])
