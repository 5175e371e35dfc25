"""What the agent sees. Each network names its observation in its YAML file."""
