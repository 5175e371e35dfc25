# @package _global_
# Our agent with the paper's grower, trained and scored on the same scenes as in Tiator 2020. Needs scenes.path.
defaults:
  - override /scenes: folder
  - override /env: paper

scenes:
  validation_share: 0
algo:
  total_steps: 330_000
