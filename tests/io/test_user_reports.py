"""Faults that people report of other programs' files, each with the right value."""

import laspy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from regrow import io

WRITTEN = [".ply", ".pcd", ".las", ".laz", ".npz", ".csv"]


def header_of_result(cloud, folder):
    io.write(folder / "out.ply", cloud, np.zeros(len(cloud), int))
    return (folder / "out.ply").read_bytes().partition(b"end_header")[0].decode().splitlines()


@pytest.mark.parametrize("suffix", WRITTEN)
def test_georeferenced_points_keep_their_micrometres(suffix, data, tmp_path):
    truth = np.loadtxt(data / "formats/xyz_agisoft_utm.xyz")[:, :3]
    io.write(tmp_path / f"out{suffix}", io.read(data / "formats/derived_cc_scalars_utm.ply"), np.zeros(100, int))
    assert_allclose(io.read(tmp_path / f"out{suffix}").xyz, truth, rtol=0, atol=2e-9)


def test_ply_is_binary_little_endian_and_float32_whenever_that_loses_nothing(data, tmp_path):
    for name in ("ply_double_duplicates.ply", "ply_big_endian_double.ply", "pcd_room_scan.pcd", "pcd_double_utm.pcd"):
        cloud = io.read(data / "formats" / name)
        header = header_of_result(cloud, tmp_path)
        assert header[1] == "format binary_little_endian 1.0"
        assert ("property float x" in header) == (cloud.xyz.astype(np.float32) == cloud.xyz).all()
        assert_array_equal(io.read(tmp_path / "out.ply").xyz, cloud.xyz)


@pytest.mark.parametrize("suffix", [".pcd", ".las", ".npz"])
def test_colours_and_fields_pass_through_with_their_names_and_types(suffix, data, tmp_path):
    for name, fields in (("ply_diffuse_colour.ply", {"psz": "f4"}), ("las_12_rgb8.las", {"gps_time": "f8"})):
        scan = io.read(data / "formats" / name)
        io.write(tmp_path / f"out{suffix}", scan, np.zeros(len(scan), int))
        result = io.read(tmp_path / f"out{suffix}")
        assert_array_equal(result.rgb, scan.rgb)
        assert all(result.fields[field].dtype == dtype for field, dtype in fields.items())
        for field, values in scan.fields.items():
            assert_array_equal(result.fields[field], values, strict=True)
    assert_array_equal(result.rgb[:, 0], laspy.read(data / "formats/las_12_rgb8.las").red)


def test_the_label_is_named_as_cloudcompare_loads_it(mesh, tmp_path):
    assert "property int scalar_segment" in header_of_result(mesh, tmp_path)


def test_every_scan_is_read_and_each_pose_applied_once(data):
    room = io.read(data / "formats/pcd_room_scan.pcd").xyz[::12]
    posed = io.read(data / "formats/derived_two_poses_utm.e57").xyz - [500_000, 5_400_000, 100]
    assert len(posed) == len(room)
    assert KDTree(posed).query(room)[0].max() < 1e-5
    blocks, whole = (io.read(data / "formats" / name) for name in ("derived_two_blocks.pts", "pts_count_irgb.pts"))
    assert_array_equal(blocks.xyz, whole.xyz)
    assert_array_equal(blocks.rgb, whole.rgb)


def test_missing_returns_do_not_pile_up_at_the_scanner(data):
    missing = np.isnan(io.read(data / "formats/ptx_pose_missing.ptx").xyz).all(axis=1)
    assert missing.tolist() == [True] * 4 + [False] * 4 + [True] * 4
