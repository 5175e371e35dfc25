# @package _global_
# Adapt the bundled model to your own labelled scans, such as the editor's: scenes.path=DIR. It ends with its gain.
defaults:
  - objects
  - override /scenes: folder
  - _self_

init: bundled
keep_design: true  # its grower, observation, network and policy, unless the command line chooses others
validations: 1
merger:  # for about ten scenes: with longer or larger steps, it forgets more than it learns
  total_steps: 60
  updates: 2
  learning_rate: 1.5e-4
  agent_share: 0.0  # few scenes, and a policy that is trained already
reward:  # as for the bundled model
  region_cost: 0.25
  spoil_cost: 0.2
  point_weight: 0.2
algo:
  total_steps: 10_000
  learning_rate: 1.0e-4
