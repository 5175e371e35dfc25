# @package _global_
# Adapt the bundled model to your own labelled scans: scenes.path=DIR.
defaults:
  - objects
  - override /scenes: folder
  - _self_

init: bundled
merger:
  total_steps: 1500
  learning_rate: 5.0e-4
  agent_share: 0.0  # few scenes, and a policy that is trained already
algo:
  total_steps: 100_000
  learning_rate: 1.0e-4
