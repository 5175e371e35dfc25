# @package _global_
# Runs every part of PPO once, in seconds, and learns nothing.
max_scenes: 2
validations: 2
env:
  num_envs: 4
  max_steps: 6
algo:
  total_steps: 64
  rollout_steps: 8
  minibatch_size: 16
  epochs: 1
