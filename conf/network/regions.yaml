# A small PointNet over candidate regions. For env=regions.
_target_: regrow.networks.pointnet.PointNet
local_widths: [64, 64]
point_widths: [64]
scene_width: 64
observation:
  _target_: regrow.env.observations.promising_regions.PromisingRegions
  count: 8
