# For observation=proposals: the agent takes a region as it was shown.
_target_: proposal
