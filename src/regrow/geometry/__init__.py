"""Compiled geometry: neighbours, normals, curvature and voxel thinning."""
