# The paper's head (Figure 4): a Gaussian over a position and the grower's parameters.
_target_: regrow.networks.heads.GaussianHead
width: 8
deviation: 1.0
action:
  _target_: regrow.env.actions.Position
  query_neighbours: 30
