# @package _global_
# The bundled classifier. Needs data.scenes.nyu.path=DIR, and the `scanner` and `vision` extras. See docs/naming.md.
defaults:
  - /scenes/nyu@data.scenes.nyu
  - /scenes/scans@data.scenes.scans
  - /scenes/furniture@data.scenes.furniture
  - override /descriptors: [furniture, context, class_head, pictures]
  - _self_

data:
  path: null
  model: null  # the segmenter: a run folder, a model file or zoo/NAME; null is the bundled one
  vision_model: null  # a folder with the picture model; null for the hub's
  cache_dir: ${user_cache:}  # for each scene's examples and the pictures' embeddings; null turns the cache off
  leave_out: []  # classes not to learn
  # Of each source. cut: the training scenes that the segmenter cuts objects from; all give their true objects.
  # pictured: the true objects that get one picture. pictured_held_out: the validation segments that get every one.
  shares:
    nyu: {cut: 0.2, pictured: 0.35, pictured_held_out: 0.7}
    scans: {cut: 0.15, pictured: 0.15, pictured_held_out: 0.3}
  scenes:
    nyu:
      validation_share: 0.1  # as for the segmenter, whose class head is too good on its own training frames
    scans:
      train: 120
      validation: 16
    furniture:
      train: 120
      validation: 16
      procedural: 0.6
descriptors:
  furniture:
    cost: [3.0, 2.0]
    network: {epochs: 32, hidden: 128, members: 2, noise: 0.4, dropout: 0.3, decay: 0.3, exemplars: 24}
shape:
  guess_unit: true
novelty:  # the class `object` takes most unknown things, so only the strangest count as new
  threshold: 0.99
  second_check: [furniture]
naming:
  sure: 0.2
  odds: 0.25
  structure: 0.5
  rewarded: true
agent:
  time_limit: 10.0  # the reward falls to 0 there, so a picture has to be worth 0.85 points
  confidence_bins: 10
  random_episodes: 100_000
  greedy_episodes: 200_000
