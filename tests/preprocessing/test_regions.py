import numpy as np
import pytest

from regrow.cloud import Cloud
from regrow.geometry.neighbours import build_tree, nearest_neighbours
from regrow.geometry.surface import fit_surface
from regrow.preprocessing.framing import ScanOptions, frame_scan
from regrow.preprocessing.regions import oversegmentation
from regrow.preprocessing.regions import statistics as column
from regrow.preprocessing.regions.attributes import with_attributes
from regrow.preprocessing.regions.features.graph import region_graph
from regrow.preprocessing.regions.free_space import occupancy
from regrow.preprocessing.regions.oversegmentation import Oversegmentation, Patches
from regrow.preprocessing.regions.patches import Surface, Tolerances, find_patches
from regrow.preprocessing.regions.shapes import pairs_across_gaps, region_shapes
from regrow.preprocessing.regions.statistics import describe_patches, merge
from regrow.training.merger_augmentation import varied
from shapes import ball_room, furnished_room

BOUNDS = np.array([[0, 0, 0], [4, 3, 2.5]])[None]
TOLERANCES = Tolerances(0.9, 0.35, 0.14)


def surface_of(xyz, spacing, paint=lambda xyz: np.zeros_like(xyz)):
    tree = build_tree(xyz)
    neighbours, distances = nearest_neighbours(tree, 12)
    spacings = np.full(len(xyz), spacing, np.float32)
    colours = paint(tree.xyz).astype(np.float32)
    return Surface(
        tree.xyz, *fit_surface(tree.xyz, neighbours, 12), colours, spacings, neighbours, distances
    ), tree.order


def box_graph(regions, bounds, across_gaps):
    return region_graph(
        regions, Patches(regions, bounds, np.full(1, np.nan)), np.arange(len(regions.sums)), ["box"], across_gaps
    )


def purity(patch, labels):
    return sum(np.bincount(labels[patch == each]).max() for each in np.unique(patch)) / len(patch)


@pytest.fixture(scope="module")
def room():
    xyz = ball_room(per_face=600).cloud.xyz
    surface, _ = surface_of(xyz, 0.12, lambda xyz: xyz / 4)
    return surface, *find_patches(surface, 20, TOLERANCES)


def test_patches_keep_to_one_surface():
    scene = ball_room(per_face=4000, ball_points=300)
    partition = next(Oversegmentation().partitions(frame_scan(Cloud(scene.cloud.xyz), ScanOptions())))
    assert purity(partition.of_point, scene.instance) > 0.98
    assert len(partition.patches.regions.sums) < len(scene.cloud) / 10


def test_colour_parts_what_geometry_cannot():
    xyz = np.random.default_rng(0).uniform(0, (1, 1, 0), (2500, 3))
    plain, _ = surface_of(xyz, 0.02)
    painted, _ = surface_of(xyz, 0.02, lambda xyz: np.repeat(xyz[:, :1] > 0.43, 3, axis=1))
    side = (plain.xyz[:, 0] > 0.43).astype(int)
    assert (
        purity(find_patches(painted, 80, TOLERANCES)[0], side)
        == 1
        > purity(find_patches(plain, 80, TOLERANCES)[0], side)
    )


def test_sums_and_contacts_agree_with_the_points(room):
    surface, patch, count = room
    regions = describe_patches(surface, patch, count)
    shapes = region_shapes(regions.sums)
    for each in range(0, count, 7):
        xyz = surface.xyz[patch == each].astype(float)
        assert np.allclose(shapes.centres[each], xyz.mean(axis=0))
        assert np.allclose([regions.low[each, :3], regions.high[each, :3]], [xyz.min(axis=0), xyz.max(axis=0)])
        least = np.linalg.eigvalsh(np.cov(xyz.T, bias=True))[0]
        assert shapes.thickness[each] == pytest.approx(np.sqrt(max(least, 0)), abs=1e-4)

    ends = np.sort(np.column_stack([np.repeat(patch, 12), patch[surface.neighbours].ravel()]), axis=1)
    between = ends[:, 0] != ends[:, 1]
    pairs, pair, counts = np.unique(ends[between], axis=0, return_inverse=True, return_counts=True)
    gaps = np.full(len(pairs), np.inf)
    np.minimum.at(gaps, pair, surface.distances.ravel()[between])
    assert np.array_equal(regions.pairs, pairs) and np.array_equal(regions.contacts[:, column.PAIRS], counts)
    assert np.allclose(regions.gaps, gaps)


