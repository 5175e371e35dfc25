# A warm start: before PPO, copy the moves of a search that knows the true labels.
episodes: 64
trials: 256  # regions that the search tries at each step
epochs: 40
minibatch_size: 64
learning_rate: 2.0e-3
