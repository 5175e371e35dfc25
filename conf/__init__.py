"""Hydra configuration groups, installed as `regrow.conf`."""
