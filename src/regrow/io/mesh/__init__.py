"""OBJ, OFF and STL, and what all meshes share: polygons, images and colours.

trimesh is not the reader: it reorders and splits an OBJ's vertices, drops the colours of an OFF, decodes images that
we pass on as they are, and goes on without a word when a texture is missing.
"""
