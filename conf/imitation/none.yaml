defaults:
  - search
  - _self_

episodes: 0
