# @package _global_
# The paper's last experiment: Table 5 on all four scenes, scenes.path=DIR.
defaults:
  - tiator2020
  - _self_

validations: 50
