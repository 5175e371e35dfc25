"""Faults that people report in other tools for this job. Those of files are in tests/io/test_user_reports.py."""

import csv
import tracemalloc

import laspy
import numpy as np
import pyproj
import pytest
from scipy.spatial.transform import Rotation
from sklearn.metrics import adjusted_rand_score

import regrow
from commands import succeed
from regrow.evaluation.metrics import overlap_metrics
from regrow.preprocessing.regions.nodes import RegionNodes
from regrow.segmentation.agent import Agent
from regrow.segmentation.pipeline import Segmenter
from shapes import furnished_room

pytestmark = pytest.mark.slow

SCENE = furnished_room()
XYZ = SCENE.cloud.xyz


def test_defaults_come_from_the_data_and_are_printed(data, tmp_path, capsys):
    succeed("segment", data / "formats" / "pcd_room_scan.pcd", "-o", tmp_path / "out.npz")
    assert "up +z, unit m, resolution 0.03 m" in capsys.readouterr().out
    assert (np.load(tmp_path / "out.npz")["segment"] >= 0).mean() > 0.95


def test_an_empty_result_is_explained(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(Agent, "act", lambda self, env, _: {**env.action_space.sample(), "seed": np.array([16])})
    monkeypatch.setattr(RegionNodes, "finish", lambda self, labels: labels)
    np.save(tmp_path / "scan.npy", XYZ)
    outputs = ["--table", tmp_path / "t.csv", "--objects", tmp_path / "each", "--viewer", tmp_path / "v.html"]
    succeed("segment", tmp_path / "scan.npy", "-o", tmp_path / "out.glb", *outputs, "--picture", tmp_path / "p.png")
    assert "0 segments" in (said := capsys.readouterr().out) and "found nothing" in said


def test_neighbours_do_not_bridge_the_gap_to_a_distant_floor():
    """The lamp has so few points that most of each one's nearest neighbours are on the floor, a metre below."""
    lamp = np.random.default_rng(0).normal((1.5, 3, 1), 0.02, (6, 3))
    labels = regrow.segment(np.vstack([lamp, XYZ])).labels
    assert np.bincount(labels[6:][SCENE.instance == 0] + 1).argmax() - 1 not in labels[:6]


def test_memory_does_not_depend_on_density_and_every_point_is_labelled():
    rng, peaks = np.random.default_rng(0), []
    even = furnished_room(density=9000).cloud.xyz
    heap = np.vstack([XYZ, rng.uniform((3, 2.3, 1), (3.05, 2.35, 1.001), (len(even) - len(XYZ), 3))])
    regrow.segment(XYZ)
    for xyz in (even, heap):
        tracemalloc.start()
        labels = regrow.segment(xyz).labels
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert (labels >= 0).mean() > 0.999
    assert peaks[1] < 1.2 * peaks[0] < 150 * len(even)


def test_the_same_input_gives_the_same_labels_and_ids():
    first, segmenter = regrow.segment(XYZ), Segmenter(Agent.load())
    for _ in range(2):
        again = segmenter(regrow.cloud.Cloud(XYZ))
        assert np.array_equal(again.labels, first.labels) and again.names == first.names


def test_turning_and_moving_changes_little():
    moved = Rotation.from_euler("z", 71, degrees=True).apply(XYZ) + np.array([4e5, 5e6, 300])
    assert adjusted_rand_score(regrow.segment(moved).labels, regrow.segment(XYZ).labels) > 0.97


@pytest.mark.parametrize("factor", [0, -1, "mixed"])
def test_normals_may_be_missing_zero_or_flipped(factor):
    factor = np.random.default_rng(0).choice([-1, 0, 1], (len(XYZ), 1)) if factor == "mixed" else factor
    given = regrow.segment(XYZ, factor * SCENE.cloud.normals).labels
    assert adjusted_rand_score(given, regrow.segment(XYZ).labels) > 0.97


def test_nan_rows_stay_and_are_counted_in_a_tilted_camera_frame(data, tmp_path, capsys):
    scan = data / "formats" / "pcd_organized_nan_office.pcd"
    succeed("segment", scan, "-o", tmp_path / "out.npz")
    assert f"{640 * 480 - 254_456:,} points are not finite" in (said := capsys.readouterr().out) and "unit m" in said
    xyz, out = regrow.read(scan).xyz, np.load(tmp_path / "out.npz")
    assert np.array_equal(out["xyz"], xyz, equal_nan=True) and (out["segment"][np.isnan(xyz[:, 0])] == -1).all()
    assert regrow.segment(xyz).frame.rotation[2, 1] < -0.9


@pytest.mark.parametrize("suffix", [".npy", ".ptx"])
def test_missing_returns_at_the_origin_are_left_unlabelled(tmp_path, capsys, suffix):
    xyz = XYZ[::3] - (1, 3, 0)  # the origin lies on the floor
    xyz = np.vstack([xyz, np.zeros((20_000, 3))])
    if suffix == ".npy":
        np.save(tmp_path / "scan.npy", xyz)
    else:
        header = f"{len(xyz)}\n1\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1"
        np.savetxt(tmp_path / "scan.ptx", np.column_stack([xyz, np.ones(len(xyz))]), "%.5f", header=header, comments="")
    succeed("segment", tmp_path / f"scan{suffix}", "-o", tmp_path / "out.npz")
    labels = np.load(tmp_path / "out.npz")["segment"]
    assert (labels[-20_000:] == -1).all() and (labels[:-20_000] >= 0).mean() > 0.99
    assert any("20,000 points" in line and "missing returns" in line for line in capsys.readouterr().out.splitlines())


def test_duplicates_share_a_label_and_leave_the_resolution_alone(data):
    xyz = regrow.read(data / "formats" / "pcd_room_scan.pcd").xyz
    distinct, twin = np.unique(xyz, axis=0, return_inverse=True)
    result = regrow.segment(xyz)
    assert len(np.unique(np.column_stack([twin, result.labels]), axis=0)) == len(distinct) < 0.6 * len(xyz)
    assert result.voxel_size == pytest.approx(regrow.segment(distinct).voxel_size, rel=0.05)


def test_millimetres_and_y_up_are_printed_and_the_output_keeps_them(tmp_path, capsys):
    xyz = 1000 * XYZ[:, [1, 2, 0]]
    np.save(tmp_path / "scan.npy", xyz)
    succeed("segment", tmp_path / "scan.npy", "-o", tmp_path / "out.ply")
    assert "up +y, unit mm" in capsys.readouterr().out
    out = regrow.read(tmp_path / "out.ply")
    assert np.array_equal(out.xyz, xyz) and overlap_metrics(SCENE, out.fields["scalar_segment"])["object_pq"] > 0.85
    succeed("segment", tmp_path / "scan.npy", "-o", tmp_path / "out.ply", "--up", "-z", "--unit", "CM")
    assert "up -z, unit cm" in capsys.readouterr().out


def test_the_objects_are_listed(tmp_path):
    np.save(tmp_path / "scan.npy", XYZ)
    succeed("segment", tmp_path / "scan.npy", "-o", tmp_path / "out.npz", "--table", tmp_path / "objects.csv")
    with (tmp_path / "objects.csv").open() as file:
        rows = list(csv.DictReader(file))
    labels = np.load(tmp_path / "out.npz")["segment"]
    assert [int(row["points"]) for row in rows] == np.bincount(labels[labels >= 0]).tolist()
    carton = rows[np.bincount(labels[SCENE.instance == 8]).argmax()]
    box = [float(carton[name]) for name in ("centre_x", "centre_y", "centre_z", "length", "width", "height")]
    assert box == pytest.approx([3, 2.35, 0.85, 0.4, 0.3, 0.3], abs=0.07)
    assert carton["kind"] == "object" and 0.5 < float(carton["confidence"]) <= 1


FEET_WKT = pyproj.CRS("EPSG:2263").to_wkt("WKT1_GDAL")
FEET_KEYS = np.array([1, 1, 0, 1, 3076, 0, 1, 9002], "<u2").tobytes()


@pytest.mark.parametrize(("record", "content"), [(2112, FEET_WKT.encode() + b"\0"), (34735, FEET_KEYS)])
def test_feet_that_a_las_file_declares_are_used(tmp_path, record, content):
    scan = laspy.create(point_format=0)
    scan.header.scales = np.full(3, 0.001)
    scan.xyz = XYZ[::3] / 0.3048
    scan.vlrs.append(laspy.VLR("LASF_Projection", record, record_data=content))
    scan.write(tmp_path / "scan.las")
    cloud = regrow.read(tmp_path / "scan.las")
    assert regrow.segment(cloud).frame.unit == "ft" and regrow.segment(cloud, unit="m").frame.unit == "m"
