# Spin images (Johnson and Hebert 1998).
spin:
  _target_: regrow.classification.descriptors.spin.SpinImage
  radius: ${local.radius}
  keypoints: ${local.keypoints}
  cost: ${local_costs.spin.${local.keypoints}}
