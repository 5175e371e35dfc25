# Equation 2: every point counts the same.
_target_: regrow.env.rewards.matching.GlobalReward
penalty: 0.0125
penalty_timing: both  # final, reached or both
