"""Point-cloud networks and the policy heads on top of them."""
