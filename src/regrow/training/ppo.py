"""Proximal policy optimisation (Schulman et al. 2017)."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor

from regrow.errors import DivergedError, RegrowError, require_count
from regrow.networks.heads import Decision
from regrow.networks.policy import Policy
from regrow.training.rollout import Collector, Rollout


@dataclass(frozen=True)
class PPOSettings:
    total_steps: int  # of the environments, summed over all processes
    rollout_steps: int  # of each environment, between updates
    minibatch_size: int
    epochs: int
    learning_rate: float
    anneal: bool  # let the learning rate fall linearly to 0
    gamma: float
    gae_lambda: float
    clip: float
    entropy_weight: float
    value_weight: float
    max_gradient_norm: float

    def __post_init__(self) -> None:
        for name in ("total_steps", "rollout_steps", "minibatch_size", "epochs"):
            require_count(f"algo.{name}", getattr(self, name))
        for name, value in vars(self).items():
            most = 1 if name in ("anneal", "gamma", "gae_lambda") else math.inf
            if not isinstance(value, int | float) or not 0 <= value <= most:
                raise RegrowError(f"algo.{name} must be a number from 0 to {most}, not {value!r}")


def ppo_loss(decision: Decision, batch: Rollout, settings: PPOSettings) -> tuple[Tensor, dict[str, Tensor]]:
    """Equation 9 of the PPO paper, to be minimised, and figures that show how far the policy has moved."""
    advantages = batch.advantages
    if len(advantages) > 1:
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    log_ratio = decision.log_probabilities - batch.log_probabilities
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
    policy_loss = -torch.minimum(ratio * advantages, clipped * advantages).mean()
    value_loss = (decision.values - batch.returns).square().mean()
    entropy = decision.entropies.mean()
    loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
    with torch.no_grad():
        figures = {"policy_loss": policy_loss.detach(), "value_loss": value_loss.detach(), "entropy": entropy.detach()}
        return loss, figures | {
            "kl": (ratio - 1 - log_ratio).mean(),
            "clip_fraction": (ratio != clipped).float().mean(),
        }


class PPO(pl.LightningModule):
    """One Lightning epoch is one rollout and the updates on it. Each process has its own environments.

    As in Stable-Baselines3, and beyond the paper: advantages are normalised per minibatch, the gradient's norm is
    clipped, and Adam's ε is 1e-5. Values are not clipped.
    """

    def __init__(self, policy: Policy, env: VectorEnv[Any, Any, Any], settings: PPOSettings, seed: int) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.policy, self.env, self.settings, self.seed = policy, env, settings, seed
        self.steps = 0  # of the environments; Lightning's global_step counts the optimiser's
        self.metrics: dict[str, float] = {}  # of the last epoch, for callbacks to add to and report

    def setup(self, stage: str) -> None:
        seed = np.random.SeedSequence([self.seed, self.global_rank]).generate_state(1)[0]
        self.collector = Collector(self.env, int(seed))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.policy.parameters(), self.settings.learning_rate, eps=1e-5, fused=True)

    def train_dataloader(self) -> Iterable[int]:
        return range(1)

    def on_train_start(self) -> None:
        self.trainer.should_stop = self.steps >= self.settings.total_steps  # a finished run, resumed

    def training_step(self, _: int) -> None:
        settings, started = self.settings, time.perf_counter()
        rollout, returns = self.collector.collect(
            self.policy, settings.rollout_steps, settings.gamma, settings.gae_lambda
        )

        remaining = max(0, 1 - self.steps / settings.total_steps) if settings.anneal else 1
        self.trainer.optimizers[0].param_groups[0]["lr"] = settings.learning_rate * remaining
        updates = []
        for _ in range(settings.epochs):
            order = torch.randperm(len(rollout.actions), generator=self.collector.generator).to(self.device)
            updates += [self.update(rollout.select(rows)) for rows in order.split(settings.minibatch_size)]

        new_steps = len(rollout.actions) * self.trainer.world_size
        self.steps += new_steps
        self.trainer.should_stop |= self.steps >= settings.total_steps
        figures = {name: torch.stack([update[name] for update in updates]).mean() for name in updates[0]}
        figures["explained_variance"] = 1 - rollout.advantages.var(correction=0) / rollout.returns.var(correction=0)
        self.metrics = {f"train/{name}": float(self._mean(value)) for name, value in figures.items()}
        total, episodes = self._mean(torch.tensor([sum(returns), len(returns)], device=self.device))
        self.metrics["train/return"] = float(total / episodes)
        self.metrics["train/learning_rate"] = settings.learning_rate * remaining
        self.metrics["train/steps_per_second"] = new_steps / (time.perf_counter() - started)

    def update(self, batch: Rollout) -> dict[str, Tensor]:
        """Take one gradient step on a minibatch."""
        torch.clear_autocast_cache()  # one autocast spans the epoch, and would keep casts of older weights
        loss, figures = ppo_loss(self.policy(batch.observations, batch.actions), batch, self.settings)
        optimizer: Any = self.optimizers()
        optimizer.zero_grad()
        self.manual_backward(loss)
        norm = torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.settings.max_gradient_norm, foreach=True)
        if not norm.isfinite():
            raise DivergedError
        optimizer.step()
        return figures

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        collectors = [self.collector.state_dict()] * self.trainer.world_size
        if self.trainer.world_size > 1:
            torch.distributed.all_gather_object(collectors, collectors[0])
        checkpoint["regrow"] = {"steps": self.steps, "collectors": collectors}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        state = checkpoint["regrow"]
        if len(state["collectors"]) != self.trainer.world_size:
            raise RegrowError(f"cannot resume: the run began with {len(state['collectors'])} processes")
        self.steps = state["steps"]
        self.collector.load_state_dict(state["collectors"][self.global_rank])

    def _mean(self, value: Tensor) -> Tensor:
        """Over all processes."""
        return self.trainer.strategy.reduce(value.float(), reduce_op="mean")
