"""Naming objects: keypoints, descriptors, bags of words, SVMs and the Q-learning agent (Garstka and Peters 2015)."""
