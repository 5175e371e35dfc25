# The agent of section 3.2: it rejects classes with a negative SVM output, and cannot choose to stop.
evidence: reject
time_limit: 0.1
property_bins: 2
confidence_bins: 1
random_episodes: 200_000
greedy_episodes: 0
epsilon: 1.0
rehearsals: 32
