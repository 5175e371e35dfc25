"""Our PPO on one of Gymnasium's own tasks, with the policy that Stable-Baselines3 uses there by default."""

import gymnasium
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import ClipAction, TransformObservation
from torch import nn

from regrow.networks.base import Encoding, Network
from regrow.networks.heads import Decision, DiagonalGaussian, Head, output_layer
from regrow.networks.policy import Policy


def vector_task(name, count, **options):
    def make():
        env = ClipAction(gymnasium.make(name, **options))
        return TransformObservation(
            env, lambda state: {"state": state}, gymnasium.spaces.Dict(state=env.observation_space)
        )

    return SyncVectorEnv([make] * count, autoreset_mode=AutoresetMode.SAME_STEP)


class Identity(Network):
    def forward(self, observations, candidates=True):
        return Encoding(observations["state"], None)


class TwoTowers(Head):
    points = False

    def __init__(self, inputs, outputs):
        super().__init__()
        self.actor, self.critic = self.tower(inputs, outputs, 0.01), self.tower(inputs, 1, 1)
        self.gaussian = DiagonalGaussian(outputs, 1.0)

    @staticmethod
    def tower(inputs, outputs, gain):
        hidden = output_layer(inputs, 64, 2**0.5), nn.Tanh(), output_layer(64, 64, 2**0.5), nn.Tanh()
        return nn.Sequential(*hidden, output_layer(64, outputs, gain))

    def forward(self, encoding, observations, actions, generator):
        mean = self.actor(encoding.scene)
        actions = self.gaussian.draw(mean, generator) if actions is None else actions
        entropies, values = self.gaussian.entropy().expand(len(mean)), self.critic(encoding.scene)[:, 0]
        return Decision(actions, self.gaussian.log_probability(mean, actions), entropies, values)


def two_tower_policy(env, seed):
    torch.manual_seed(seed)
    return Policy(
        Identity(), TwoTowers(env.single_observation_space["state"].shape[0], env.single_action_space.shape[0])
    )
