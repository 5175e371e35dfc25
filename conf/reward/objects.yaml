# Every true segment counts the same, however small.
_target_: objects
region_cost: 0.35
spoil_cost: 0.0  # for each other true segment that a region swallows
point_weight: 0.3  # the share of Equation 3 in the reward
penalty: 0.0
penalty_timing: both
