"""From polygons to triangles."""

import numpy as np

from regrow.parallel import kernel

MAX_CLIPPED = 1000  # a concave polygon of more corners stays a fan, since clipping ears takes cubic time at worst


def ranks(sizes: np.ndarray) -> np.ndarray:
    """0 to size - 1 for each size, one run after another."""
    return np.arange(sizes.sum()) - (np.cumsum(sizes) - sizes).repeat(sizes)


def triangulate(xyz: np.ndarray, vertices: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (M, 3) places in `vertices` and the (M,) polygon of each triangle. They cover concave polygons too.

    `vertices` lists the corners of (P,) polygons of these sizes. One of fewer than three gives no triangle.
    """
    if (sizes == 3).all():
        return np.arange(len(vertices)).reshape(-1, 3), np.arange(len(sizes))
    fans = (sizes - 2).clip(0)
    polygon = np.arange(len(sizes)).repeat(fans)
    firsts = np.cumsum(sizes) - sizes
    second = firsts[polygon] + ranks(fans) + 1
    corners = np.column_stack([firsts[polygon], second, second + 1])
    a, b, c = (xyz.take(vertices[column], axis=0) for column in corners.T)
    normals = np.cross(b - a, c - a)
    whole = np.column_stack([np.bincount(polygon, column, len(sizes)) for column in normals.T])
    folded = np.unique(polygon[np.einsum("mc,mc->m", normals, whole[polygon]) < 0])
    if len(folded := folded[sizes[folded] <= MAX_CLIPPED]):
        own = firsts[folded].repeat(sizes[folded]) + ranks(sizes[folded])
        facing, points = whole[folded].repeat(sizes[folded], axis=0), xyz[vertices[own]]
        axis, rows = np.abs(facing).argmax(axis=1), np.arange(len(own))
        x, y = points[rows, (axis + 1) % 3], points[rows, (axis + 2) % 3] * np.sign(facing[rows, axis])
        corners[np.isin(polygon, folded)] = own[_clip_ears(x, y, sizes[folded].astype(np.int64))]
    return corners, polygon


@kernel
def _turn(x: np.ndarray, y: np.ndarray, a: int, b: int, c: int) -> float:
    return (x[b] - x[a]) * (y[c] - y[a]) - (y[b] - y[a]) * (x[c] - x[a])


@kernel
def _clip_ears(x: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The triangles of anticlockwise polygons in the plane, whose corners follow one another."""
    triangles, following = np.empty((len(x) - 2 * len(sizes), 3), np.int64), np.arange(1, len(x) + 1)
    count = first = 0
    for size in sizes:
        a, left, tries = first + size - 1, size, 0
        following[a] = first
        while left > 2:
            b = following[a]
            c = following[b]
            is_ear, other = _turn(x, y, a, b, c) > 0, following[c]
            while is_ear and other != a:
                ab, bc, ca = _turn(x, y, a, b, other), _turn(x, y, b, c, other), _turn(x, y, c, a, other)
                # A corner that lies on the ear's own, as at the slit to a hole, is not in the way.
                is_ear = ab < 0 or bc < 0 or ca < 0 or (ab == 0) + (bc == 0) + (ca == 0) > 1
                other = following[other]
            if is_ear or tries > left:  # a polygon that crosses itself may have no ear
                triangles[count, 0], triangles[count, 1], triangles[count, 2] = a, b, c
                following[a], count, left = c, count + 1, left - 1
                tries = 0 if is_ear else tries
            else:
                a, tries = b, tries + 1
        first += size
    return triangles
