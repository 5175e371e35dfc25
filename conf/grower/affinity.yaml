# For env=regions: how sure the merger must be.
_target_: regrow.env.growers.regional.AffinityGrower
threshold: [0.9, 0.1]
