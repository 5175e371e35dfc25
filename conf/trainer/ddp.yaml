# One run over several processes, each with env.num_envs environments. Add trainer.accelerator=cuda for GPUs.
defaults:
  - cpu
  - _self_

devices: 2
strategy: ddp_find_unused_parameters_true  # a head may leave some of a network's layers unused
