# Spin images (Johnson and Hebert 1998).
spin:
  _target_: regrow.classification.descriptors.spin.SpinImage
  radius: ${local.radius}
  keypoints: ${local.keypoints}
  cost: [0.18, 0.18]
