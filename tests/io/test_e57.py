import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from plain.e57 import with_index, write_e57
from regrow import io

XYZ = {"cartesianX": [1, 4], "cartesianY": [2, 5], "cartesianZ": [3, 6]}
# A quarter turn about z, not of unit length, and with its parts in another order than usual.
POSE = {"pose/rotation/z": 2.0, "pose/rotation/x": 0.0, "pose/rotation/y": 0.0, "pose/rotation/w": 2.0}
POSE |= {"pose/translation/x": 500_000.001, "pose/translation/y": 20, "pose/translation/z": 0.0}


def test_each_scan_is_posed_once_with_its_normals_and_its_own_fields(tmp_path):
    normals = {"nor:normalX": [1, 0], "nor:normalY": [0, 0], "nor:normalZ": [0, 1]}
    first = XYZ | normals | {"las:stamp": ([2**60 + 1, -3], -(2**62), 2**62), "rowIndex": ([0, 70_000], 0, 70_000)}
    second = XYZ | {"intensity": [0.1, 0.2], "cartesianInvalidState": ([0, 2], 0, 2)}
    cloud = io.read(write_e57(tmp_path / "a.e57", [(first, POSE), (second, {})]))
    assert_allclose(cloud.xyz, [[499_998.001, 21, 3], [499_995.001, 24, 6], [1, 2, 3], [np.nan] * 3], rtol=1e-15)
    assert_allclose(cloud.normals, [[0, 1, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]], atol=1e-15)
    assert cloud.fields["las:stamp"].tolist() == [2**60 + 1, -3, 0, 0]
    assert_array_equal(cloud.fields["rowIndex"], np.array([0, 70_000, 0, 0], np.uint32), strict=True)
    assert_array_equal(cloud.fields["intensity"], [np.nan, np.nan, 0.1, 0.2])
    assert cloud.fields["scan_index"].tolist() == [0, 0, 1, 1]


def test_a_spherical_scan_of_several_blocks(tmp_path):
    distance = np.arange(70_000.0)
    fields = {"sphericalRange": distance, "sphericalAzimuth": [np.pi / 2] * 70_000}
    cloud = io.read(write_e57(tmp_path / "a.e57", [(fields | {"sphericalElevation": [np.pi / 6] * 70_000}, {})]))
    assert_allclose(cloud.xyz, np.outer(distance, [0, 3**0.5 / 2, 0.5]), atol=1e-9)


@pytest.mark.parametrize(
    ("values", "bound", "limit"),
    [
        ([255, 51], 255, 255),
        ([65_535, 13_107], 65_535, None),
        ([65_280, 13_056], 65_535, 65_535),
        ([255, 51], 65_535, 65_535),
        ([4095, 819], 4095, None),
        ([4095, 819], 65_535, 4095),
    ],
)
def test_colour_of_any_depth(values, bound, limit, tmp_path):
    names = [f"color{name}" for name in ("Red", "Green", "Blue")]
    limits = {f"colorLimits/{name}Maximum": limit for name in names if limit}
    cloud = io.read(write_e57(tmp_path / "a.e57", [(XYZ | dict.fromkeys(names, (values, 0, bound)), limits)]))
    assert cloud.rgb.tolist() == [[255] * 3, [51] * 3]
    assert (cloud.fields.get("green", cloud.fields.get("colorGreen", cloud.rgb[:, 1]))).tolist() == values


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'recordCount="2"', b'recordCount="3"', "cut short"),
        (b"<e57Root", b'<!DOCTYPE e57Root [<!ENTITY a "b">]><e57Root', "DOCTYPE"),
        (b"cartesianZ", b"cartesianW", "no x, y and z"),
        (b"</data3D>", b"", "damaged"),
    ],
)
def test_a_damaged_index(old, new, cause, tmp_path, saved, refused):
    whole = write_e57(tmp_path / "a.e57", [(XYZ, {})]).read_bytes()
    assert len(io.read(saved("b.e57", with_index(whole, bytes)))) == 2
    refused(saved("b.e57", with_index(whole, lambda index: index.replace(old, new))), cause)


def test_the_missing_extra_is_named(saved, refused, monkeypatch):
    monkeypatch.setitem(sys.modules, "pye57", None)
    refused(saved("a.e57", "ASTM-E57"), r"pip install '\.\[e57\]'")


def test_scans_of_different_colour_depths_all_keep_their_colour(tmp_path):
    names = [f"color{name}" for name in ("Red", "Green", "Blue")]
    scans = [(XYZ | dict.fromkeys(names, ([top, top // 5], 0, top)), {}) for top in (255, 4095, 65_535)]
    io.write(tmp_path / "a.csv", io.read(write_e57(tmp_path / "a.e57", scans)), np.zeros(6, int))
    assert io.read(tmp_path / "a.csv").rgb[:, 0].tolist() == [255, 51] * 3
