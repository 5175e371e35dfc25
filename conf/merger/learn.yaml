# Supervised training of the network that merges patches. It runs before PPO.
_target_: regrow.training.merger_training.MergerSettings
total_steps: 20_000  # scenes merged
updates: 2
batch_pairs: 3000
learning_rate: 3.0e-3
weight_decay: 0.03
agent_share: 0.15
