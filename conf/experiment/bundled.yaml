# @package _global_
# The bundled model: experiment=objects with real frames beside the virtual scans. Needs scenes.sources.nyu.path=DIR.
defaults:
  - objects
  - override /scenes: mix
  - override /grower: proposal
  - override /observation: proposals
  - _self_

validations: 2
reward:
  region_cost: 0.25  # about half the panoptic quality on real rooms
  spoil_cost: 0.2
  point_weight: 0.2
algo:
  total_steps: 300_000
