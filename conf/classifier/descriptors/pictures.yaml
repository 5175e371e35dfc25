# Three pictures of an object of a segmented scan, each from another eye if the scan has several. They need `--vision`.
picture:
  _target_: picture
  rank: 0
  margin: 1.7
  fade: 0.0
  cost: [85.0, 0.0]
  network: {epochs: 12, noise: 1.0, learning_rate: 0.0005, decay: 5.0, shared: pictures}
close_picture:
  _target_: picture
  rank: 1
  margin: 1.2
  fade: 0.6
  cost: ${descriptors.picture.cost}
  network: ${descriptors.picture.network}
wide_picture:
  _target_: picture
  rank: 2
  margin: 2.8
  fade: 0.0
  cost: ${descriptors.picture.cost}
  network: ${descriptors.picture.network}
