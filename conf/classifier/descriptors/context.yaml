# Shape, colour, and what the object stands on, hangs on and is near. For the objects of a segmented scan.
context:
  _target_: context
  cost: [3.0, 0.0]
  network: {epochs: 14, hidden: 128, members: 3, noise: 0.5, dropout: 0.3, decay: 0.3}
