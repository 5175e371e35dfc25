# @package _global_
# Step 3: the small PointNet. Our PPO settings then make it experiment=paper_scenes.
defaults:
  - tiator2020
  - override /policy: pointer
  - override /network: pointnet
  - _self_
