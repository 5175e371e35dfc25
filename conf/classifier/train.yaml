# The root config of `regrow train-classifier`. See docs/classification.md.
defaults:
  - _self_
  - descriptors: [size, profile, occupancy, normal_grid, views, principal_grid, pairs, spin, 3dsc, pfh, fpfh, usc, shot]
  - agent: adaptive
  - logger: wandb
  - experiment: null
  - debug: null
  - override hydra/job_logging: stdout

seed: 0
init: null  # a classifier trained on the same data: keep all that it has learned, and add the descriptors it lacks
imports: []  # modules of your own that hold a descriptor
folds: 5  # scores are calibrated, and the agent learns, on objects that the SVMs have not seen

data:
  path: ???  # DIR/<class>/<file>, or DIR/<class>/<instance>/<file>
  max_objects: 6000  # beyond it, the largest classes are thinned evenly
  scenes: null  # labelled scenes to cut objects from, beside or in place of the path: see experiment/namer.yaml

shape:  # lengths are multiples of an object's resolution
  max_points: 1024
  given_normals: false  # estimate all normals, so that files with and without them look alike
  guess_unit: false  # take a file that declares no unit to be as large as furniture, in m, cm or mm
  normal_radius: 5.0
  grid_spacing: 8.0

local:  # what the six local descriptors share
  keypoints: grid  # or iss
  radius: 15.0

svm:
  words: 64  # in each local descriptor's vocabulary
  penalty: 10.0  # C
  width: 1.0  # of the Gaussian kernel, in median squared distances between training objects
  balanced: false  # weigh a class and the rest alike

novelty:  # shares of the known objects that fit their class better
  doubt: 0.8  # above it, an accumulating agent's answer gets the second check
  threshold: 0.95  # above it after that check, an object is new
  second_check: [profile, occupancy, normal_grid, views, principal_grid, pairs, pfh, shot]  # those it has

naming:  # when `regrow segment --name` gives a name, and not `object`
  sure: 0.4  # the least probability
  odds: 3.0  # and the least multiple of the probability of `object`
  structure: 1.0  # above this probability, what the segmenter took for structure becomes a named object
  rewarded: false  # pay the agent for those names, and not for the likeliest class

# The cost model: [ms per object, ms per 1,000 points] of the shared work here, and of a descriptor in its own file.
# A cost that is null is measured, and then differs a little from run to run.
measure_costs: false  # measure them all
stage_costs:
  resolution: [0.1, 0.32]
  normals: [0.39, 0.37]
  keypoints: ${local_costs.keypoints.${local.keypoints}}
  box: [0.12, 0.07]
local_costs:  # these depend on the kind of keypoint
  keypoints: {grid: [0.12, 0.18], iss: [0.07, 0.58]}
  spin: {grid: [0.18, 0.18], iss: [0.12, 0.18]}
  3dsc: {grid: [0.2, 1.1], iss: [0.08, 0.79]}
  pfh: {grid: [0.0, 4.02], iss: [0.0, 2.24]}
  fpfh: {grid: [0.02, 1.69], iss: [0.0, 1.55]}
  usc: {grid: [0.2, 1.39], iss: [0.15, 0.92]}
  shot: {grid: [0.15, 0.32], iss: [0.08, 0.25]}

hydra:
  searchpath: [pkg://regrow.conf]  # for the logger group
  job_logging:
    root:
      level: WARNING
  output_subdir: null  # the run saves its resolved config itself
  run:
    dir: outputs/train-classifier/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/train-classifier/${now:%Y-%m-%d_%H-%M-%S_%f}
    subdir: ${hydra.job.num}
