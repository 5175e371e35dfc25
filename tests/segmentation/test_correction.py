"""Hints are always honoured, and corrections leave the rest of a scan alone."""

import numpy as np
import pytest
import trimesh

import regrow
from regrow.cloud import Cloud
from regrow.errors import RegrowError
from regrow.segmentation.pipeline import Segmenter
from regrow.segmentation.relabelling import _combined
from shapes import ball_room

SCENE = ball_room(per_face=4000, ball_points=1500)


@pytest.fixture(scope="module")
def scan():
    return Segmenter(up="z", unit="m").open(SCENE.cloud)


def together(labels):
    return np.equal.outer(labels, labels)


def test_without_hints_nothing_changes(scan):
    plain, result = regrow.segment(SCENE.cloud, up="z", unit="m"), scan.following([])
    assert np.array_equal(result.labels, plain.labels) and result.kinds == plain.kinds
    np.testing.assert_allclose(result.confidences, plain.confidences, atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_any_hints_are_honoured(scan, seed):
    rng = np.random.default_rng(seed)
    around = np.argsort(np.linalg.norm(SCENE.cloud.xyz - rng.choice(SCENE.cloud.xyz), axis=1))
    rows = np.append(around[:6], rng.choice(around[6:], 8, replace=False))  # the first six lie within a patch or two
    things = rng.integers(5, size=len(rows))
    result = scan.following(list(zip(rows, things, strict=True)))
    assert result.labels[rows].min() >= 0 and np.array_equal(together(result.labels[rows]), together(things))
    assert result.segments == len(np.unique(result.labels[result.labels >= 0])) == len(result.confidences)


def test_hints_on_one_place_and_on_a_row_without_one_are_honoured():
    xyz = np.vstack([SCENE.cloud.xyz[:1], np.full(3, np.nan), SCENE.cloud.xyz])
    labels = regrow.segment(xyz, hints=[(0, "this"), (1, "lost"), (2, "that")], up="z", unit="m").labels
    assert len(set(labels[:3])) == 3 and labels[:3].min() >= 0


def test_a_click_frees_the_whole_ball_from_the_floor_and_leaves_the_rest(scan):
    truth = np.empty(len(scan.xyz), int)
    truth[scan.voxel_of_point] = SCENE.instance
    ball, lumped = truth == 6, np.where(truth == 6, 0, truth)
    labels = scan.hinted(lumped, [(np.flatnonzero(ball)[scan.xyz[ball, 2].argmax()], "ball")])
    assert (labels[ball] == 6).mean() > 0.95 and (labels[~ball] == truth[~ball]).mean() > 0.998


def test_splitting_parts_what_was_lumped_and_nothing_else(scan):
    ball, floor = (np.bincount(scan.labels[scan.voxel_of_point[SCENE.instance == each]]).argmax() for each in (6, 0))
    lumped = np.where(scan.labels == ball, floor, scan.labels)
    labels = scan.split(lumped, floor)
    assert np.array_equal(labels[lumped != floor], lumped[lumped != floor])
    assert (labels[scan.labels == floor] == floor).mean() > 0.98 and (
        labels[scan.labels == ball] != floor
    ).mean() > 0.95


def test_painted_labels_keep_their_numbers(scan):
    painted = np.where(scan.xyz[:, 0] > np.median(scan.xyz[:, 0]), scan.labels, 40)
    kinds, confidences = scan.describe(painted)
    result = scan.result(painted)
    assert len(kinds) == len(confidences) == result.segments == 41 and confidences[39] == 0
    assert (result.labels == painted[scan.voxel_of_point]).mean() > 0.99


def test_a_segment_that_loses_most_of_itself_passes_on_its_number():
    old = np.repeat([0, 0, 0, 0, 1, 1, 2], [100, 5, 30, 20, 10, 90, 50])
    found = np.repeat([0, 1, 2, -1, 0, 3, -1], [100, 5, 30, 20, 10, 90, 50])  # thing 0, then what is left
    assert np.array_equal(_combined(old, found, 1), np.repeat([0, 0, 3, 0, 0, 1, 2], [100, 5, 30, 20, 10, 90, 50]))


@pytest.mark.slow
def test_hints_on_a_mesh_name_its_vertices():
    room, box = trimesh.creation.box((4, 3, 2.5)), trimesh.creation.box((0.6, 0.6, 0.6)).subdivide()
    room.invert()
    mesh = room + box.apply_translation((0, 0, -0.95))
    rows = [8, 15, 0]
    result = regrow.segment(
        Cloud(mesh.vertices, faces=mesh.faces), hints=zip(rows, "aba", strict=True), up="z", unit="m"
    )
    assert np.array_equal(together(result.labels[rows]), together([0, 1, 0]))


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ([3], "pairs"),
        ([(3, [1])], "pairs"),
        ([(-1, 0)], "row of xyz"),
        ([(0.5, 0)], "row of xyz"),
        ([(10**7, 0)], "row of xyz"),
        ([(4, "a"), (4, "b")], "row 4 to two things"),
    ],
)
def test_bad_hints_are_refused(scan, hints, message):
    with pytest.raises(RegrowError, match=message):
        scan.following(hints)
