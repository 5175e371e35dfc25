"""PPO as a Lightning module, and everything around a training run."""
