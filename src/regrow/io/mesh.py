"""Meshes, with their vertices and faces in file order.

trimesh is not the reader: it reorders and splits an OBJ's vertices, drops the colours of an OFF, decodes images that
we pass on as they are, and goes on without a word when a texture is missing.
"""

import importlib
from pathlib import Path

import numpy as np

from regrow.cloud import Cloud

READERS = {".obj": "mesh_obj", ".off": "mesh_off", ".stl": "mesh_stl", ".glb": "gltf_scene", ".gltf": "gltf_scene"}


def read(path: Path) -> Cloud:
    """Read an OBJ, OFF, STL, GLB or glTF file. A side file that is missing gives a warning."""
    with np.errstate(all="ignore"):  # values that are not finite stay in place
        return importlib.import_module(f"regrow.io.{READERS[path.suffix.lower()]}").read(path)
