# The network runs on CUDA. Environments stay on the CPU.
defaults:
  - cpu
  - _self_

accelerator: cuda
