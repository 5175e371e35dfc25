import contextlib
import csv
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from regrow import io
from regrow.cloud import Cloud
from regrow.errors import RegrowError
from regrow.io.palette import segment_colours

SEGMENT = np.arange(12) % 4 - 1


def test_files_from_other_programs(data):
    with (data / "formats/expected.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["file"].endswith((".ply", ".pcd", ".xyz"))]
    assert rows
    for row in rows:
        cloud = io.read(data / "formats" / row["file"])
        finite = cloud.xyz[np.isfinite(cloud.xyz).all(axis=1)]
        counts = (len(finite), 0 if cloud.faces is None else len(cloud.faces))
        assert counts == (int(row["finite_points"]), int(row["triangles"])), row["file"]
        box = [[float(row[f"{end}_{axis}"]) for axis in "xyz"] for end in ("min", "max")]
        assert_allclose([finite.min(axis=0), finite.max(axis=0)], box, rtol=0, atol=2e-6, err_msg=row["file"])


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".npz", ".csv"])
def test_missing_empty_and_foreign_files(suffix, tmp_path, saved, refused):
    refused(tmp_path / f"missing{suffix}", "No such file")
    refused(saved(f"empty{suffix}", ""), "empty")
    refused(saved(f"picture{suffix}", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), "is not")


def test_unknown_suffixes_and_folders(tmp_path, saved, refused):
    refused(saved("scan.doc", "1 2 3"), r"\.ply, \.pcd, \.npz, \.csv, \.txt, \.xyz")
    refused(tmp_path / "out.pcd", r"one of \.ply, \.npz$", io.check_writable)
    refused(tmp_path / "scan.doc/out.ply", "is a file", io.check_writable)
    (tmp_path / "folder.ply").mkdir()
    refused(tmp_path / "folder.ply", "is a folder")
    refused(tmp_path / "folder.ply", "is a folder", io.check_writable)


@pytest.mark.parametrize("name", ["out.npz", "new folder/OUT.PLY"])
def test_a_result_loses_nothing(name, mesh, tmp_path):
    io.write(str(tmp_path / name), mesh, SEGMENT)
    result = io.read(str(tmp_path / name))
    for part in ("xyz", "normals", "faces"):
        assert_array_equal(getattr(result, part), getattr(mesh, part))
    for field, values in mesh.fields.items():
        assert_array_equal(result.fields[field], values, strict=True)
    if name.endswith("npz"):
        assert_array_equal(result.rgb, mesh.rgb)
        assert_array_equal(result.fields["segment"], SEGMENT)
    else:
        assert_array_equal(result.rgb, segment_colours(SEGMENT))
        assert_array_equal([result.fields[f"scan_{part}"] for part in ("red", "green", "blue")], mesh.rgb.T)
        assert_array_equal(result.fields["scalar_segment"], SEGMENT)


def test_trimesh_opens_our_ply(mesh, tmp_path):
    io.write(tmp_path / "out.ply", mesh, SEGMENT)
    theirs = trimesh.load(tmp_path / "out.ply", process=False)
    assert_array_equal(theirs.vertices, mesh.xyz)
    assert_array_equal(theirs.faces, mesh.faces)
    assert_array_equal(theirs.visual.vertex_colors[:, :3], segment_colours(SEGMENT))


@pytest.mark.parametrize("coloured", [True, False])
@pytest.mark.parametrize("first", ["first.ply", "first.npz"])
def test_segmenting_a_result_again(first, coloured, mesh, tmp_path):
    scan = mesh if coloured else replace(mesh, rgb=None)
    io.write(tmp_path / first, scan, SEGMENT + 2)
    io.write(tmp_path / "second.ply", io.read(tmp_path / first), SEGMENT + 1)
    io.write(tmp_path / "second.ply", io.read(tmp_path / "second.ply"), SEGMENT)
    io.write(tmp_path / "last.npz", io.read(tmp_path / "second.ply"), SEGMENT * 0)
    last = io.read(tmp_path / "last.npz")
    assert_array_equal(last.rgb, scan.rgb)
    assert_array_equal(last.fields["previous_segment"], SEGMENT)
    assert set(last.fields) == {*scan.fields, "segment", "previous_segment"}


def test_a_failed_write_keeps_the_old_file(mesh, tmp_path, saved):
    path = saved("out.ply", "old")
    with pytest.raises(RegrowError, match="one integer label each"):
        io.write(path, mesh, SEGMENT[:3])
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize("name", ["out.ply", "out.npz"])
def test_a_file_cut_anywhere_is_refused(name, mesh, tmp_path, saved, refused):
    io.write(tmp_path / name, mesh, SEGMENT)
    whole = (tmp_path / name).read_bytes()
    for length in [*range(4, len(whole), 13), len(whole) - 1]:
        refused(saved(name, whole[:length]), "cut short")


@pytest.mark.parametrize("name", ["out.ply", "out.npz"])
def test_a_damaged_byte_is_read_or_refused(name, mesh, tmp_path, saved):
    io.write(tmp_path / name, mesh, SEGMENT)
    whole = (tmp_path / name).read_bytes()
    rng = np.random.default_rng(0)
    for _ in range(200):
        damaged = bytearray(whole)
        damaged[rng.integers(len(whole))] = rng.integers(256)
        with contextlib.suppress(RegrowError):
            assert len(io.read(saved(name, damaged))) == len(mesh)


def test_reading_a_ply_imports_no_heavy_library(tmp_path):
    io.write(tmp_path / "out.ply", Cloud(np.eye(3)), np.arange(3))
    code = "import sys, regrow.io; regrow.io.read(sys.argv[1]); print({'pandas', 'pypcd4'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "out.ply"], text=True).strip() == "set()"
