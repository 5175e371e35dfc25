"""From points, a mesh or a file to the `Shape` that descriptors take, and its global properties."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from regrow import io
from regrow.classification.shape import MIN_POINTS, Shape
from regrow.cloud import Cloud
from regrow.errors import RegrowError, naming
from regrow.geometry.mesh_points import sample_faces

Source = Shape | Cloud | np.ndarray | str | Path
MESH_POINTS = 16_384  # spread over a mesh, of which the shape keeps a random few, as it does of a scan
PROPERTIES = 8


def make_shape(source: Source, settings: Mapping[str, Any]) -> Shape:
    """`settings` are those of `Shape`, and `given_normals`: whether a cloud's own normals replace estimates."""
    if isinstance(source, Shape):
        return source
    if isinstance(source, str | Path):
        cloud = io.read(source)
        with naming(source, "classified"):
            shape = make_shape(cloud, settings)
        return shape
    options = dict(settings)
    given = options.pop("given_normals")
    if not isinstance(source, Cloud):
        try:
            source = Cloud(np.asarray(source, np.float64))
        except (TypeError, ValueError) as error:
            raise RegrowError(f"an object is a path, a Cloud or (N, 3) numbers: {error}") from error
    if source.faces is not None and len(source.faces):
        return Shape(sample_faces(source.xyz, source.faces, MESH_POINTS)[0], **options)
    return Shape(source.xyz, source.normals if given else None, **options)


def global_properties(shape: Shape) -> np.ndarray:
    """The (PROPERTIES,) numbers of section 3.1: count, resolution, eigenvalues and extents."""
    return np.array([shape.count, shape.resolution, *shape.eigenvalues, *shape.extents])


def unused(shape: Shape, thinning: int = 1) -> Shape:
    """The same points, or one in `thinning` of them, with nothing computed yet: for timing."""
    count = max(len(shape) // thinning, MIN_POINTS)
    return Shape(shape.xyz + shape.origin, shape._given, count, shape.normal_radius, shape.grid_spacing)


def probe_shape() -> Shape:
    """A small object on which every descriptor has work to do."""
    return Shape(np.random.default_rng(0).normal(size=(200, 3)) * (3, 2, 1))
