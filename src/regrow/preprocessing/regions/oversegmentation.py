"""The second stage: thin a framed scan to voxels, at a resolution that follows the data, and group those in patches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regrow.cloud import look_up
from regrow.errors import require_between, require_count, require_positive, require_range
from regrow.geometry.neighbours import nearest_neighbours
from regrow.geometry.surface import fit_surface
from regrow.geometry.thinning import thin
from regrow.geometry.voxels import assign_voxels
from regrow.preprocessing.framing import LEAST_POINTS, FramedScan
from regrow.preprocessing.regions.attributes import with_attributes
from regrow.preprocessing.regions.borders import REACH, VoxelGrid
from regrow.preprocessing.regions.free_space import Occupancy, occupancy
from regrow.preprocessing.regions.orientation import viewpoint_of
from regrow.preprocessing.regions.patches import Surface, Tolerances, find_patches
from regrow.preprocessing.regions.statistics import Regions, describe_patches
from regrow.preprocessing.regions.storeys import find_floors, storey_boxes
from regrow.progress import progress
from regrow.result import Frame

LARGEST_STEP = 0.08  # metres between the layers of a depth camera
FOLIAGE_VOXELS, FOLIAGE_CURVATURE = 250_000, 0.1


class Patches(NamedTuple):
    regions: Regions
    bounds: np.ndarray  # (storeys, 2, 3) the box of each
    floors: np.ndarray  # (storeys,) the height of each one's floor, NaN where none was scanned
    clicked: np.ndarray = np.empty(0, np.int64)  # (C,) the patches with a hint, each once
    things: np.ndarray = np.empty(0, np.int64)  # (C,) what each of those belongs to, numbered from 0 without gaps


class FittedVoxels(NamedTuple):
    """A thinned scan in metres, with z up."""

    surface: Surface
    bounds: np.ndarray  # (2, 3)
    occupied: Occupancy
    given: np.ndarray  # (V, 3) the normals that came with the points, and zeros for none
    viewpoint: np.ndarray | None

    def patches(self, of_voxel: np.ndarray) -> Patches:
        """`of_voxel` numbers them from 0 without gaps."""
        regions = describe_patches(self.surface, of_voxel, int(of_voxel.max()) + 1)
        regions = with_attributes(regions, self.surface, of_voxel, self.occupied, self.given, self.viewpoint)
        boxes = storey_boxes(regions, self.bounds)
        return Patches(regions, boxes, find_floors(regions, boxes))


class Partition(NamedTuple):
    patches: Patches
    of_voxel: np.ndarray  # (V,) each one's patch
    voxels: FittedVoxels
    grid: VoxelGrid
    frame: Frame
    voxel_size: float  # in the cloud's unit

    def split_by(self, labels: np.ndarray) -> "Partition":
        """Cut each patch whose voxels have different `labels`."""
        first = np.empty(len(self.patches.regions.sums), labels.dtype)
        first[self.of_voxel] = labels
        if not len(others := np.flatnonzero(labels != first[self.of_voxel])):
            return self
        of_voxel, keys = self.of_voxel.copy(), np.column_stack([self.of_voxel[others], labels[others]])
        of_voxel[others] = len(first) + np.unique(keys, axis=0, return_inverse=True)[1]
        return self._replace(patches=self.voxels.patches(of_voxel), of_voxel=of_voxel)

    @property
    def of_point(self) -> np.ndarray:
        """Each point's patch, NONE where it is not finite."""
        return look_up(self.of_voxel, self.grid.of_point)


