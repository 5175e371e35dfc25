"""The six local descriptors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import regrow
from plain import descriptors as plain
from regrow.classification.descriptors import pfh
from regrow.classification.descriptors.base import Descriptor
from regrow.classification.descriptors.fpfh import FPFH
from regrow.classification.descriptors.frames import shot_frames
from regrow.classification.descriptors.pfh import PFH
from regrow.classification.descriptors.shape_context import ShapeContext, UniqueShapeContext
from regrow.classification.descriptors.shot import SHOT
from regrow.classification.descriptors.spin import SpinImage
from regrow.classification.shape import Shape
from regrow.errors import RegrowError
from regrow.parts import build

TWINS = {
    SpinImage: plain.spin_image,
    ShapeContext: plain.shape_context,
    UniqueShapeContext: plain.unique_shape_context,
    PFH: plain.pfh,
    FPFH: plain.fpfh,
    SHOT: plain.shot,
}
each_descriptor = pytest.mark.parametrize("kind", TWINS)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def errors(rows, expected):
    return np.linalg.norm(rows - expected, axis=1) / np.linalg.norm(expected, axis=1)


def assert_as_defined(kind, shape, radius, keypoints):
    chosen = np.linspace(0, len(shape.keypoints(keypoints)) - 1, 4).astype(int)
    xyz, normals = shape.xyz.astype(float), shape.normals.astype(float)
    expected = [TWINS[kind](xyz, normals, row, radius * shape.resolution) for row in shape.keypoints(keypoints)[chosen]]
    assert errors(kind(radius, keypoints)(shape)[chosen], expected).max() < 2e-3


@each_descriptor
@settings(derandomize=True, deadline=None, max_examples=4)
@given(seed=st.integers(0, 999), radius=st.floats(9, 18), scrambled=st.booleans())
def test_each_agrees_with_its_definition(kind, seed, radius, scrambled):
    normals = plain.sphere(300, seed + 1) if scrambled else None  # these reach every bin of the angles
    assert_as_defined(kind, Shape(plain.potato(300, seed), normals), radius, "grid")


@each_descriptor
def test_each_agrees_with_its_definition_on_a_real_scan(kind, data):
    assert_as_defined(kind, Shape(regrow.read(data / "kinect_objects/coffee_mug_2_1_122.pcd").xyz), 12, "iss")


def test_fpfh_sees_a_pair_with_equal_normals_from_each_side():
    steps = np.random.default_rng(0).random((200, 3)) * [1, 1, 0.01]
    steps[:, 2] += 0.2 * (steps[:, 0] > 0.5)
    assert_as_defined(FPFH, Shape(steps, np.tile([0, 0, 1], (200, 1))), 15, "grid")


def test_frames_agree_with_their_definition_also_in_a_tie():
    shape = Shape(plain.potato(400), grid_spacing=1)
    around, xyz = shape.neighbourhoods("grid", 10), shape.xyz.astype(float)
    expected = [plain.shot_frame(xyz, row, around.radius) for row in around.centres]
    leads = [
        np.sign((xyz[plain.near(xyz, row, around.radius)] - xyz[row]) @ frame[0]).sum()
        for row, frame in zip(around.centres, expected, strict=True)
    ]
    assert leads.count(0) > 3
    np.testing.assert_allclose(shot_frames(shape, around), expected, atol=1e-3)


@each_descriptor
def test_pose_unit_and_order_change_nothing(kind):
    xyz = plain.potato(800)
    moved = 1000 * Rotation.random(random_state=0).apply(xyz[::-1]) + [5e8, -4e9, 1e5]
    first, second = Shape(xyz), Shape(moved)
    here, there = first.rows[first.keypoints("iss")], 799 - second.rows[second.keypoints("iss")]
    np.testing.assert_array_equal(np.sort(here), np.sort(there))
    # Rounding may carry the odd neighbour over the edge of a bin.
    assert np.quantile(errors(kind()(first)[here.argsort()], kind()(second)[there.argsort()]), 0.9) < 1e-3


def test_on_a_plane_every_angle_and_height_is_zero():
    shape = Shape(Rotation.random(random_state=0).apply(plain.lattice(20)))
    np.testing.assert_allclose(PFH(keypoints="grid")(shape)[:, 62], 100, rtol=1e-5)
    np.testing.assert_allclose(FPFH(keypoints="grid")(shape)[:, [5, 16, 27]], 100, rtol=1e-5)
    np.testing.assert_allclose(SpinImage(keypoints="grid")(shape)[:, 8::17].sum(axis=1), 1, rtol=1e-4)
    steps = SHOT(keypoints="grid")(shape).reshape(-1, 32, 11)
    np.testing.assert_allclose(np.linalg.norm(steps[:, :, [0, 10]], axis=(1, 2)), 1, rtol=1e-5)


def test_on_a_sphere_angles_and_heights_follow_from_the_chord():
    xyz = plain.sphere(4000)
    shape = Shape(xyz, xyz, max_points=4000)
    radius = 1.0 / shape.resolution
    # Chords of length c have the density 2c up to 1. A chord drops c² / 2 below the tangent plane, so φ = -c / 2.
    _, alpha, phi = PFH(radius / 2, "iss")(shape).reshape(-1, 5, 5, 5).mean(axis=0).nonzero()[::-1]
    assert (set(alpha), set(phi)) == ({2}, {1, 2})
    blocks = FPFH(radius, "iss")(shape).mean(axis=0).reshape(3, 11)
    np.testing.assert_allclose(blocks[1, 5], 100, rtol=1e-4)
    np.testing.assert_allclose(blocks[2], -100 * np.diff((-2 * np.linspace(-1, 1, 12)).clip(0, 1) ** 2), atol=0.5)
    # The cylinder of radius 1 / √2 cuts off a cap, over whose depth points are spread evenly.
    heights = SpinImage(radius, "iss")(shape).reshape(-1, 9, 17).mean(axis=0).sum(axis=0)
    assert heights @ np.linspace(-1, 1, 17) / np.sqrt(2) == pytest.approx(-(1 - 1 / np.sqrt(2)) / 2, rel=0.02)


RNG = np.random.default_rng(0)
AWKWARD = {
    "four points": np.vstack([np.eye(3), np.zeros(3)]),
    "ten points": RNG.random((10, 3)),
    "line": np.outer(np.arange(200), [1.0, 0, 0]),
    "slanted line": np.outer(RNG.random(200), [1, 2, 3]),
    "plane": plain.lattice(12),
    "solid lattice": np.mgrid[:7, :7, :7].reshape(3, -1).T,
    "duplicates": plain.sphere(8).repeat(50, axis=0),
    "near duplicates": np.vstack([plain.sphere(100), plain.sphere(100) + 1e-6]),
    "underflow": np.vstack([plain.sphere(101), -plain.sphere(101), np.eye(3) * 1e-30, np.eye(3) * -1e-22]),
    "missing rows": np.where(RNG.random((300, 1)) < 0.3, np.nan, plain.potato(300)),
    "dense blob": np.vstack([plain.sphere(160), RNG.normal(0, 1e-5, (140, 3))]),
    "many strays": np.vstack([plain.potato(250), RNG.normal(0, 1e15, (50, 3))]),
    "tiny": plain.potato(200) * 1e-7,
    "vast": plain.potato(200) * 1e9,
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("radius", [0.1, 2, 15, 1000])
def test_awkward_objects_get_finite_rows(name, radius):
    shape = Shape(AWKWARD[name])
    np.testing.assert_allclose(np.linalg.norm(shape.normals, axis=1), 1, rtol=1e-5)
    for kind in TWINS:
        for keypoints in ("iss", "grid"):
            rows = kind(radius, keypoints)(shape)
            assert (rows.shape, rows.dtype) == ((len(shape.keypoints(keypoints)), kind.size), np.float32)
            assert np.isfinite(rows).all()
            assert (rows >= 0).all()


@each_descriptor
def test_no_keypoints_give_no_rows_and_no_neighbours_give_zeros(kind):
    shape = Shape(plain.lattice(12))
    assert kind()(shape).shape == (0, kind.size)
    assert kind(keypoints="grid")(shape).any(axis=1).all()
    assert not kind(0.5, "grid")(shape).any()


def test_what_one_descriptor_keeps_does_not_change_another():
    xyz = plain.potato(300)
    shared = Shape(xyz)
    for descriptor in [kind(radius, at) for radius in (10, 15) for at in ("iss", "grid") for kind in TWINS]:
        np.testing.assert_array_equal(descriptor(shared), descriptor(Shape(xyz)))


def test_pfh_refuses_more_pairs_than_its_limit(monkeypatch):
    monkeypatch.setattr(pfh, "MAX_PAIRS", 1000)
    with pytest.raises(RegrowError, match="lower max_points"):
        PFH()(Shape(plain.potato(300)))


@pytest.mark.parametrize("wrong", [{"radius": 0}, {"radius": "15"}, {"radius": np.inf}, {"keypoints": "harris"}])
def test_a_spec_is_checked(wrong):
    spec = {"_target_": "regrow.classification.descriptors.shot.SHOT"}
    assert isinstance(build(spec, Descriptor), SHOT)
    with pytest.raises(RegrowError, match=next(iter(wrong))):
        build(spec | wrong, Descriptor)