@pytest.mark.parametrize("groups", [1, 5, 60])
def test_merging_is_the_same_as_describing_the_merged_points(room, groups):
    surface, patch, count = room
    group = np.random.default_rng(groups).permutation(count) % groups
    merged = merge(describe_patches(surface, patch, count), group)
    direct = describe_patches(surface, group[patch].astype(np.int32), groups)
    assert all(np.allclose(ours, theirs) for ours, theirs in zip(merged, direct, strict=True))
    assert all(np.isfinite(part).all() for part in box_graph(merged, BOUNDS, across_gaps=True))


def test_a_varied_scene_is_the_scaled_one_without_colour(room):
    surface, patch, count = room
    scaled = surface._replace(
        xyz=2 * surface.xyz, spacing=2 * surface.spacing, distances=2 * surface.distances, colours=0 * surface.colours
    )

    def described(surface, bounds):
        grid = occupancy(surface, bounds[0])
        regions = with_attributes(describe_patches(surface, patch, count), surface, patch, grid, 0 * surface.xyz, None)
        return Patches(regions, bounds, bounds[:, 0, 2])

    ours, direct = varied(described(surface, BOUNDS), 2.0, False), described(scaled, 2 * BOUNDS)
    assert all(np.allclose(a, b, atol=1e-4) for a, b in zip(ours.regions, direct.regions, strict=True))
    assert np.array_equal(ours.bounds, direct.bounds)


@pytest.mark.slow
def test_features_do_not_depend_on_which_way_the_room_faces(room):
    surface, patch, _ = room
    turn = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], np.float32)
    group = np.unique(patch // 9, return_inverse=True)[1].astype(np.int32)
    turned = surface._replace(xyz=surface.xyz @ turn, normals=-surface.normals @ turn)
    first = box_graph(describe_patches(surface, group, group.max() + 1), BOUNDS, False)
    second = box_graph(describe_patches(turned, group, group.max() + 1), np.sort(BOUNDS @ turn, axis=1), False)
    assert np.allclose(first.regions, second.regions, atol=1e-3)
    assert np.isclose(first.pair_features, second.pair_features, atol=1e-3).mean() > 0.99  # but for ties of x and y


def test_pieces_of_one_wall_are_paired_across_a_shadow():
    xyz = np.random.default_rng(0).uniform(0, (6, 0, 1), (6000, 3))
    surface, _ = surface_of(xyz[np.abs(xyz[:, 0] - 3.5) > 1.5], 0.03)
    regions = describe_patches(surface, (surface.xyz[:, 0] > 3).astype(np.int32), 2)
    assert len(regions.pairs) == 0
    assert pairs_across_gaps(regions, region_shapes(regions.sums)).tolist() == [[0, 1]]


def test_foliage_gets_larger_voxels_and_a_room_does_not(monkeypatch):
    monkeypatch.setattr(oversegmentation, "FOLIAGE_VOXELS", 5000)
    bush, room = np.random.default_rng(0).uniform(0, 1.5, (30_000, 3)), furnished_room(density=400).cloud.xyz
    for xyz in (bush, room):
        scan, settings = frame_scan(Cloud(xyz), ScanOptions("z", "m")), Oversegmentation()
        partition = next(settings.partitions(scan))
        assert (partition.voxel_size > settings.resolution(scan)) == (len(partition.of_voxel) <= 5000) == (xyz is bush)
