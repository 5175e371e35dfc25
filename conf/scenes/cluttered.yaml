# The benchmark: laser scans of rooms that show 30 or more objects. Its test split is fixed, so that scores compare.
# scans.yaml explains the options.
_target_: scans
train: 100
validation: 10
test: 20
seed: 30
shares: {room: 1.0}
catalogue: /usr/share/sweethome3d/furniture
procedural: 0.0
clutter: [1.0, 1.6]
least_objects: 30
stations: [3, 5]
handheld: 0.0
incomplete: 0.0
colour: 0.6
normals: 0.0
thinned: 0.0
