"""From a scan as it comes to its patches: upright, in metres, at a resolution that follows the data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regrow.cloud import Cloud, look_up
from regrow.errors import require_between
from regrow.geometry.borders import REACH, Grid
from regrow.geometry.frame import estimate_frame, parse_frame
from regrow.geometry.neighbours import nearest_neighbours
from regrow.geometry.patches import Surface, find_patches
from regrow.geometry.regions import Regions, describe_patches
from regrow.geometry.storeys import storey_boxes
from regrow.geometry.surface import fit_surface
from regrow.geometry.thinning import Sample, draw_sample, thin, without_missing_returns
from regrow.geometry.voxels import assign_voxels
from regrow.progress import progress
from regrow.result import Frame

SPARSE = 20_000  # points
SPARSE_SEEDS = range(5)
NEIGHBOURS = 12
LEAST_POINTS = 31
VOXELS = 100_000  # what a dense scan is thinned to, within VOXEL_SIZES
VOXEL_SIZES = (0.004, 0.03)  # metres
VOXELS_ALONG = 300  # at most, along the scene: near a scanner the points are closer than their noise
LARGEST_STEP = 0.08  # metres between the layers of a depth camera
PATCHES, PATCH_POINTS = 1200, (12, 80)  # how many full patches a scene should make, within these sizes
TRIM = 0.004  # the share of points that may lie outside each face of the scene's box


class Patches(NamedTuple):
    regions: Regions
    bounds: np.ndarray  # (storeys, 2, 3) the box of each


class Cut(NamedTuple):
    patches: Patches
    of_voxel: np.ndarray  # (V,) each one's patch
    grid: Grid
    frame: Frame
    voxel_size: float  # in the cloud's unit

    @property
    def of_point(self) -> np.ndarray:
        """Each point's patch, NONE where it is not finite."""
        return look_up(self.of_voxel, self.grid.of_point)


def choose_resolution(sample: Sample, frame: Frame) -> float:
    """The voxel size in metres: fine enough for small things, and coarse enough that a surface is one sheet."""
    few = np.sort(sample.xyz[:: 1 + len(sample.xyz) // 20_000], axis=0) * frame.metres
    length = np.linalg.norm(few[-1 - len(few) // 100] - few[len(few) // 100])
    size = np.clip(max(sample.voxel_size(VOXELS) * frame.metres, length / VOXELS_ALONG), *VOXEL_SIZES)
    # A depth camera rounds a far wall to a few layers. They show as gaps between its sorted coordinates.
    steps = []
    for values in few.T:
        layers, points = np.unique(values, return_counts=True)
        steps.append(np.quantile(np.repeat(np.diff(layers, prepend=layers[0]), points), 0.75))
    return float(max(size, 0.7 * min(max(steps), LARGEST_STEP)))


@dataclass(frozen=True)
class Cutter:
    """Each setting that is None comes from the data."""

    up: str | None = None
    unit: str | None = None
    resolution: float | None = None  # the voxel size, in metres
    usual_up: str = "+z"  # the axis that the scan's format has up, which settles a doubt

    def __post_init__(self) -> None:
        parse_frame(self.up, self.unit)
        if self.resolution is not None:
            require_between("resolution, the voxel size in metres,", self.resolution, 1e-4, 1.0)

    def __call__(self, cloud: Cloud) -> Cut:
        return next(self.cuts(cloud))

    def scale(self, sample: Sample) -> tuple[Frame, float]:
        """The frame, and the voxel size in metres."""
        frame = estimate_frame(sample.xyz, self.up, self.unit, self.usual_up)
        return frame, self.resolution or choose_resolution(sample, frame)

    def cuts(self, cloud: Cloud) -> Iterator[Cut]:
        """Yield one cut or, for a sparse cloud, several that start from other seeds."""
        xyz = without_missing_returns(cloud.xyz)
        sample = draw_sample(xyz, LEAST_POINTS)
        frame, metres = self.scale(sample)
        size = float(metres / frame.metres)
        # In a sparse cloud a few points decide where an object ends. So it is not put on a grid, and its seeds
        # follow the order of its points: then neither depends on how the scene is turned.
        finite = len(sample.xyz)
        sparse = finite <= SPARSE and assign_voxels(sample.xyz, sample.origin, size)[1] > 0.9 * finite
        progress(f"thinning {len(cloud):,} points")
        xyz, step = np.require(xyz, np.float64, ["C", "W"]), size / 1000 if sparse else size
        tree, given, colours, voxel_of_point = thin(
            xyz, cloud.normals, cloud.rgb, sample.origin, step, LEAST_POINTS, frame.rotation, frame.metres
        )
        progress(f"cutting {len(tree.xyz):,} voxels into patches")
        neighbours, distances = nearest_neighbours(tree, NEIGHBOURS)
        turn = np.ascontiguousarray(frame.metres * frame.rotation.T)
        grid = Grid(xyz, voxel_of_point, sample.origin, turn, tree.xyz, neighbours, distances < REACH * metres)
        normals, curvature = fit_surface(tree.xyz, neighbours, NEIGHBOURS)
        np.copyto(normals, given, where=(np.abs(given) @ np.ones(3, np.float32) > 0)[:, None])

        # k points on a disc of radius r have a square of side r √(π / k) each. Strays must not count for much area.
        spacing = distances[:, -1] * np.float32(np.sqrt(np.pi / NEIGHBOURS))
        few = slice(None, None, 1 + len(spacing) // 20_000)
        spacing = spacing.clip(1e-5, 5 * np.median(spacing[few]) + 1e-5)
        surface = Surface(tree.xyz, normals, curvature, colours, spacing, neighbours, distances)
        bounds = np.quantile(tree.xyz[few], [TRIM, 1 - TRIM], axis=0)
        largest = int(np.clip(len(spacing) / PATCHES, *PATCH_POINTS))
        for seed in SPARSE_SEEDS if sparse else range(1):
            order = np.argsort(tree.order)[np.random.default_rng(seed).permutation(len(spacing))] if sparse else None
            patch, count = find_patches(surface, largest, order)
            regions = describe_patches(surface, patch, count)
            yield Cut(Patches(regions, storey_boxes(regions, bounds)), patch, grid, frame, size)
