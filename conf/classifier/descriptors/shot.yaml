# Signatures of histograms of orientations (Tombari 2010).
shot:
  _target_: regrow.classification.descriptors.shot.SHOT
  radius: ${local.radius}
  keypoints: ${local.keypoints}
  cost: [0.15, 0.32]
