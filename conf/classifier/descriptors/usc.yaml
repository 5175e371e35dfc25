# Unique shape contexts (Tombari 2010).
usc:
  _target_: regrow.classification.descriptors.shape_context.UniqueShapeContext
  radius: ${local.radius}
  keypoints: ${local.keypoints}
  cost: ${local_costs.usc.${local.keypoints}}
