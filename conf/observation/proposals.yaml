# Regions that overlap and conflict. For env=regions, with grower=proposal.
_target_: proposals
count: 16  # rows
rivals: 4  # regions around each node that is shown
points: 1  # rows for each region, each with one of its nodes
