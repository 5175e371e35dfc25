# Fast point feature histograms (Rusu 2009).
fpfh:
  _target_: regrow.classification.descriptors.fpfh.FPFH
  radius: ${local.radius}
  keypoints: ${local.keypoints}
  cost: [0.02, 1.69]
