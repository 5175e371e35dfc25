"""From points to the graph that regions grow over."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from regrow.cloud import MAX_POINTS, NONE
from regrow.env.graph import TICKS_PER_DEGREE, Graph, offsets
from regrow.errors import RegrowError, require_choice, require_count
from regrow.geometry.neighbours import build_tree, nearest_neighbours
from regrow.geometry.surface import fit_surface
from regrow.geometry.voxels import assign_voxels, voxel_centroids, voxel_normals, voxel_size_for
from regrow.parallel import kernel

MAX_NODES = 5_000_000
SAMPLE = 400_000  # points that the origin and the voxel size are estimated from
SPACING_NEIGHBOUR = 8  # local spacing is the distance to this neighbour


class Nodes(NamedTuple):
    """One cloud as a graph."""

    graph: Graph
    of_point: np.ndarray  # (points,) each point's node, NONE where it is not finite
    voxel_size: float  # in the cloud's unit; 0 without thinning

    def point_labels(self, node_labels: np.ndarray) -> np.ndarray:
        """Carry one label per node back to the points."""
        return np.append(node_labels, NONE).astype(np.int32)[self.of_point]


@dataclass(frozen=True)
class Preprocessing:
    """The defaults are the paper's: every point is a node with 30 neighbours, and given normals keep their sign."""

    nodes: int | None = None  # merge duplicates, and thin larger clouds to about this many voxels
    neighbours: int = 30  # for growing and for curvature
    normals: Literal["signed", "unsigned", "estimated"] = "signed"  # how far given normals are trusted
    normal_neighbours: int = 30  # for the normals that are estimated
    max_gap: float | None = None  # cut edges longer than this many local spacings
    trim: float = 0.0  # the share of nodes that may lie outside each face of the bounding box

    def __post_init__(self) -> None:
        require_choice("normals", self.normals, ("signed", "unsigned", "estimated"))
        require_count("neighbours", self.neighbours, SPACING_NEIGHBOUR)
        require_count("normal_neighbours", self.normal_neighbours, 2)
        if self.nodes is not None:
            require_count("nodes", self.nodes, 4 * self.neighbours)

    def __call__(self, xyz: np.ndarray, normals: np.ndarray | None = None) -> Nodes:
        """Build the graph of (N, 3) points in any unit and at any offset."""
        if len(xyz) > MAX_POINTS:
            raise RegrowError(f"{len(xyz):,} points are more than the limit of {MAX_POINTS:,}")
        xyz = np.require(xyz, np.float64, ["C", "W"])
        origin, voxel, count, voxel_size = self._thin(xyz)
        if count <= self.neighbours:
            raise RegrowError(f"too few points to segment: {count} distinct, of at least {self.neighbours + 1}")
        if count > MAX_NODES:
            raise RegrowError(f"{count:,} points are more than the limit of {MAX_NODES:,} without thinning")

        tree = build_tree(voxel_centroids(xyz, origin, voxel, count))
        given = np.zeros((count, 3))
        if normals is not None and self.normals != "estimated":
            given = voxel_normals(np.require(normals, np.float64, ["C", "W"]), voxel, count)[tree.order]
        node_of_voxel = np.full(count + 1, NONE, np.int32)
        node_of_voxel[tree.order] = np.arange(count)
        graph = self._connect(tree.xyz, given, *nearest_neighbours(tree, self.neighbours))
        return Nodes(graph, node_of_voxel[voxel], voxel_size)

    def _thin(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, float]:
        """Return a local origin, each point's voxel, the number of voxels and their size."""
        sample = xyz if len(xyz) <= SAMPLE else xyz[np.sort(np.random.default_rng(0).integers(len(xyz), size=SAMPLE))]
        sample = sample[_usable(sample)]
        if not len(sample):
            raise RegrowError("too few points to segment: none has finite coordinates")
        origin = np.median(sample, axis=0)
        if self.nodes is None:
            usable = _usable(xyz)
            return origin, np.where(usable, np.cumsum(usable) - 1, NONE).astype(np.int32), int(usable.sum()), 0.0
        # Points piled up on the median, such as missing returns, say nothing about the extent.
        reach = np.abs(sample - origin).max(axis=1)
        extent = 2 * np.median(reach[reach > 0]) if reach.any() else 1.0
        size = voxel_size_for(sample, origin, float(extent), self.nodes)
        return origin, *assign_voxels(xyz, origin, size), size

    def _connect(self, xyz: np.ndarray, given: np.ndarray, neighbours: np.ndarray, distances: np.ndarray) -> Graph:
        bounds = np.quantile(xyz, [self.trim, 1 - self.trim], axis=0).astype(np.float32)
        normals, curvature = fit_surface(xyz, neighbours, self.neighbours)
        has_normal = given.any(axis=1)
        if self.normal_neighbours < self.neighbours and not has_normal.all():
            normals = fit_surface(xyz, neighbours, self.normal_neighbours)[0]
        normals[has_normal] = given[has_normal]

        # A sign that means nothing must not reach the network: turn those normals to the middle of the room.
        signed = has_normal & (self.normals == "signed")
        outward = np.einsum("ij,ij->i", normals, xyz - bounds.mean(axis=0)) > 0
        normals[outward & ~signed] *= -1

        spacing = np.ascontiguousarray(distances[:, SPACING_NEIGHBOUR - 1])
        longest = np.full_like(spacing, np.inf) if self.max_gap is None else self.max_gap * spacing
        degrees, targets, cosines = _edges(neighbours, distances, longest, normals, signed)
        targets = targets.astype(np.uint16 if len(xyz) <= 2**16 else np.int32)
        angles = (np.arccos(cosines.clip(-1, 1)) * np.degrees(TICKS_PER_DEGREE)).astype(np.uint16)
        node_start = np.array([0, len(xyz)])
        return Graph(node_start, bounds[None], xyz, normals, curvature, spacing, offsets(degrees), targets, angles)


def _usable(xyz: np.ndarray) -> np.ndarray:
    """Rows that are finite, and not the near-infinite values that some scanners write instead."""
    return (np.abs(xyz) < 1e18).all(axis=1)


@kernel
def _edges(
    neighbours: np.ndarray, distances: np.ndarray, longest: np.ndarray, normals: np.ndarray, signed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    degrees = np.zeros(len(neighbours), np.int64)
    targets, cosines = np.empty(neighbours.size, np.int32), np.empty(neighbours.size)
    edge = 0
    for node in range(len(neighbours)):
        for slot in range(neighbours.shape[1]):
            other = neighbours[node, slot]
            if distances[node, slot] <= min(longest[node], longest[other]):
                cosine = 0.0
                for axis in range(3):
                    cosine += np.float64(normals[node, axis]) * normals[other, axis]
                targets[edge], cosines[edge] = other, cosine if signed[node] and signed[other] else abs(cosine)
                degrees[node] += 1
                edge += 1
    return degrees, targets[:edge], cosines[:edge]
