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
