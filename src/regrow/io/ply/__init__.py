"""PLY clouds and meshes."""
