"""Policy heads: from a network's encoding to an action, its probability and the state's value."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from regrow.networks.base import Encoding, Network, Observations


class Decision(NamedTuple):
    actions: Tensor  # (B, A) in the head's own flat form
    log_probabilities: Tensor  # (B,)
    entropies: Tensor  # (B,)
    values: Tensor  # (B,)


class Head(nn.Module):
    """A subclass takes the network and the number of parameters of each grower, then its YAML's entries by keyword."""

    points: bool  # whether it reads `Encoding.candidates`

    def forward(
        self, encoding: Encoding, observations: Observations, actions: Tensor | None, generator: torch.Generator | None
    ) -> Decision:
        """Judge `actions` if they are given. Otherwise draw them with `generator`, or without one be greedy."""
        raise NotImplementedError

    def to_environment(self, actions: np.ndarray) -> Any:
        """Turn (B, A) actions into what the environment takes."""
        return actions

    def from_environment(self, actions: Any) -> np.ndarray:
        return np.asarray(actions, np.float32)

    def describe(self, actions: np.ndarray) -> dict[str, np.ndarray]:
        """The parts of (B, A) actions by name, for histograms."""
        return {str(column): values for column, values in enumerate(actions.T)}


class DiagonalGaussian(nn.Module):
    """Independent normal distributions whose deviations are free parameters."""

    def __init__(self, size: int, deviation: float) -> None:
        super().__init__()
        self.log_deviation = nn.Parameter(torch.full((size,), math.log(deviation)))

    def draw(self, mean: Tensor, generator: torch.Generator | None) -> Tensor:
        if generator is None:
            return mean
        return mean + self.log_deviation.exp() * torch.randn(mean.shape, generator=generator).to(mean.device)

    def log_probability(self, mean: Tensor, values: Tensor, used: Tensor | int = 1) -> Tensor:
        standard = (values - mean) / self.log_deviation.exp()
        return -(used * (standard.square() / 2 + self.log_deviation + math.log(2 * math.pi) / 2)).sum(-1)

    def entropy(self) -> Tensor:
        return (self.log_deviation + math.log(2 * math.pi * math.e) / 2).sum()


def output_layer(inputs: int, outputs: int, gain: float = 0.01) -> nn.Linear:
    """A small gain starts the policy undecided."""
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def typical_favourite(scores: Tensor) -> Tensor:
    """The candidate at the upper quartile of the probability, for (B, M) logits.

    Many candidates would grow the same region. The very best score often goes to an odd one out, which sampling
    rarely drew and training so never corrected.
    """
    probabilities, order = scores.softmax(-1).sort(descending=True, stable=True)
    return order.gather(1, (probabilities.cumsum(-1) < 0.25).sum(-1, keepdim=True)).squeeze(-1)


class GaussianHead(Head):
    """The paper's head (Figure 4): one ReLU layer, then the value and the mean of a position and the parameters."""

    points = False

    def __init__(self, network: Network, sizes: Sequence[int], width: int = 8, deviation: float = 1.0) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(network.scene_width, width), nn.ReLU())
        self.mean = output_layer(width, 3 + sum(sizes))
        self.value = output_layer(width, 1, gain=1)
        self.gaussian = DiagonalGaussian(3 + sum(sizes), deviation)

    def forward(
        self, encoding: Encoding, observations: Observations, actions: Tensor | None, generator: torch.Generator | None
    ) -> Decision:
        hidden = self.hidden(encoding.scene)
        mean = self.mean(hidden).float()
        if actions is None:
            actions = self.gaussian.draw(mean, generator)
        log_probabilities = self.gaussian.log_probability(mean, actions)
        entropies = self.gaussian.entropy().expand(len(mean))
        return Decision(actions, log_probabilities, entropies, self.value(hidden).float().squeeze(-1))

    def describe(self, actions: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip("xyz", actions.T, strict=False)) | _by_parameter(actions[:, 3:])


def _by_parameter(parameters: np.ndarray) -> dict[str, np.ndarray]:
    return {f"parameter_{column}": values for column, values in enumerate(parameters.T)}


