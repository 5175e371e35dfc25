import numpy as np
import pandas as pd
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from commands import refusal, succeed
from regrow.classification.classifier import Classifier
from regrow.classification.descriptors.furniture import Furniture, _body, _pairs, _planes
from regrow.classification.objects import make_shape
from regrow.classification.shape import Shape
from regrow.cloud import Cloud
from regrow.scenes.assets.procedural import beds, lamps, seating, tables
from regrow.scenes.assets.shapes import turned


def sampled(triangles, count=2000):
    return np.array(
        trimesh.sample.sample_surface(trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles)), count, seed=0)[0]
    )


CHAIR = sampled(seating.plain_chair(np.random.default_rng(0)))


def describe(xyz):
    return Furniture()(Shape(xyz, max_points=2048))


def test_it_measures_a_level_board_above_the_floor():
    board = np.random.default_rng(0).uniform((0, 0, 0.75), (0.8, 1.6, 0.75), (2000, 3))
    body = _body(Shape(turned(board, np.radians(30)) + np.array([400_000, 5_000_000, 0]), max_points=2048))
    assert body.sides[:2] == pytest.approx((1.6, 0.8), abs=0.03)
    assert body.base == pytest.approx(0.75) and body.normals[2] == pytest.approx(1)
    assert _planes(body)[2][2] / 2 == pytest.approx(0.75, abs=0.02)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.floats(0, 7), st.sampled_from([1, -1]))
def test_heading_and_mirroring_matter_far_less_than_size(angle, mirror):
    moved, larger = (describe(xyz) - describe(CHAIR) for xyz in (turned(CHAIR * (mirror, 1, 1), angle), 2 * CHAIR))
    assert moved @ moved < larger @ larger / 5


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(4, 60), st.lists(st.sampled_from([0, 1e-5, 1, 1e3, 1e7]), min_size=3, max_size=3).filter(any))
def test_any_cloud_gives_finite_values(count, sides):
    values = describe(np.random.default_rng(count).random((count, 3)) * sides)
    assert values.shape == (Furniture.size,) and values.dtype == np.float32 and np.isfinite(values).all()


AT_SHELF_HEIGHT = pytest.param(0.8, marks=pytest.mark.xfail(reason="it may take the sofa for a shelf on a wall"))


@pytest.mark.parametrize("lift", [0, AT_SHELF_HEIGHT, -1.4, 312])
def test_the_bundled_classifier_needs_no_floor(lift):
    classifier, rng = Classifier.load(), np.random.default_rng(1)
    makers = seating.plain_chair, tables.plain_table, seating.plain_sofa, beds.plain_bed, lamps.plain_floor_lamp
    for label, make in zip(("chair", "table", "sofa", "bed", "lamp"), makers, strict=True):
        assert classifier.classify(sampled(make(rng)) + np.array([5, -3, lift])).label == label


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "y_up", "scale", "flags"),
    [
        ("chair.glb", 1, 1, []),
        ("chair.glb", 1, 1000, []),
        ("chair.stl", 0, 1000, []),
        ("chair.obj", 0, 100, []),
        ("chair.glb", 0, 1, ["--up", "z"]),
        ("chair.obj", -1, 1 / 0.3048, ["--up", "-y", "--unit", "ft"]),
    ],
)
def test_a_chair_is_one_in_any_frame_and_unit(tmp_path, name, y_up, scale, flags):
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(scale * seating.plain_chair(np.random.default_rng(0))))
    mesh.apply_transform(trimesh.transformations.rotation_matrix(-y_up * np.pi / 2, (1, 0, 0))).export(tmp_path / name)
    succeed("classify", tmp_path / name, "-o", tmp_path / "out.csv", *flags)
    assert pd.read_csv(tmp_path / "out.csv")["class"].tolist() == ["chair"]


def test_a_unit_is_guessed_only_where_nothing_says_it():
    settings, large = Classifier.load().design["shape"], 100 * CHAIR
    for source, changes, metres in (
        (Cloud(large), {}, 0.01),
        (Cloud(large, metadata={"unit": "in"}), {}, 0.0254),
        (Cloud(large), {"guess_unit": False}, 1),
        (large, {}, 1),
    ):
        assert np.ptp(make_shape(source, settings | changes).xyz[:, 2]) == pytest.approx(metres * np.ptp(large[:, 2]))


@pytest.mark.parametrize("flag", ["--up", "--unit"])
def test_a_wrong_frame_is_refused(tmp_path, flag):
    np.savez(tmp_path / "chair.npz", xyz=CHAIR)
    assert "'yard'" in refusal("classify", tmp_path / "chair.npz", "-o", tmp_path / "out.csv", flag, "yard")


def test_pairs_on_a_level_board_are_level_coplanar_and_parallel():
    board = np.random.default_rng(0).uniform((0, 0, 0.75), (0.8, 1.6, 0.75), (2000, 3))
    in_box, in_metres, angles = (np.square(part) / np.square(part).sum() for part in _pairs(_body(Shape(board))))
    assert in_box.reshape(3, 3, 4, 4)[0, 0, :, 0].sum() > 0.6
    assert in_metres.reshape(3, 3, 4, 4)[..., 0].sum() == pytest.approx(1)
    assert angles.reshape(3, 3, 3, 3)[:, 2, 0, 0].sum() == pytest.approx(1)
