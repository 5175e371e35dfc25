# The spread of points over height. Needs z up.
profile:
  _target_: regrow.classification.descriptors.summaries.HeightProfile
  cost: [0.11, 0.03]
