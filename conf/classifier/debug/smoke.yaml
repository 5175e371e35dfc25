# @package _global_
# Runs every part once, in seconds, and learns little.
folds: 2
data:
  max_objects: 256
shape:
  max_points: 128
svm:
  words: 4
agent:
  random_episodes: 400
  greedy_episodes: 0
