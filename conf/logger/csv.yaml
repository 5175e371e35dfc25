# metrics.csv alone.
wandb: null
