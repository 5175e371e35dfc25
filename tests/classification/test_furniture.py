import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from regrow.classification.classifier import Classifier
from regrow.classification.descriptors.furniture import Furniture, _body, _planes
from regrow.classification.shape import Shape
from regrow.scenes import furniture
from regrow.scenes.shapes import turned


def sampled(triangles, count=2000):
    return np.array(
        trimesh.sample.sample_surface(trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles)), count, seed=0)[0]
    )


CHAIR = sampled(furniture.chair(np.random.default_rng(0)))


def describe(xyz):
    return Furniture()(Shape(xyz, max_points=2048))


def test_it_measures_a_level_board_above_the_floor():
    board = np.random.default_rng(0).uniform((0, 0, 0.75), (0.8, 1.6, 0.75), (2000, 3))
    body = _body(Shape(turned(board, np.radians(30)) + np.array([400_000, 5_000_000, 0]), max_points=2048))
    assert body.sides[:2] == pytest.approx((1.6, 0.8), abs=0.03)
    assert body.base == pytest.approx(0.75) and body.normals[2] == pytest.approx(1)
    assert _planes(body)[2][2] / 2 == pytest.approx(0.75, abs=0.02)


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


@pytest.mark.parametrize("lift", [0, 0.8, -1.4, 312])
def test_the_bundled_classifier_needs_no_floor(lift):
    classifier, rng = Classifier.load(), np.random.default_rng(1)
    for label in ("chair", "table", "sofa", "bed", "lamp"):
        assert classifier.classify(sampled(getattr(furniture, label)(rng)) + np.array([5, -3, lift])).label == label
