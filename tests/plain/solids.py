"""Whether two convex bodies share a point, as a linear programme."""

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import ConvexHull


def shared_depth(first, second):
    """The radius of the largest ball inside both convex hulls. It is negative where they are apart."""
    faces = np.concatenate([ConvexHull(shape.reshape(-1, 3)).equations for shape in (first, second)])
    normals_and_radius = np.column_stack([faces[:, :3], np.ones(len(faces))])
    return linprog([0, 0, 0, -1], normals_and_radius, -faces[:, 3], bounds=(None, None)).x[3]
