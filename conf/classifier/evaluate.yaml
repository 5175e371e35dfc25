# The root config of `regrow evaluate-classifier`. See docs/classification.md.
defaults:
  - _self_
  - agent@agents.adaptive: adaptive  # each learns anew for each time limit, on the model's known objects
  - agent@agents.garstka2015: garstka2015
  - override hydra/job_logging: stdout

model: null  # a run folder or model file; null is the bundled classifier
seed: 0
imports: []  # modules of your own that the model needs
time_limits: [0.002, 0.005, 0.02, 0.1, 0.5]  # seconds
data:
  path: ???  # objects that the model was not trained on: DIR/<class>/<file>
  max_objects: 6000

hydra:
  job_logging:
    root:
      level: WARNING
  output_subdir: null
  run:
    dir: outputs/evaluate-classifier/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/evaluate-classifier/${now:%Y-%m-%d_%H-%M-%S_%f}
    subdir: ${hydra.job.num}
