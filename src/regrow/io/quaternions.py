"""The rotations of E57's poses and glTF's nodes."""

import numpy as np


def rotation_matrices(quaternions: np.ndarray) -> np.ndarray:
    """(Q, 3, 3) for (Q, 4) x, y, z and w of any length. One of all zeros, which SciPy would refuse, turns nothing."""
    x, y, z, w = np.nan_to_num(quaternions / np.linalg.norm(quaternions, axis=1, keepdims=True)).T
    cross = np.array([[0 * x, -z, y], [z, 0 * x, -x], [-y, x, 0 * x]]).transpose(2, 0, 1)
    return np.eye(3) + 2 * w[:, None, None] * cross + 2 * cross @ cross
