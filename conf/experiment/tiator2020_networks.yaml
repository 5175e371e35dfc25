# @package _global_
# The paper's first experiment (Figure 6): Equation 2 and the defaults of stable-baselines' PPO2, on scene 1.
# Sweep it with -m network=pointnet_paper,ldgcnn_paper,voxel3d_paper scenes.path=DIR/scene_0.csv.
defaults:
  - tiator2020
  - override /reward: global
  - _self_

env:
  num_envs: 1
algo:
  rollout_steps: 128
  minibatch_size: 32
  gamma: 0.99
  entropy_weight: 0.01
