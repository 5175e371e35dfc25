"""The outside of surfaces, the free space around them, the floor, and the features that follow from those."""

import numpy as np
import pytest

from regrow.cloud import Cloud
from regrow.preprocessing.framing import ScanOptions, frame_scan
from regrow.preprocessing.regions import attributes as column
from regrow.preprocessing.regions.features import shape
from regrow.preprocessing.regions.features.graph import feature_counts, region_graph
from regrow.preprocessing.regions.orientation import viewpoint_of
from regrow.preprocessing.regions.oversegmentation import Oversegmentation
from regrow.preprocessing.regions.statistics import PAIRS, POINTS, merge
from regrow.preprocessing.truth import dominant_segments, tally_truth
from shapes import furnished_room

GROUPS = ["sides", "colour"]
SCENE = furnished_room(density=500)
XYZ = SCENE.cloud.xyz
OUTSIDE = np.where(SCENE.structure[:, None], SCENE.cloud.normals, -SCENE.cloud.normals)
RGB = np.array([[200, 200, 200]] * 6 + [[100, 100, 100], [200, 40, 40], [100, 20, 20]], np.uint8)[SCENE.instance]


def partition_of(cloud):
    return next(Oversegmentation().partitions(frame_scan(cloud, ScanOptions("z", "m"))))


def right_way_out(partition, outside=OUTSIDE):
    found = partition.patches.regions.attributes[partition.of_point, : column.OUTWARD] @ partition.frame.rotation
    return np.einsum("ij,ij->i", found, outside) > 0


@pytest.fixture(scope="module")
def room():
    """Its partition, and the true segment of each patch."""
    partition = partition_of(Cloud(XYZ, rgb=RGB))
    truth = tally_truth(SCENE, partition.of_point, len(partition.patches.regions.sums))
    return partition, dominant_segments(truth)[0]


def test_free_space_shows_the_outside(room):
    right = right_way_out(room[0])
    assert right[SCENE.structure].mean() > 0.98 and right[~SCENE.structure].mean() > 0.9


@pytest.mark.parametrize("sign", [1, -1])
def test_given_normals_count_even_if_all_are_inside_out(sign):
    assert right_way_out(partition_of(Cloud(XYZ, sign * OUTSIDE))).mean() > 0.99


def test_normals_of_random_sign_do_not():
    signs = np.random.default_rng(0).choice([-1, 1], (len(XYZ), 1))
    assert right_way_out(partition_of(Cloud(XYZ, signs * OUTSIDE))).mean() > 0.97


def test_nor_do_those_that_are_inside_out_on_the_furniture_alone():
    assert right_way_out(partition_of(Cloud(XYZ, SCENE.cloud.normals)))[~SCENE.structure].mean() > 0.9


def test_a_single_view_faces_its_camera():
    rays = np.random.default_rng(0).uniform((-0.5, 1, -0.4), (0.5, 1, 0.4), (20_000, 3))
    near = np.abs(rays[:, [0, 2]]).max(axis=1, keepdims=True) < 0.15
    xyz = rays * np.where(near, 2, 3)
    assert not viewpoint_of(Cloud(xyz), xyz).any()
    assert right_way_out(partition_of(Cloud(xyz)), -xyz).all()
    assert viewpoint_of(Cloud(XYZ + 3), XYZ + 3) is None


def test_rays_measure_the_room(room):
    partition, segment = room
    ceiling = merge(partition.patches.regions, segment)
    *_, below, nothing_below, _, _, _, nothing_behind = (
        ceiling.attributes[1, column.FRONT : column.LIGHT] / ceiling.sums[1, POINTS]
    )
    assert below**2 == pytest.approx(2.2, abs=0.25) and nothing_below < 0.05 and nothing_behind > 0.95


def test_a_wall_meets_the_floor_concavely_and_the_faces_of_a_chest_convexly(room):
    partition, segment = room
    patches = partition.patches.regions
    top = (segment == 7) & (patches.attributes[:, column.UPWARD] > patches.sums[:, POINTS] / 2)
    regions = merge(patches, np.where(top, 9, segment))
    fold = dict(
        zip(map(tuple, regions.pairs), regions.borders[:, column.FOLD] / regions.contacts[:, PAIRS], strict=True)
    )
    assert fold[0, 2] > 0.5 and fold[8, 9] > 0.5 and fold[7, 9] < -0.5


def test_shade_changes_lightness_and_leaves_chroma_alone(room):
    regions = merge(room[0].patches.regions, room[1])
    colours = regions.attributes[:, column.LIGHT : column.LIGHT_SQUARES] / regions.sums[:, POINTS, None]
    assert colours[0, 0] - colours[6, 0] == pytest.approx(np.log((600 / 255 + 0.15) / (300 / 255 + 0.15)), abs=0.03)
    assert colours[8, 1:] == pytest.approx(colours[7, 1:], rel=0.2) and colours[7, 1] > 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_features_do_not_depend_on_how_regions_are_numbered(room, seed):
    partition, segment = room
    numbers = np.random.default_rng(seed).permutation(9)
    ours, theirs = (
        region_graph(merge(partition.patches.regions, group), partition.patches, group, GROUPS, across_gaps=False)
        for group in (segment, numbers[segment])
    )
    assert (ours.regions.shape[1], ours.pair_features.shape[1]) == feature_counts(GROUPS)
    assert np.allclose(ours.regions, theirs.regions[numbers], atol=1e-4)
    first, second = np.lexsort(numbers[ours.pairs]), np.lexsort(theirs.pairs)
    assert np.allclose(ours.pair_features[first], theirs.pair_features[second], atol=1e-3)
    assert (ours.pair_features[:, shape.IN_CONTACT] == 1).all()


@pytest.mark.parametrize("mirrored", [0, 0.03])
def test_the_floor_is_found_above_its_reflections(mirrored):
    chosen = np.random.default_rng(0).random(len(XYZ)) < 8 * mirrored * ~SCENE.structure
    partition = partition_of(Cloud(np.vstack([XYZ, XYZ[chosen] * (1, 1, -1)])))
    assert partition.patches.floors + partition.grid.origin[2] == pytest.approx(0, abs=0.01)


def test_a_scan_without_a_floor_has_none():
    assert np.isnan(partition_of(Cloud(XYZ[(SCENE.instance > 0) & (SCENE.instance < 6)])).patches.floors).all()
