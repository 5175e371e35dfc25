"""Normals and curvature from the covariance of each point and its neighbours (Hoppe et al. 1992)."""

from functools import partial

import numpy as np

from regrow.parallel import kernel, spread


@kernel
def least_eigenpair(xx: float, yy: float, zz: float, xy: float, xz: float, yz: float) -> tuple[float, ...]:
    """Return the smallest eigenvalue of a covariance of trace 1, then its unit eigenvector, in closed form."""
    a, b, c = xx - 1 / 3, yy - 1 / 3, zz - 1 / 3
    radius = np.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    if radius < 1e-12:
        return 1 / 3, 0.0, 0.0, 1.0
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    angle = np.arccos(min(1.0, max(-1.0, determinant / (2 * radius**3)))) / 3
    value = max(0.0, 1 / 3 + 2 * radius * np.cos(angle + 2 * np.pi / 3))

    # The eigenvector is orthogonal to every row of (covariance - value): take the longest cross product of two.
    a, b, c = xx - value, yy - value, zz - value
    longest, normal = 1e-14, (0.0, 0.0, 0.0)
    for x, y, z in (
        (xy * yz - xz * b, xz * xy - a * yz, a * b - xy * xy),
        (xy * c - xz * yz, xz * xz - a * c, a * yz - xy * xz),
        (b * c - yz * yz, yz * xz - xy * c, xy * yz - b * xz),
    ):
        if x * x + y * y + z * z > longest:
            longest, normal = x * x + y * y + z * z, (x, y, z)
    if longest == 1e-14:  # points on a line: any direction across it
        normal = (-xy, xx, 0.0) if xx > 0.1 else (0.0, -zz, yz) if zz > 0.1 else (0.0, -yz, yy)
    length = np.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2)
    return value, normal[0] / length, normal[1] / length, normal[2] / length


@kernel
def _fit(
    xyz: np.ndarray, neighbours: np.ndarray, k: int, normals: np.ndarray, curvature: np.ndarray, start: int, stop: int
) -> None:
    for point in range(start, stop):
        # Sums are taken about the point itself, which keeps them small; it adds only to the count.
        sx = sy = sz = xx = yy = zz = xy = xz = yz = 0.0
        for slot in range(k):
            other = neighbours[point, slot]
            x = np.float64(xyz[other, 0]) - xyz[point, 0]
            y = np.float64(xyz[other, 1]) - xyz[point, 1]
            z = np.float64(xyz[other, 2]) - xyz[point, 2]
            sx, sy, sz = sx + x, sy + y, sz + z
            xx, yy, zz = xx + x * x, yy + y * y, zz + z * z
            xy, xz, yz = xy + x * y, xz + x * z, yz + y * z
        count = k + 1
        xx, yy, zz = xx - sx * sx / count, yy - sy * sy / count, zz - sz * sz / count
        xy, xz, yz = xy - sx * sy / count, xz - sx * sz / count, yz - sy * sz / count
        trace = xx + yy + zz
        fit = (0.0, 0.0, 0.0, 1.0)
        if trace > 0:
            fit = least_eigenpair(xx / trace, yy / trace, zz / trace, xy / trace, xz / trace, yz / trace)
        curvature[point], normals[point, 0], normals[point, 1], normals[point, 2] = fit


def fit_surface(xyz: np.ndarray, neighbours: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, 3) unit normals of arbitrary sign and the (N,) curvature λmin / Σλ, from the first k neighbours."""
    normals, curvature = np.empty((len(xyz), 3), np.float32), np.empty(len(xyz), np.float32)
    spread(partial(_fit, xyz, neighbours, min(k, neighbours.shape[1]), normals, curvature), len(xyz), grain=5000)
    return normals, curvature
