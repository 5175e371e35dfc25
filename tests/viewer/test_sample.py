import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import regrow
from regrow.cloud import Cloud
from regrow.result import Segmentation
from regrow.viewer.sample import sample


def plane(count):
    return np.random.default_rng(0).random((count, 3)) * (1, 1, 0)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(1, 3000), st.integers(1, 3000), st.integers(1, 100_000))
def test_a_sample_is_distinct_finite_rows_within_the_budget(count, budget, segments):
    rng = np.random.default_rng(count)
    xyz = rng.random((count, 3)) + 5e6
    xyz[1::7] = np.nan
    labels, rgb = rng.integers(-1, segments, count), rng.integers(256, size=(count, 3), dtype=np.uint8)
    points = sample(Cloud(xyz, rgb=rgb), Segmentation(labels), budget)
    drawn = set(map(tuple, np.column_stack(points)))
    assert len(drawn) == len(points.xyz) <= budget
    assert drawn <= set(map(tuple, np.column_stack([xyz, labels, rgb, np.arange(count)])))
    assert count > budget or len(drawn) == np.isfinite(xyz[:, 0]).sum()


def test_a_small_object_is_kept_whole_and_the_cloud_is_never_copied():
    xyz, labels = plane(4_000_000), np.zeros(4_000_000, np.int32)
    xyz[-200:], labels[-200:] = 0.1 + 0.01 * xyz[-200:], 1
    tracemalloc.start()
    points = sample(Cloud(xyz), Segmentation(labels), 5000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.bincount(points.labels).tolist() == [4800, 200]
    assert peak < xyz.nbytes / 3


def test_crowded_places_give_way():
    xyz = plane(20_000)
    xyz[:10_000] *= 0.1
    points = sample(Cloud(xyz), Segmentation(np.zeros(20_000, int)), 8000)
    assert (points.xyz.max(axis=1) < 0.1).mean() < 0.15  # half of the cloud, on a hundredth of its area


def test_missing_returns_and_strays_are_left_out_but_a_far_segment_is_not():
    xyz, labels = plane(1000) + 0.1, np.zeros(1000, int)
    xyz[:400], xyz[400], xyz[401], labels[:401], labels[401] = 0, 3, 4, -1, 1
    points = sample(Cloud(xyz), Segmentation(labels, kinds=["floor", "object"], missing=400), 1000)
    assert sorted(points.labels) == [0] * 598 + [1]


@pytest.mark.parametrize("name", ["intensity", "scalar_Intensity"])
def test_intensity_stands_in_for_colour(name):
    xyz, result = plane(500), Segmentation(np.zeros(500, int))
    points = sample(Cloud(xyz, fields={name: 4000 * xyz[:, 0] - 2000}), result, 500)
    assert np.corrcoef(points.xyz[:, 0], points.rgb[:, 1])[0, 1] > 0.99
    assert sample(Cloud(xyz, fields={name: np.ones(500)}), result, 500).rgb is None


def test_a_tiny_face_gets_points_of_its_own():
    corner = np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0]])
    cloud = Cloud(np.vstack([corner, 0.2 + corner / 200]), faces=np.arange(6).reshape(2, 3))
    for face_labels in (None, np.arange(2)):
        points = sample(cloud, Segmentation(np.arange(6) // 3, face_labels), 4000)
        np.testing.assert_allclose(points.xyz[points.labels == 1, 2], 0.2)
        assert np.bincount(points.labels)[1] > 400


def test_an_earlier_results_paint_is_not_shown_as_the_scans_colour(tmp_path):
    labels = np.zeros(50, int)
    regrow.write(tmp_path / "a.ply", Cloud(plane(50), rgb=np.full((50, 3), 7, np.uint8)), labels)
    assert (sample(regrow.read(tmp_path / "a.ply"), Segmentation(labels), 50).rgb == 7).all()
