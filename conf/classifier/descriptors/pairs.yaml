# Distances and angles of point pairs, for objects in any orientation.
pairs:
  _target_: regrow.classification.descriptors.summaries.PointPairs
  cost: [0.58, 0.01]
