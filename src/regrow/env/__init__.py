"""The region-growing environment and its parts: growers, observations, actions and rewards."""
