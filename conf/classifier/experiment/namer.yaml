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
  cache_dir: ${user_cache:}  # for segmented scenes and the pictures' embeddings; null turns the cache off
  pictured: {nyu: 0.9, scans: 0.2}  # the share of each source's true objects that a picture is taken of
  leave_out: []  # classes not to learn
  scenes:
    nyu:
      validation_share: 0.1  # as for the segmenter, whose class head is too good on its own training frames
    scans:
      train: 180
      validation: 12
      shares: {phone: 0.3, headset: 0.2, frame: 0.0, laser: 0.2, room: 0.3, view: 0.0, table: 0.0, sparse: 0.0}
    furniture:
      train: 150
      validation: 12
      procedural: 0.6
descriptors:
  furniture:
    cost: [3.0, 2.0]
    network: {epochs: 14, hidden: 128, members: 2, noise: 0.5, dropout: 0.3, decay: 0.3, exemplars: 24}
shape:
  guess_unit: true
novelty:  # the class `object` takes most unknown things, so only the strangest count as new
  threshold: 0.99
  second_check: [furniture]
naming:
  sure: 0.35
  odds: 0.8
  structure: 0.6
  rewarded: true
agent:
  time_limit: 5.0  # so a picture has to be worth 1.7 points
  confidence_bins: 10
  random_episodes: 100_000
  greedy_episodes: 200_000
