# W&B beside metrics.csv. Nothing leaves the machine until you set mode=online or run `wandb sync`.
wandb:
  mode: offline
  project: regrow
  entity: null
  group: null
  tags: []
