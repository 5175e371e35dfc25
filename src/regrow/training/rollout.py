"""Collect experience from any Gymnasium vector environment, and estimate its advantages."""

from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.vector import AutoresetMode, VectorEnv
from torch import Tensor

from regrow.env.vector import RegionGrowingVectorEnv
from regrow.errors import RegrowError
from regrow.networks.policy import Policy


class Rollout(NamedTuple):
    """Steps of all environments along one axis."""

    observations: dict[str, Tensor]
    actions: Tensor
    log_probabilities: Tensor
    advantages: Tensor
    returns: Tensor  # the critic's targets

    def select(self, rows: Tensor) -> "Rollout":
        observations = {name: tensor.index_select(0, rows) for name, tensor in self.observations.items()}
        return Rollout(observations, *(tensor[rows] for tensor in self[1:]))


def generalised_advantages(
    rewards: np.ndarray, values: np.ndarray, ended: np.ndarray, gamma: float, gae_lambda: float
) -> np.ndarray:
    """GAE (Schulman et al. 2016) for (T, L) rewards and episode ends, and (T + 1, L) values."""
    advantages = np.zeros_like(values)
    for step in reversed(range(len(rewards))):
        discount = gamma * ~ended[step]
        error = rewards[step] + discount * values[step + 1] - values[step]
        advantages[step] = error + discount * gae_lambda * advantages[step + 1]
    return advantages[:-1]


class Collector:
    """Keeps episodes running from one rollout to the next. Observations are dictionaries of arrays."""

    def __init__(self, env: VectorEnv[Any, Any, Any], seed: int) -> None:
        if env.metadata.get("autoreset_mode") != AutoresetMode.SAME_STEP:
            raise RegrowError("PPO needs same-step autoreset: the other modes put dummy steps into the rollout")
        self.env = env
        self.observations, _ = env.reset(seed=seed)
        self.generator = torch.Generator().manual_seed(seed)
        self.running_returns = np.zeros(env.num_envs)

    @torch.no_grad()
    def collect(self, policy: Policy, steps: int, gamma: float, gae_lambda: float) -> tuple[Rollout, list[float]]:
        """Step every environment `steps` times. Also return the undiscounted return of each episode that ended."""
        seen, decisions, episode_returns = [], [], []
        rewards, ended = np.zeros((steps, self.env.num_envs)), np.zeros((steps, self.env.num_envs), bool)
        for step in range(steps):
            seen.append(policy.as_tensors(self.observations))
            decisions.append(policy(seen[-1], generator=self.generator))
            actions = policy.head.to_environment(decisions[-1].actions.cpu().numpy())
            self.observations, rewards[step], terminated, truncated, info = self.env.step(actions)
            ended[step] = terminated | truncated
            self.running_returns += rewards[step]
            episode_returns += self.running_returns[ended[step]].tolist()
            self.running_returns[ended[step]] = 0

            # An episode that was only cut off would have gone on earning.
            if (cut := truncated & ~terminated).any():
                last = {name: np.stack([final[name] for final in info["final_obs"][cut]]) for name in seen[-1]}
                rewards[step, cut] += gamma * policy(policy.as_tensors(last)).values.cpu().numpy()

        decisions.append(policy(policy.as_tensors(self.observations)))
        values = torch.stack([decision.values for decision in decisions])
        estimates = generalised_advantages(rewards, values.cpu().numpy(), ended, gamma, gae_lambda)
        advantages = torch.as_tensor(estimates, device=values.device)
        rollout = Rollout(
            {name: torch.cat([observations[name] for observations in seen]) for name in seen[0]},
            torch.cat([decision.actions for decision in decisions[:-1]]),
            torch.cat([decision.log_probabilities for decision in decisions[:-1]]),
            advantages.flatten(),
            (advantages + values[:-1]).flatten(),
        )
        return rollout, episode_returns

    def state_dict(self) -> dict[str, Tensor]:
        """All that the next rollout depends on, though only our own environment has a state to save."""
        arrays = {name: torch.tensor(array) for name, array in self._arrays().items()}
        return arrays | {"generator": self.generator.get_state()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        arrays = self._arrays()
        if arrays and not np.array_equal(arrays["outline"], state["outline"]):
            raise RegrowError("cannot resume: the scenes are no longer those that the run began with")
        for name, array in arrays.items():
            array[...] = state[name].cpu().numpy()
        self.generator.set_state(state["generator"].cpu())

    def _arrays(self) -> dict[str, np.ndarray]:
        env = self.env
        if not isinstance(env, RegionGrowingVectorEnv):
            return {}
        observations = {f"observations/{name}": array for name, array in self.observations.items()}
        return {**env.state(), **observations, "outline": env.outline(), "running_returns": self.running_returns}
