"""Metrics, and the agents that a trained one is compared with."""
