# For env=regions. Both in point spacings.
_target_: regrow.env.growers.regional.PlaneGrower
reach: [1, 100]
distance: [0.2, 3]
