"""The bundled model with default settings."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sklearn.metrics import adjusted_rand_score

import regrow
from regrow.cloud import Cloud, Scene
from regrow.evaluation.metrics import overlap_metrics
from regrow.evaluation.scoring import play_scenes
from regrow.io import read_scene
from regrow.preprocessing.dataset import prepare
from regrow.scenes.datasets.nyu import NYU
from regrow.segmentation.agent import BUNDLED_MODEL, Agent
from shapes import furnished_room

SCENE = furnished_room()
XYZ = SCENE.cloud.xyz
POSES = {
    "as given": (XYZ, "+z", "m"),
    "millimetres": (1000 * XYZ, "+z", "mm"),
    "y up": (XYZ[:, [1, 2, 0]], "+y", "m"),
    "turned": (Rotation.from_euler("z", 37, degrees=True).apply(XYZ), "+z", "m"),
    "utm": (XYZ + np.array([500_000, 5_400_000, 100]), "+z", "m"),
}


@pytest.mark.slow
@pytest.mark.parametrize("pose", POSES)
def test_objects_kinds_and_frame_in_any_pose(pose):
    xyz, up, unit = POSES[pose]
    result = regrow.segment(xyz)
    scores = overlap_metrics(SCENE, result.labels)
    assert scores["object_pq"] > 0.85 and scores["reward"] > 0.9
    assert (result.frame.up, result.frame.unit) == (up, unit)
    found = [np.bincount(result.labels[SCENE.instance == true] + 1).argmax() - 1 for true in range(9)]
    assert [result.kinds[label] for label in found] == ["floor", "ceiling", *["wall"] * 4, *["object"] * 3]
    assert len(result.confidences) == result.segments and result.confidences[found].min() > 0.5


@pytest.mark.slow
def test_normals_may_be_flipped_or_zero_and_rows_may_be_nan_or_repeated():
    normals, plain = SCENE.cloud.normals, regrow.segment(XYZ).labels
    flipped = normals * np.random.default_rng(0).choice([-2, 1], (len(XYZ), 1))
    assert adjusted_rand_score(regrow.segment(XYZ, normals).labels, regrow.segment(XYZ, flipped).labels) > 0.999
    assert np.array_equal(regrow.segment(XYZ, 0 * normals).labels, plain)
    result = regrow.segment(np.vstack([XYZ, XYZ, np.full((5, 3), np.nan)]))
    first, second, invalid = np.split(result.labels, [len(XYZ), 2 * len(XYZ)])
    assert np.array_equal(first, second) and (invalid == -1).all() and result.invalid == 5
    assert overlap_metrics(SCENE, first) == pytest.approx(overlap_metrics(SCENE, plain), abs=0.02)


@pytest.mark.slow
def test_a_sparse_cloud_gives_the_same_segments_when_turned():
    cloud, turn = furnished_room(density=100).cloud, Rotation.from_euler("z", 200, degrees=True).apply
    first, second = regrow.segment(cloud.xyz, cloud.normals), regrow.segment(turn(cloud.xyz), turn(cloud.normals))
    assert adjusted_rand_score(first.labels, second.labels) > 0.99


@pytest.mark.slow
@pytest.mark.parametrize(("density", "padding"), [(100, 20_000), (400, 1_000_000)])
def test_rays_that_met_nothing_change_no_label(density, padding):
    xyz = furnished_room(density=density).cloud.xyz
    padded = regrow.segment(np.vstack([xyz, np.full((padding, 3), np.nan)]))
    assert np.array_equal(padded.labels[: len(xyz)], regrow.segment(xyz).labels) and padded.invalid == padding


def test_evaluation_scores_the_same_labels_despite_missing_returns():
    xyz, agent = np.vstack([XYZ - (1, 3, 0), np.zeros((9000, 3)), np.full((2, 3), np.nan)]), Agent.load()
    scene = Scene("", Cloud(xyz), np.zeros(len(xyz), int), np.zeros(len(xyz), bool))
    (outcome,), result = play_scenes(agent, [prepare(scene, agent.task.preprocessing)]), regrow.segment(xyz)
    assert np.array_equal(outcome.labels, result.labels) and (result.missing, result.invalid) == (9000, 2)


@pytest.mark.slow
def test_threads_and_array_layouts_give_the_same_labels():
    xyz = XYZ[::3].astype(np.float32)
    frozen = xyz.astype(np.float64)
    frozen.flags.writeable = False
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(regrow.segment, [xyz, frozen, np.asfortranarray(xyz), xyz.astype(">f8")])
    assert all(np.array_equal(other.labels, first.labels) for other in others)


def test_voxels_span_a_depth_cameras_layers():
    wall = np.random.default_rng(0).uniform((-2, -1, 4), (2, 1, 4.3), (30_000, 3))
    wall[:, 2] = (wall[:, 2] / 0.06).round() * 0.06
    assert regrow.segment(wall).voxel_size == pytest.approx(0.7 * 0.06)


def test_overrides_are_used():
    result = regrow.segment(XYZ, up="-X", unit="ft", resolution=0.02)
    assert (result.frame.up, result.frame.unit) == ("-x", "ft") and result.voxel_size == pytest.approx(0.02 / 0.3048)


@pytest.mark.parametrize(
    "options",
    [
        *({"detail": detail} for detail in (2, np.nan, None)),
        *({"resolution": size} for size in (0, "fine")),
        *({"rgb": rgb} for rgb in (np.zeros((3, 3)), [[1, 2, 3], [4]])),
        {"up": "sky"},
        {"unit": "ell"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(regrow.RegrowError, match=next(iter(options))):
        regrow.segment(XYZ, **options)


@pytest.mark.parametrize("spread", [(1, 1, 1), (1, 1, 0), (1, 0, 0)])
@pytest.mark.parametrize("count", [60, 3000])
def test_a_blob_a_plane_or_a_line_gets_labels(spread, count):
    labels = regrow.segment(np.random.default_rng(0).normal(size=(count, 3)) * spread).labels
    assert labels.shape == (count,) and set(labels) <= set(range(-1, labels.max() + 1))


@pytest.mark.slow
def test_detail_goes_from_coarse_to_fine(data):
    xyz = regrow.read(data / "scans" / "office.npz").xyz
    coarse, usual, fine = (regrow.segment(xyz, detail=detail) for detail in (-1, 0, 1))
    assert coarse.segments < usual.segments < fine.segments
    assert min((result.labels >= 0).mean() for result in (coarse, usual, fine)) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "metric", "least"),
    [("house", "object_pq", 0.75), ("tabletop", "object_pq", 0.88), ("tiator", "reward", 0.9)],
)
def test_outside_data(data, folder, metric, least):
    scores = []
    for path in sorted((data / folder).iterdir())[:15]:
        scene = read_scene(path)
        scores.append(
            overlap_metrics(scene, regrow.segment(scene.cloud.xyz, scene.cloud.normals, rgb=scene.cloud.rgb).labels)
        )
    assert np.mean([each[metric] for each in scores]) > least


@pytest.mark.slow
def test_real_frames_that_it_has_not_learned(data):
    scenes = [entry.load() for entry in NYU(data / "nyu" / "test").entries("test")[::16]]
    assert np.mean([overlap_metrics(scene, regrow.segment(scene.cloud).labels)["object_pq"] for scene in scenes]) > 0.42


def test_it_is_small():
    assert BUNDLED_MODEL.stat().st_size < 5e6


def test_one_colour_throughout_and_the_paint_of_an_earlier_result_are_no_colours(tmp_path):
    plain = regrow.segment(XYZ)
    assert np.array_equal(regrow.segment(XYZ, rgb=np.full(XYZ.shape, 200)).confidences, plain.confidences)
    regrow.write(tmp_path / "earlier.ply", Cloud(XYZ), (XYZ[:, 0] * 3).astype(int))
    assert np.array_equal(regrow.segment(regrow.read(tmp_path / "earlier.ply")).labels, plain.labels)
