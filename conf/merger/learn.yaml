# Supervised training of the network that merges patches. It runs before PPO.
_target_: merger_training
total_steps: 14_000  # scenes merged
updates: 3  # gradient steps for each of them
batch_pairs: 6144
learning_rate: 3.0e-3
weight_decay: 0.06
dropout: 0.07
muon: true  # for the hidden layers; false leaves them to AdamW too
agent_share: 0.1  # of the scenes, kept from the merger so that the agent meets its honest mistakes
calibrate: true  # fit the output layers once more, on those scenes
