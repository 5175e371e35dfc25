# Arguments of Lightning's Trainer.
accelerator: cpu
devices: 1
num_nodes: 1
strategy: auto
precision: 32-true
max_time: null  # such as 00:01:00:00 for an hour
