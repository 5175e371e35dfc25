# @package _global_
# From the paper's agent to ours, step 1: point at a seed instead of regressing its position.
defaults:
  - tiator2020
  - override /policy: pointer
  - _self_
