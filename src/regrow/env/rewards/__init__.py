"""What the agent earns. True labels reach training here."""
