# @package _global_
# zoo/regions: experiment=objects with real frames beside the virtual scans. Needs scenes.sources.nyu.path=DIR.
defaults:
  - objects
  - override /scenes: mix
  - override /grower: affinity  # given the others, the agent lumps together what it is unsure of
  - _self_

validations: 2
grower:
  lean: [-0.1, 0.1]
reward:
  region_cost: 0.25  # about half the panoptic quality on real rooms
  point_weight: 0.1
algo:
  total_steps: 300_000
