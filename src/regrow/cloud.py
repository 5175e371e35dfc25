"""The data types: a point cloud or mesh with its fields, and a labelled scene."""

from dataclasses import dataclass, field

import numpy as np

from regrow.errors import RegrowError

NONE = -1  # the label of a point in no segment, and of a point with no true label
KINDS = ("object", "floor", "ceiling", "wall")  # of a segment
OBJECT, FLOOR, CEILING, WALL = range(4)
MAX_POINTS = 500_000_000


def look_up(labels: np.ndarray, index: np.ndarray) -> np.ndarray:
    """`labels[index]` as int32, with NONE where the index is NONE."""
    return np.append(labels, NONE).astype(np.int32)[index]


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points in file order and world coordinates. Rows that are not finite stay in place."""

    xyz: np.ndarray  # (N, 3) float64
    normals: np.ndarray | None = None  # (N, 3) float, as given: possibly zero, flipped or not of unit length
    rgb: np.ndarray | None = None  # (N, 3) uint8
    faces: np.ndarray | None = None  # (M, 3) vertex rows
    fields: dict[str, np.ndarray] = field(default_factory=dict)  # other per-point values, with their names and types

    def __len__(self) -> int:
        return len(self.xyz)


@dataclass(frozen=True, eq=False)
class Scene:
    """A cloud with its true segments."""

    name: str
    cloud: Cloud
    instance: np.ndarray  # (N,) int: the true segment, NONE where unlabelled. Ids may have gaps
    structure: np.ndarray  # (N,) bool: wall, floor or ceiling

    def true_segments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the segment of each labelled point, numbered without gaps, then each one's size and kind.

        A segment is structure if most of its points are.
        """
        labelled = self.instance >= 0
        if not labelled.any():
            raise RegrowError(f"{self.name}: no point has a true label")
        _, segment, sizes = np.unique(self.instance[labelled], return_inverse=True, return_counts=True)
        return segment, sizes, np.bincount(segment, self.structure[labelled]) > sizes / 2
