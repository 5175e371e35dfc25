"""Small neural networks in the place of the SVMs, for training sets of any size."""
