# For env=regions. In point spacings.
_target_: regrow.env.growers.regional.ProximityGrower
reach: [0.5, 6]
