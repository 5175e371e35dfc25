# @package _global_
# SVMs on shape alone, for the scans of `regrow generate scenes=furniture`. See docs/naming.md.
defaults:
  - override /descriptors: [furniture]

data:
  max_objects: 10_000
shape:
  max_points: 2048
  guess_unit: true
svm:
  penalty: 5.0
  width: 0.8
novelty:  # the class `object` takes most unknown things, so only the strangest count as new
  threshold: 0.99
  second_check: []
agent:  # with one descriptor there is no order to learn
  random_episodes: 1000
  greedy_episodes: 0
