# @package _global_
# The agent of Tiator 2020 as published, with Table 5. Its run on scene 1 is scenes.path=DIR/scene_0.csv.
defaults:
  - override /scenes: folder
  - override /env: paper
  - override /network: pointnet_paper
  - override /policy: gaussian

wall_share: 0.3
validations: 100
scenes:
  validation_share: 0
env:
  num_envs: 32  # times rollout_steps: the buffer of 1,024
reward:
  penalty_timing: reached
algo:
  total_steps: 1_600_000
  rollout_steps: 32
  minibatch_size: 64
  epochs: 4
  learning_rate: 2.5e-4
  anneal: false
  gamma: 0.9
  gae_lambda: 0.95
  entropy_weight: 0.0001
