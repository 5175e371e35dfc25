"""Policy heads: from a network's encoding to an action, its probability and the state's value."""

import math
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
    """A subclass takes the network and the number of grower parameters, then its YAML's entries by keyword."""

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


class DiagonalGaussian(nn.Module):
    """Independent normal distributions whose deviations are free parameters."""

    def __init__(self, size: int, deviation: float) -> None:
        super().__init__()
        self.log_deviation = nn.Parameter(torch.full((size,), math.log(deviation)))

    def draw(self, mean: Tensor, generator: torch.Generator | None) -> Tensor:
        if generator is None:
            return mean
        return mean + self.log_deviation.exp() * torch.randn(mean.shape, generator=generator).to(mean.device)

    def log_probability(self, mean: Tensor, values: Tensor) -> Tensor:
        standard = (values - mean) / self.log_deviation.exp()
        return -(standard.square() / 2 + self.log_deviation + math.log(2 * math.pi) / 2).sum(-1)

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

    def __init__(self, network: Network, parameters: int, width: int = 8, deviation: float = 1.0) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(network.scene_width, width), nn.ReLU())
        self.mean = output_layer(width, 3 + parameters)
        self.value = output_layer(width, 1, gain=1)
        self.gaussian = DiagonalGaussian(3 + parameters, deviation)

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


class PointerHead(Head):
    """A categorical over the candidate seeds and stop, then a Gaussian over the parameters for the chosen seed.

    An action is the candidate's row (one past the last for stop), followed by the parameters.
    """

    points = True

    def __init__(self, network: Network, parameters: int, width: int = 64, deviation: float = 0.6) -> None:
        super().__init__()
        scene, candidate = network.scene_width, network.candidate_width
        self.score = output_layer(candidate, 1)
        self.stop = nn.Sequential(nn.Linear(scene, width), nn.ReLU(), output_layer(width, 1))
        self.value = nn.Sequential(nn.Linear(scene, width), nn.ReLU(), output_layer(width, 1))
        self.mean = nn.Sequential(nn.Linear(scene + candidate, width), nn.ReLU(), output_layer(width, parameters))
        self.gaussian = DiagonalGaussian(parameters, deviation)

    def forward(
        self, encoding: Encoding, observations: Observations, actions: Tensor | None, generator: torch.Generator | None
    ) -> Decision:
        scene, candidates = encoding
        assert candidates is not None
        batch, count = torch.arange(len(scene), device=scene.device), candidates.shape[1]
        scores = self.score(candidates).float().squeeze(-1)
        if "mask" in observations:
            scores = scores.masked_fill(observations["mask"] == 0, -1e9)
        log_choices = torch.cat([scores, self.stop(scene).float()], dim=1).log_softmax(-1)
        choices = log_choices.exp()

        if actions is not None:
            rows = actions[:, 0].long()
        elif generator is not None:
            draws = torch.rand(len(scene), 1, generator=generator).to(scene.device)
            rows = (choices.cumsum(-1)[:, :count] <= draws).sum(-1)
        else:  # going on is split among many seeds, so stop must outweigh them all together
            rows = torch.where(choices[:, count] > 0.5, count, typical_favourite(scores))
        mean = self.mean(torch.cat([scene, candidates[batch, rows.clamp(max=count - 1)]], dim=1)).float()
        if actions is None:
            actions = torch.cat([rows[:, None], self.gaussian.draw(mean, generator)], dim=1)

        grows = rows < count  # after a stop the parameters have no effect
        log_probabilities = log_choices[batch, rows] + grows * self.gaussian.log_probability(mean, actions[:, 1:])
        entropies = self.gaussian.entropy() - (choices * log_choices).sum(-1)
        return Decision(actions, log_probabilities, entropies, self.value(scene).float().squeeze(-1))

    def to_environment(self, actions: np.ndarray) -> dict[str, np.ndarray]:
        return {"seed": actions[:, 0].astype(np.int64), "parameters": actions[:, 1:]}

    def from_environment(self, actions: Any) -> np.ndarray:
        return np.column_stack([actions["seed"], actions["parameters"]]).astype(np.float32)
