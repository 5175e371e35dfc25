# @package _global_
# Garstka and Peters 2015 as proposed: six local descriptors at ISS keypoints, and the rejecting agent.
defaults:
  - override /descriptors: [spin, 3dsc, pfh, fpfh, usc, shot]
  - override /agent: garstka2015

local:
  keypoints: iss
svm:
  balanced: true
novelty:
  second_check: [pfh, shot]

# ISS costs more than the grid, and finds fewer keypoints.
stage_costs:
  keypoints: [0.07, 0.58]
descriptors:
  spin: {cost: [0.12, 0.18]}
  3dsc: {cost: [0.08, 0.79]}
  pfh: {cost: [0.0, 2.24]}
  fpfh: {cost: [0.0, 1.55]}
  usc: {cost: [0.15, 0.92]}
  shot: {cost: [0.08, 0.25]}
