# Adds up calibrated scores, knows how sure it is, and may stop.
evidence: accumulate
time_limit: 0.1  # seconds. The reward falls to 0 at the limit, so here 1 ms is worth one point of accuracy
property_bins: 1  # for each of the eight global properties; 1 leaves them out of the state
confidence_bins: 7  # the doubt halves from each to the next; 1 leaves it out of the state
random_episodes: 200_000
greedy_episodes: 400_000  # these follow, and take a random action with the probability epsilon
epsilon: 0.25
rehearsals: 32  # random episodes on known objects, after each object that the classifier is asked to learn from
