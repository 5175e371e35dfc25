"""Our PPO and Stable-Baselines3's on Gymnasium's Pendulum-v1, with the same policy and settings, over 3 seeds.

python scripts/benchmarks/control.py
"""

import sys
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
import stable_baselines3
import torch
from stable_baselines3.common.env_util import make_vec_env

from regrow.training.fitting import make_trainer
from regrow.training.ppo import PPO, PPOSettings

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from plain.control import two_tower_policy, vector_task
from plain.peer import peer_settings

TASK, ENVIRONMENTS = "Pendulum-v1", 8
SETTINGS = PPOSettings(
    total_steps=163_840,
    rollout_steps=256,
    minibatch_size=128,
    epochs=10,
    learning_rate=1e-3,
    anneal=False,
    gamma=0.9,
    gae_lambda=0.95,
    clip=0.2,
    entropy_weight=0.0,
    value_weight=0.5,
    max_gradient_norm=0.5,
)


def ours(seed):
    env = vector_task(TASK, ENVIRONMENTS)
    policy = two_tower_policy(env, seed)
    make_trainer({"accelerator": "cpu"}, Path(tempfile.gettempdir())).fit(PPO(policy, env, SETTINGS, seed))
    return lambda states: policy(policy.as_tensors({"state": states})).actions.detach().numpy()


def theirs(seed):
    env = make_vec_env(TASK, ENVIRONMENTS, seed)
    model = stable_baselines3.PPO("MlpPolicy", env, **peer_settings(SETTINGS), seed=seed).learn(SETTINGS.total_steps)
    return lambda states: model.predict(states, deterministic=True)[0]


def greedy_return(act):
    """The mean over the same 100 episodes."""
    env = gymnasium.make_vec(TASK, 100)
    states, total = env.reset(seed=1000)[0], 0
    for _ in range(200):
        states, rewards, *_ = env.step(act(states))
        total += rewards.mean()
    return total


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name, learn in (("regrow", ours), ("Stable-Baselines3", theirs)):
        returns = [greedy_return(learn(seed)) for seed in range(3)]
        print(f"{name:18} mean return {np.mean(returns):7.1f}   seeds {np.round(returns, 1)}")