def draw_category(probabilities: Tensor, generator: torch.Generator) -> Tensor:
    draws = torch.rand(len(probabilities), 1, generator=generator).to(probabilities.device)
    return (probabilities.cumsum(-1)[:, :-1] <= draws).sum(-1)


class PointerHead(Head):
    """A categorical over the candidate seeds and stop. Then, for that seed, a grower and its Gaussian parameters.

    An action is the candidate's row (one past the last for stop), the grower, and the parameters of all growers.
    """

    points = True
    owners: Tensor

    def __init__(self, network: Network, sizes: Sequence[int], width: int = 64, deviation: float = 0.6) -> None:
        super().__init__()
        scene, candidate, parameters = network.scene_width, network.candidate_width, sum(sizes)
        self.score = output_layer(candidate, 1)
        self.stop = nn.Sequential(nn.Linear(scene, width), nn.ReLU(), output_layer(width, 1))
        self.value = nn.Sequential(nn.Linear(scene, width), nn.ReLU(), output_layer(width, 1))
        self.hidden = nn.Sequential(nn.Linear(scene + candidate, width), nn.ReLU())
        self.mean = output_layer(width, parameters) if parameters else None
        self.grower = output_layer(width, len(sizes)) if len(sizes) > 1 else None
        self.gaussian = DiagonalGaussian(parameters, deviation)
        self.register_buffer("owners", torch.repeat_interleave(torch.tensor(sizes)), persistent=False)

    def forward(
        self, encoding: Encoding, observations: Observations, actions: Tensor | None, generator: torch.Generator | None
    ) -> Decision:
        scene, candidates = encoding
        assert candidates is not None
        batch, count = torch.arange(len(scene), device=scene.device), candidates.shape[1]
        scores = self.score(candidates).float().squeeze(-1)
        if "mask" in observations:
            scores = scores.masked_fill(observations["mask"] == 0, -1e9)
        log_seeds = torch.cat([scores, self.stop(scene).float()], dim=1).log_softmax(-1)
        seeds = log_seeds.exp()
        if actions is not None:
            rows = actions[:, 0].long()
        elif generator is not None:
            rows = draw_category(seeds, generator)
        else:  # going on is split among many seeds, so stop must outweigh them all together
            rows = torch.where(seeds[:, count] > 0.5, count, typical_favourite(scores))

        hidden = self.hidden(torch.cat([scene, candidates[batch, rows.clamp(max=count - 1)]], dim=1))
        mean = (hidden[:, :0] if self.mean is None else self.mean(hidden)).float()
        log_growers = (
            mean.new_zeros(len(mean), 1) if self.grower is None else self.grower(hidden).float().log_softmax(-1)
        )
        if actions is None:
            growers = log_growers.argmax(-1)
            if generator is not None and self.grower is not None:
                growers = draw_category(log_growers.exp(), generator)
            actions = torch.cat([rows[:, None], growers[:, None], self.gaussian.draw(mean, generator)], dim=1)
        growers = actions[:, 1].long()

        # Only what has an effect counts: nothing after a stop, and no parameter of another grower.
        parameters = self.gaussian.log_probability(mean, actions[:, 2:], self.owners == growers[:, None])
        log_probabilities = log_seeds[batch, rows] + (rows < count) * (log_growers[batch, growers] + parameters)
        entropies = self.gaussian.entropy() - (seeds * log_seeds).sum(-1) - (log_growers.exp() * log_growers).sum(-1)
        return Decision(actions, log_probabilities, entropies, self.value(scene).float().squeeze(-1))

    def to_environment(self, actions: np.ndarray) -> dict[str, np.ndarray]:
        rows, growers = actions[:, :2].T.astype(np.int64)
        return {"seed": rows, "grower": growers, "parameters": actions[:, 2:]}

    def from_environment(self, actions: Any) -> np.ndarray:
        return np.column_stack([actions["seed"], actions["grower"], actions["parameters"]]).astype(np.float32)

    def describe(self, actions: np.ndarray) -> dict[str, np.ndarray]:
        return {"seed": actions[:, 0], "grower": actions[:, 1]} | _by_parameter(actions[:, 2:])
