# Nodes are regions: patches, merged by a graph network. Unit, vertical and resolution come from each scan.
num_envs: 128
max_steps: null  # follows the scene
preprocessing:  # all of it is saved with the model
  _target_: region_graph
  width: 96  # of the merger
  layers: 4
  patch_width: 48  # of the smaller network that takes the first two rounds; null leaves them to the merger
  features: [sides, colour, hints]  # beside shape. With box, heights count from the scene's box and not from its floor
  classes: [  # of the merger's class head
    object, floor, ceiling, wall, air conditioner, bag, ball, bathtub, bed, bin, blinds, book, box, cabinet, chair,
    clothes, counter, curtain, door, lamp, mirror, paper, person, picture, pillow, plant, range hood, refrigerator,
    rug, screen, shelf, sink, sofa, table, toilet, towel, vase, whiteboard, window,
  ]
  oversegmentation:
    voxels: 100_000  # what a dense scan is thinned to, within voxel_sizes
    voxel_sizes: [0.004, 0.03]  # metres
    voxels_along: 300  # at most, along the scene: near a scanner the points are closer than their noise
    neighbours: 12  # of a voxel
    patches: 1200  # how many full patches a scene should make, within patch_points
    patch_points: [12, 80]
    angle_degrees: 25.0  # how far a voxel may differ from its patch's seed: in its normal,
    thickness: 0.35  # in spacings from the plane,
    colour_step: 0.14  # and in colour, with channels from 0 to 1
    sparse_points: 20_000  # a cloud of so few points, at one to a voxel, is not put on a grid
    sparse_partitions: 5  # and is oversegmented so many times; the most typical result goes on
    trim: 0.004  # the share of voxels that may lie outside each face of the scene's box
  merging:
    thresholds: [0.93, 0.92, 0.89, 0.83, 0.74, 0.63, 0.52, 0.41, 0.3, 0.17]  # how sure, round by round
    sure_rounds: 3  # these leave the agent's nodes, and the other rounds are a tree above them
    adopt: 0.3  # how sure the merger must be to add a node that the agent left to a segment
    keep_area: 0.4  # m²: a larger region that the agent left becomes a segment all the same
    proposals: [tree, planes, smooth, unions]  # further regions for the agent, which overlap those of the tree
