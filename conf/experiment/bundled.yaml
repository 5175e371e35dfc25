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
  region_cost: 0.12  # at more, the agent leaves out or lumps what it is unsure of, for no more PQ
  point_weight: 0.2
algo:
  total_steps: 300_000
  gamma: 0.7
