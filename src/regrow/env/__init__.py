"""The region-growing environment and its parts: growers, observations, actions and rewards."""

import gymnasium

ENV_ID = "regrow/RegionGrowing-v0"

gymnasium.register(
    ENV_ID,
    entry_point="regrow.env.registered:RegionGrowingEnv",
    vector_entry_point="regrow.env.registered:make_vector_env",
)
