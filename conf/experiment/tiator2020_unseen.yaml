# @package _global_
# The four-scene run, scored on two unseen rooms (Figure 8). The paper's two were not published, so these are generated.
defaults:
  - tiator2020_four_scenes
  - /scenes@validation_scenes: generated
  - _self_

validation_scenes:
  validation: 2
  test: 2
