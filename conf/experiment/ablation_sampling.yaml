# @package _global_
# Step 2: the paper's PointNet sees 128 unsegmented points, drawn afresh at each step without true labels.
defaults:
  - ablation_size
  - _self_

network:  # the sizes of pointnet_paper
  transform_widths: [64, 128, 256]
  local_widths: [64]
  global_widths: [64, 128]
  point_widths: [64, 16]
  scene_width: 128
