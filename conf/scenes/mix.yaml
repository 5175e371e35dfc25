# Several sources as one: scenes.sources.nyu.path=DIR. See docs/data.md.
defaults:
  - scans@sources.scans
  - nyu@sources.nyu
  - _self_

_target_: mix
weights:  # how much of training each source gets, however many scenes it has
  scans: 0.72
  nyu: 0.28
