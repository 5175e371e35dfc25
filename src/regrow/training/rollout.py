"""Collect experience from any Gymnasium vector environment, and estimate its advantages."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.vector import AutoresetMode, VectorEnv
from torch import Tensor

from regrow.env.vector import RegionGrowingVectorEnv
from regrow.errors import RegrowError
from regrow.networks.policy import Policy
from regrow.training.episode_log import EpisodeLog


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
            raise RegrowError("training needs same-step autoreset: the other modes put dummy steps into the rollout")
        self.env = env
        self.observations, _ = env.reset(seed=seed)
        self.generator = torch.Generator().manual_seed(seed)
        self.log = EpisodeLog(env.num_envs)

    @torch.no_grad()
    def collect(self, policy: Policy, steps: int, gamma: float, gae_lambda: float) -> Rollout:
        """Step every environment `steps` times, and estimate advantages with the critic."""
        seen, decisions = [], []
        rewards, ended = np.zeros((steps, self.env.num_envs)), np.zeros((steps, self.env.num_envs), bool)
        for step in range(steps):
            seen.append(policy.as_tensors(self.observations))
            decisions.append(policy(seen[-1], generator=self.generator))
            actions = policy.head.to_environment(decisions[-1].actions.cpu().numpy())
            self.observations, rewards[step], terminated, truncated, info = self.env.step(actions)
            ended[step] = terminated | truncated
            self.log.add_step(rewards[step], ended[step])

            # An episode that was only cut off would have gone on earning.
            if (cut := truncated & ~terminated).any():
                last = {name: np.stack([final[name] for final in info["final_obs"][cut]]) for name in seen[-1]}
                rewards[step, cut] += gamma * policy(policy.as_tensors(last)).values.cpu().numpy()

        decisions.append(policy(policy.as_tensors(self.observations)))
        values = torch.stack([decision.values for decision in decisions])
        estimates = generalised_advantages(rewards, values.cpu().numpy(), ended, gamma, gae_lambda)
        advantages = torch.as_tensor(estimates, device=values.device)
        return Rollout(
            _joined(seen),
            torch.cat([decision.actions for decision in decisions[:-1]]),
            torch.cat([decision.log_probabilities for decision in decisions[:-1]]),
            advantages.flatten(),
            (advantages + values[:-1]).flatten(),
        )

    @torch.no_grad()
    def collect_groups(self, policy: Policy, size: int, advantages_of: Callable[[np.ndarray], np.ndarray]) -> Rollout:
        """Play one whole episode in every environment, in groups of `size` that share a scene.

        Each step gets its episode's advantage, which comes from the (groups, size) returns.
        """
        env = self.env
        if not isinstance(env, RegionGrowingVectorEnv):
            raise RegrowError("groups of episodes need regrow's own environment, which can choose their scene")
        groups = np.arange(env.num_envs) // size
        for group, draw in enumerate(torch.randint(2**31, (env.num_envs // size,), generator=self.generator).tolist()):
            options = {"scene": draw % len(env.graph.bounds), "reset_mask": groups == group}
            self.observations, _ = env.reset(seed=draw, options=options)

        seen, decisions, played = [], [], []
        running, returns = np.arange(env.num_envs), np.zeros(env.num_envs)
        while len(running):
            seen.append(policy.as_tensors({name: array[running] for name, array in self.observations.items()}))
            decisions.append(policy(seen[-1], generator=self.generator))
            played.append(running)
            # An environment that is done takes another's action, and what comes of that is ignored.
            rows = np.searchsorted(running, np.arange(env.num_envs)).clip(max=len(running) - 1)
            actions = policy.head.to_environment(decisions[-1].actions.cpu().numpy()[rows])
            self.observations, rewards, ended, _, _ = env.step(actions)
            returns[running] += rewards[running]
            running = running[~ended[running]]

        episode = np.concatenate(played)
        self.log.add_episodes(returns, np.bincount(episode))
        log_probabilities = torch.cat([decision.log_probabilities for decision in decisions])
        advantages = advantages_of(returns.reshape(-1, size)).ravel()
        targets = (log_probabilities.new_tensor(values[episode]) for values in (advantages, returns))
        return Rollout(_joined(seen), torch.cat([each.actions for each in decisions]), log_probabilities, *targets)

    def state_dict(self) -> dict[str, Tensor]:
        """All that the next rollout depends on, though only our own environment has a state to save."""
        arrays = {name: torch.tensor(array) for name, array in self._arrays().items()}
        return arrays | {"generator": self.generator.get_state(), "waiting": torch.tensor(self.log.waiting)}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        arrays = self._arrays()
        if isinstance(self.env, RegionGrowingVectorEnv) and not np.array_equal(arrays["outline"], state["outline"]):
            truth = slice(len(self.env.graph.node_start), None)
            if not np.array_equal(arrays["outline"][truth], state["outline"][truth]):
                raise RegrowError("cannot resume: the scenes are no longer those that the run began with")
            arrays = {}  # another version made other graphs of the same scenes, so the episodes under way start anew
        for name in arrays.keys() & state.keys():  # format 1 has no levels
            arrays[name][...] = state[name].cpu().numpy()
        self.generator.set_state(state["generator"].cpu())
        self.log.waiting = state["waiting"].cpu().numpy()

    def _arrays(self) -> dict[str, np.ndarray]:
        env, log = self.env, self.log
        if not isinstance(env, RegionGrowingVectorEnv):
            return {}
        observations = {f"observations/{name}": array for name, array in self.observations.items()}
        running = {"running_returns": log.running_returns, "running_lengths": log.running_lengths}
        return {**env.state(), **observations, "outline": env.outline(), **running}


def _joined(seen: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    return {name: torch.cat([observations[name] for observations in seen]) for name in seen[0]}
