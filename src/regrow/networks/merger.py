"""A graph network over regions: which neighbours are one object, and how whole each region already is."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from regrow.errors import require_count
from regrow.geometry.region_features import PAIR_FEATURES, REGION_FEATURES


class Verdict(NamedTuple):
    """Logits."""

    same: Tensor  # (E,) that a pair's regions belong to one true segment
    iou: Tensor  # (R,) of a region with its true segment
    structure: Tensor  # (R,) that it is wall, floor or ceiling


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

    def forward(self, features: Tensor) -> Tensor:
        return ((features - self.mean) * self.scale).clamp(-6, 6)


def _summed(values: Tensor, index: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, values.shape[1]).index_add_(0, index, values)


class Exchange(nn.Module):
    """One round of messages. A region hears its smaller and its larger neighbours apart, each by attention."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ends = nn.Linear(width, 2 * width, bias=False)  # once for each region, not for each of its pairs
        self.pair = nn.Linear(width, width)
        self.attention = nn.Linear(width, 2)
        self.region = nn.Sequential(nn.Linear(3 * width, width), nn.ReLU(inplace=True), nn.Linear(width, width))
        self.norm = nn.LayerNorm(width)

    def forward(self, regions: Tensor, pairs: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
        small, large = self.ends(regions).chunk(2, dim=1)
        messages = self.pair(pairs).add_(small.index_select(0, index[0])).add_(large.index_select(0, index[1])).relu_()
        weights = self.attention(messages).clamp(max=12).exp()
        heard = [
            _summed(messages * weight, end, len(regions)) / (1 + _summed(weight, end, len(regions)))
            for weight, end in zip(weights.split(1, dim=1), index, strict=True)
        ]
        return self.norm(regions + self.region(torch.cat([regions, *heard], dim=1))), pairs + messages


class Merger(nn.Module):
    def __init__(self, width: int = 64, layers: int = 3) -> None:
        super().__init__()
        require_count("the merger's width", width)
        require_count("the merger's layers", layers)
        self.region_scale, self.pair_scale = Standardise(REGION_FEATURES), Standardise(PAIR_FEATURES)
        self.region_input = nn.Sequential(
            nn.Linear(REGION_FEATURES, 2 * width), nn.ReLU(inplace=True), nn.Linear(2 * width, width)
        )
        self.pair_input = nn.Sequential(nn.Linear(PAIR_FEATURES, width), nn.ReLU(inplace=True))
        self.exchanges = nn.ModuleList(Exchange(width) for _ in range(layers))
        self.ends = nn.Linear(width, 2 * width, bias=False)
        self.pair_hidden, self.pair_output = nn.Linear(width, width), nn.Linear(width, 1)
        self.region_output = nn.Sequential(nn.Linear(width, width), nn.ReLU(inplace=True), nn.Linear(width, 2))

    def forward(self, region_features: Tensor, index: Tensor, pair_features: Tensor) -> Verdict:
        """`index` is (2, E): each pair's smaller region, then its larger."""
        regions = self.region_input(self.region_scale(region_features))
        pairs = self.pair_input(self.pair_scale(pair_features))
        for exchange in self.exchanges:
            regions, pairs = exchange(regions, pairs, index)
        small, large = self.ends(regions).chunk(2, dim=1)
        hidden = self.pair_hidden(pairs).add_(small.index_select(0, index[0])).add_(large.index_select(0, index[1]))
        return Verdict(self.pair_output(hidden.relu_()).squeeze(1), *self.region_output(regions).unbind(1))
