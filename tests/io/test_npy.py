import numpy as np
import pytest
from numpy.testing import assert_array_equal

from regrow import io

XYZ = np.arange(18.0).reshape(6, 3) + 0.5


@pytest.fixture
def stored(tmp_path):
    def store(array):
        np.save(tmp_path / "a.npy", array)
        return tmp_path / "a.npy"

    return store


@pytest.mark.parametrize("array", [XYZ, XYZ.astype(">f4"), np.asfortranarray(XYZ), XYZ.reshape(2, 3, 3)])
def test_positions_in_any_layout(array, stored):
    assert_array_equal(io.read(stored(array)).xyz, XYZ, strict=True)


def test_values_name_the_further_columns(stored):
    cloud = io.read(stored(np.hstack([XYZ, [[10, 20, 30, 0, 0.5**0.5, -(0.5**0.5), -7.5]] * 6]).astype(np.float32)))
    assert cloud.rgb.tolist() == [[10, 20, 30]] * 6
    assert (cloud.normals[:, 2] < 0).all()
    assert_array_equal(cloud.fields["column_10"], np.full(6, -7.5, np.float32), strict=True)


@pytest.mark.parametrize("position", [[("xyz", "f8", 3)], [("X", "f8"), ("Y", "f8"), ("Z", "f8")]])
def test_records(position, stored):
    records = np.zeros(6, [*position, ("rgb", "u4"), ("ring", ">u2"), ("name", "U5")])
    records.view(np.uint8).reshape(6, -1)[:, :24] = XYZ.view(np.uint8)
    records["rgb"], records["ring"], records["name"] = 0x010203, 9, "chair"
    cloud = io.read(stored(records))
    assert_array_equal(cloud.xyz, XYZ)
    assert cloud.rgb.tolist() == [[1, 2, 3]] * 6
    assert_array_equal(cloud.fields["ring"], np.full(6, 9, np.uint16), strict=True)
    assert cloud.fields["name"].tolist() == ["chair"] * 6


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (XYZ[:, :2], r"shape \(N, 3 or more\)"),
        (XYZ.ravel(), r"shape \(N, 3 or more\)"),
        (np.zeros((3, 100)), "transpose"),
        (XYZ[:0], "no points"),
        (np.array([{}]), "pickled"),
        (np.zeros(2, [("a", "f4")]), "no x, y and z, only a"),
    ],
)
def test_wrong_contents(array, cause, stored, refused):
    refused(stored(array), cause)