@dataclass(frozen=True)
class Oversegmentation:
    """conf/env/regions.yaml explains the settings. The defaults hold for models of format 1, which stored none."""

    voxels: int = 100_000
    voxel_sizes: tuple[float, float] = (0.004, 0.03)
    voxels_along: int = 300
    neighbours: int = 12
    patches: int = 1200
    patch_points: tuple[int, int] = (12, 80)
    angle_degrees: float = 25.0
    thickness: float = 0.35
    colour_step: float = 0.14
    sparse_points: int = 20_000
    sparse_partitions: int = 5
    trim: float = 0.004

    def __post_init__(self) -> None:
        for name in ("voxels", "voxels_along", "patches"):
            require_count(name, getattr(self, name))
        for name in ("thickness", "colour_step"):
            require_positive(name, getattr(self, name))
        require_range("voxel_sizes", self.voxel_sizes, 1e-4, 1.0)
        require_range("patch_points", self.patch_points, 2, 100_000)
        require_between("neighbours", self.neighbours, 4, LEAST_POINTS - 1)
        require_positive("angle_degrees", self.angle_degrees, 90)
        require_count("sparse_points", self.sparse_points, 0)
        require_between("sparse_partitions", self.sparse_partitions, 1, 100)
        require_between("trim", self.trim, 0.0, 0.25)

    def resolution(self, scan: FramedScan) -> float:
        """The voxel size in metres: fine enough for small things, and coarse enough that a surface is one sheet."""
        sample, metres = scan.sample, scan.frame.metres
        few = np.sort(sample.xyz[:: 1 + len(sample.xyz) // 20_000], axis=0) * metres
        length = np.linalg.norm(few[-1 - len(few) // 100] - few[len(few) // 100])
        size = np.clip(max(sample.voxel_size(self.voxels) * metres, length / self.voxels_along), *self.voxel_sizes)
        # A depth camera rounds a far wall to a few layers. They show as gaps between its sorted coordinates.
        steps = []
        for values in few.T:
            layers, points = np.unique(values, return_counts=True)
            steps.append(np.quantile(np.repeat(np.diff(layers, prepend=layers[0]), points), 0.75))
        return float(max(size, 0.7 * min(max(steps), LARGEST_STEP)))

    def partitions(self, scan: FramedScan, resolution: float | None = None) -> Iterator[Partition]:
        """Yield one or, for a sparse cloud, several that start from other seeds."""
        metres = resolution or self.resolution(scan)
        voxels, grid, rank = self._fitted(scan, metres)
        while resolution is None and _is_foliage(voxels.surface):
            metres *= 2
            del voxels, grid
            voxels, grid, rank = self._fitted(scan, metres)
        largest = int(np.clip(len(grid.centres) / self.patches, *self.patch_points))
        tolerances = Tolerances(np.cos(np.radians(self.angle_degrees)), float(self.thickness), float(self.colour_step))
        for seed in range(1 if rank is None else self.sparse_partitions):
            order = None if rank is None else rank[np.random.default_rng(seed).permutation(len(rank))]
            patch = find_patches(voxels.surface, largest, tolerances, order)[0]
            yield Partition(voxels.patches(patch), patch, voxels, grid, scan.frame, float(metres / scan.frame.metres))

    def _fitted(self, scan: FramedScan, metres: float) -> tuple[FittedVoxels, VoxelGrid, np.ndarray | None]:
        """Last come, for a sparse cloud, the voxels in the order of its points."""
        cloud, sample, frame = scan
        size = float(metres / frame.metres)
        # In a sparse cloud a few points decide where an object ends. So it is not put on a grid, and its seeds
        # follow the order of its points: then neither depends on how the scene is turned.
        finite = len(sample.xyz)
        sparse = finite <= self.sparse_points and assign_voxels(sample.xyz, sample.origin, size)[1] > 0.9 * finite
        progress(f"thinning {len(cloud):,} points")
        xyz, step = np.require(cloud.xyz, np.float64, ["C", "W"]), size / 1000 if sparse else size
        tree, given, colours, voxel_of_point = thin(
            xyz, cloud.normals, cloud.rgb, sample.origin, step, LEAST_POINTS, frame.rotation, frame.metres
        )
        progress(f"grouping {len(tree.xyz):,} voxels in patches")
        neighbours, distances = nearest_neighbours(tree, self.neighbours)
        turn = np.ascontiguousarray(frame.metres * frame.rotation.T)
        grid = VoxelGrid(xyz, voxel_of_point, sample.origin, turn, tree.xyz, neighbours, distances < REACH * metres)
        normals, curvature = fit_surface(tree.xyz, neighbours, self.neighbours)
        np.copyto(normals, given, where=(np.abs(given) @ np.ones(3, np.float32) > 0)[:, None])

        # k points on a disc of radius r have a square of side r √(π / k) each. Strays must not count for much area.
        spacing = distances[:, -1] * np.float32(np.sqrt(np.pi / self.neighbours))
        few = slice(None, None, 1 + len(spacing) // 20_000)
        spacing = spacing.clip(1e-5, 5 * np.median(spacing[few]) + 1e-5)
        surface = Surface(tree.xyz, normals, curvature, colours, spacing, neighbours, distances)
        bounds = np.quantile(tree.xyz[few], [self.trim, 1 - self.trim], axis=0)
        viewpoint = viewpoint_of(cloud, sample.xyz)
        viewpoint = None if viewpoint is None else (viewpoint - sample.origin) @ turn
        voxels = FittedVoxels(surface, bounds, occupancy(surface, bounds), given, viewpoint)
        return voxels, grid, np.argsort(tree.order) if sparse else None


def _is_foliage(surface: Surface) -> bool:
    """Many voxels that mostly lie on no surface, so that there would be a patch for every few of them."""
    return len(surface.curvature) > FOLIAGE_VOXELS and bool(np.median(surface.curvature[::16]) > FOLIAGE_CURVATURE)
