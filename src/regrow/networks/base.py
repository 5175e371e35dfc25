"""What a policy head asks of a network."""

from collections.abc import Mapping
from typing import NamedTuple

from torch import Tensor, nn

Observations = Mapping[str, Tensor]  # a batch: every entry has the batch as its first axis
Shapes = Mapping[str, tuple[int, ...]]  # of one observation; -1 where a size follows the scene


class Encoding(NamedTuple):
    scene: Tensor  # (B, scene_width)
    candidates: Tensor | None  # (B, M, candidate_width), in the order of the observed points


class Network(nn.Module):
    """Encodes an observation as a whole, and each of its M candidate seeds.

    A subclass takes the observation's `shapes` as its first argument, and its YAML's entries by keyword.
    """

    scene_width: int
    candidate_width: int

    def forward(self, observations: Observations, candidates: bool = True) -> Encoding:
        """A head that never points passes `candidates=False`, and the network may then skip that work."""
        raise NotImplementedError
