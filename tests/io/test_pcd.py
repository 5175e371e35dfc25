import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pypcd4 import PointCloud

from regrow import io

ENCODINGS = ["ascii", "binary", "binary_compressed"]
TABLE = np.array(
    [(1.5, 2, 3, 0xFF102030, 7, (1, 2)), (np.nan, np.nan, np.nan, 0, 8, (3, 4)), (4, 5, 6, 0x00FF0001, 9, (5, 6))],
    dtype=[("X", "<f8"), ("Y", "<f4"), ("Z", "<f4"), ("rgb", "<u4"), ("label", "<i2"), ("pair", "u1", 2)],
)


def header(fields, sizes, types, counts, points, encoding):
    return (
        f"# .PCD v0.7\nVERSION 0.7\nFIELDS {fields}\nSIZE {sizes}\nTYPE {types}\nCOUNT {counts}\nWIDTH {points}\n"
        f"HEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {points}\nDATA {encoding}\n"
    ).encode()


def pcd(encoding, points=3):
    """TABLE as PCL writes it: the colour is declared a float, and compressed data goes field by field."""
    if encoding == "ascii":
        body = "".join(" ".join(map(str, [*row[:-1], *row[-1]])) + "\n" for row in TABLE.tolist()).encode()
    elif encoding == "binary":
        body = TABLE.tobytes()
    else:
        raw = b"".join(TABLE[name].tobytes() for name in TABLE.dtype.names)
        literals = b"".join(b"\0" + bytes([byte]) for byte in raw)  # valid LZF: runs of one literal byte
        body = struct.pack("<II", len(literals), len(raw)) + literals
    return header("X Y Z rgb label pair", "8 4 4 4 2 1", "F F F F I U", "1 1 1 1 1 2", points, encoding) + body


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding(encoding, saved):
    cloud = io.read(saved("a.PCD", pcd(encoding)))
    assert_array_equal(cloud.xyz, [[1.5, 2, 3], [np.nan] * 3, [4, 5, 6]])
    assert cloud.rgb.tolist() == [[16, 32, 48], [0, 0, 0], [255, 0, 1]]
    assert_array_equal(cloud.fields["label"], TABLE["label"], strict=True)
    assert_array_equal(cloud.fields["pair"], TABLE["pair"])


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_cut_files_and_false_counts(encoding, saved, refused):
    whole = pcd(encoding)
    for length in range(1, len(whole) - 1, 3):
        refused(saved("a.pcd", whole[:length]), "cut short|damaged")
    refused(saved("a.pcd", pcd(encoding, 4)), "cut short")
    refused(saved("a.pcd", pcd(encoding, 400_000_000)), "cut short")
    refused(saved("a.pcd", pcd(encoding, 500_000_001)), "limit")


def test_ascii_keeps_survey_digits_and_a_colour_printed_as_float_bits(saved):
    colour = struct.unpack("<f", bytes([3, 2, 1, 0]))[0]
    body = f"665187.522  5648349.895\t241.767 {colour:.9g} 0 \r\n".encode()
    cloud = io.read(saved("a.pcd", header("x y z rgb _", "4 4 4 4 1", "F F F F U", "1 1 1 1 1", 1, "ascii") + body))
    assert cloud.xyz.tolist() == [[665187.522, 5648349.895, 241.767]]
    assert cloud.rgb.tolist() == [[1, 2, 3]]
    assert cloud.fields == {}


def test_an_organised_scan_keeps_its_empty_pixels(data):
    assert len(io.read(data / "formats/pcd_organized_nan_office.pcd")) == 640 * 480


def test_an_organised_result_keeps_its_grid_and_viewpoint(saved, tmp_path):
    text = pcd("binary").replace(b"WIDTH 3\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0", b"WIDTH 1\nHEIGHT 3\nVIEWPOINT 0.1 2 3 0 1")
    scan = io.read(saved("a.pcd", text))
    io.write(tmp_path / "b.pcd", scan, np.array([0, -1, 1]))
    theirs = PointCloud.from_path(tmp_path / "b.pcd")
    assert (theirs.metadata.width, theirs.metadata.height) == (1, 3)
    assert theirs.metadata.viewpoint == (0.1, 2, 3, 0, 1, 0, 0)
    assert theirs.pc_data["segment"].tolist() == [0, -1, 1]
    assert theirs.pc_data["rgb"].view(np.uint32).tolist() == [0x102030, 0, 0xFF0001]
    assert_array_equal(theirs.numpy(("x", "y", "z")), scan.xyz)
    io.write(tmp_path / "part.pcd", scan.take(np.array([0, 2])), np.array([0, 0]))
    assert b"WIDTH 2\nHEIGHT 1\n" in (tmp_path / "part.pcd").read_bytes()


def test_padding_odd_names_and_time_stamps(saved):
    fields = ("x y z _ las:time", "4 4 4 1 8", "F F F U U", "1 1 1 4 1", 1)
    stamp = 2**60 + 1
    bodies = [("ascii", f"1 2 3 {stamp}\n".encode()), ("binary", struct.pack("<3f4xQ", 1, 2, 3, stamp))]
    for encoding, body in bodies:
        cloud = io.read(saved("a.pcd", header(*fields, encoding) + body))
        assert {name: values.tolist() for name, values in cloud.fields.items()} == {"las:time": [stamp]}
