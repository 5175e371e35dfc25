import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from plain.environment import normals_and_curvature
from regrow.geometry.neighbours import build_tree, nearest_neighbours
from regrow.geometry.surface import fit_surface
from regrow.geometry.voxels import assign_voxels, voxel_centroids, voxel_normals, voxel_size_for

quick = settings(max_examples=25, derandomize=True, deadline=None)
seeds = st.integers(0, 2**32 - 1)
ORIGIN = np.zeros(3)


@quick
@given(seeds, st.integers(2, 5000), st.integers(1, 30), st.sampled_from(["cube", "plane", "lattice"]))
def test_neighbours_agree_with_scipy(seed, count, k, shape):
    xyz = np.random.default_rng(seed).normal(size=(count, 3))
    xyz = {"cube": xyz, "plane": xyz * (1, 0, 1), "lattice": xyz.round()}[shape]
    k, tree = min(k, count - 1), build_tree(xyz)
    neighbours, distances = nearest_neighbours(tree, k)

    assert np.array_equal(tree.xyz, xyz.astype(np.float32)[tree.order])
    assert np.allclose(distances, KDTree(tree.xyz).query(tree.xyz, k + 1)[0][:, 1:], atol=1e-6)
    assert np.allclose(np.linalg.norm(tree.xyz[neighbours] - tree.xyz[:, None], axis=2), distances, atol=1e-5)
    with_self = np.sort(np.column_stack([neighbours, np.arange(count)]), axis=1)
    assert (np.diff(with_self) > 0).all()


@quick
@given(seeds, st.floats(1e-3, 1), st.sampled_from([1e-3, 1, 1e3]))
def test_surface_agrees_with_eigh(seed, thickness, unit):
    tree = build_tree(np.random.default_rng(seed).normal(size=(300, 3)) * (1, 1, thickness) * unit)
    neighbours = nearest_neighbours(tree, 30)[0]
    normals, curvature = fit_surface(tree.xyz, neighbours, 30)
    plain_normals, plain_curvature = normals_and_curvature(tree.xyz, neighbours)
    assert np.allclose(curvature, plain_curvature, atol=1e-6)
    assert np.allclose(np.abs((normals * plain_normals).sum(axis=1)), 1, atol=1e-4)


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 2, 4), (0, 0, 0)])
def test_points_on_a_line_get_a_normal_across_it(direction):
    tree = build_tree(np.arange(40)[:, None] * np.array(direction))
    normals, curvature = fit_surface(tree.xyz, nearest_neighbours(tree, 10)[0], 10)
    assert np.allclose(np.linalg.norm(normals, axis=1), 1)
    assert np.allclose(normals @ direction, 0, atol=1e-5)
    assert np.allclose(curvature, 0, atol=1e-6)


@quick
@given(seeds, st.sampled_from([10, 50_000]), st.floats(0.01, 2))
def test_voxels_agree_with_unique(seed, count, size):
    xyz = np.random.default_rng(seed).normal(size=(count, 3))
    voxel, voxels = assign_voxels(xyz, ORIGIN, size)
    cells, plain = np.unique(np.floor(xyz / size + 0.5) @ (1e8, 1e4, 1), return_inverse=True)
    assert voxels == len(cells) == len(np.unique(voxel.astype(np.int64) * voxels + plain))
    means = np.column_stack([np.bincount(voxel, column) / np.bincount(voxel) for column in xyz.T])
    assert np.allclose(voxel_centroids(xyz, ORIGIN, voxel, voxels), means)


def test_rows_that_are_not_finite_get_no_voxel():
    xyz = np.array([[0, 0, 0], [np.nan, 0, 0], [0, np.inf, 0], [0, 0, 3e38], [5, 0, 0.0]])
    assert assign_voxels(xyz, ORIGIN, 1.0)[0].tolist() == [0, -1, -1, -1, 1]


def test_voxel_size_follows_the_area():
    square = np.random.default_rng(0).uniform(0, (10, 10, 0), (100_000, 3))
    assert voxel_size_for(square, ORIGIN, 7.0, 2500) == pytest.approx(10 / 50, rel=0.05)


def test_voxel_normals_ignore_sign_length_and_holes():
    normals = np.array([[0, 0, 2], [0, 0, -1], [np.nan, 0, 0], [0, 0, 0.0]])
    assert voxel_normals(normals, np.array([0, 0, 0, 1], np.int32), 2).tolist() == [[0, 0, 1], [0, 0, 0]]
