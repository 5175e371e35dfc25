import numpy as np
import pytest
from numpy.testing import assert_array_equal

from regrow import io


def ptx(rows, pose=((1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0))):
    """One column of a scan. The pose is the scanner's three axes and its position."""
    matrix = [[*line, last] for line, last in zip(pose, (0, 0, 0, 1), strict=True)]
    lines = [[1], [len(rows)], pose[3], *pose[:3], *matrix, *rows]
    return "".join(" ".join(map(str, line)) + "\n" for line in lines)


TURNED = ((0, 1, 0), (-1, 0, 0), (0, 0, 1), (500_000.001, 20, 30))
TWO_SCANS = (
    ptx([(1, 2, 3, 0.25), (0, 0, 0, 0.5)]) + ptx([]) + ptx([(1, 2, 3, 0.75, 4, 5, 6), (0, 0, 0, 0.5, 0, 0, 0)], TURNED)
)


@pytest.mark.parametrize("text", [TWO_SCANS, "\ufeff" + TWO_SCANS.replace("\n", " \r\n\r\n"), TWO_SCANS.strip()])
def test_every_scan_of_a_ptx_is_posed_and_no_return_stays_in_place(text, saved):
    cloud = io.read(saved("a.ptx", text))
    assert_array_equal(cloud.xyz, [[1, 2, 3], [np.nan] * 3, [500_000.001 - 2, 21, 33], [np.nan] * 3])
    assert cloud.rgb.tolist() == [[0, 0, 0], [0, 0, 0], [4, 5, 6], [0, 0, 0]]
    assert cloud.fields["intensity"].tolist() == [0.25, 0.5, 0.75, 0.5]
    assert cloud.fields["scan_index"].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TWO_SCANS[:-5], "cut short"),
        (TWO_SCANS.replace("1\n2\n", "1\n3\n", 1), "cut short"),
        (TWO_SCANS.replace("1\n2\n", "1\n1\n", 1), "scan 2 must start"),
        (TWO_SCANS.replace("1 0 0 0", "0 0 0 0", 1), "scan 1 is not a pose"),
        (ptx([]), "no points"),
    ],
    ids=range(5),
)
def test_damaged_ptx(text, cause, saved, refused):
    refused(saved("a.ptx", text), cause)


@pytest.mark.parametrize(
    ("extra", "intensity", "rgb", "normal"),
    [
        ("", None, None, None),
        ("-5", -5, None, None),
        ("10 20 30", None, [10, 20, 30], None),
        ("99 10 20 30", 99, [10, 20, 30], None),
        ("0.5 10 20 30 0 -1 0", 0.5, [10, 20, 30], [0, -1, 0]),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n\r\n"])
def test_the_columns_and_blocks_of_a_pts(extra, intensity, rgb, normal, newline, saved):
    lines = ["2", f"1 2 3 {extra}", f"4 5 6 {extra}", "0", "1", f"7 8 9.5 {extra}"]
    cloud = io.read(saved("a.pts", newline.join(lines)))
    assert cloud.xyz.tolist() == [[1, 2, 3], [4, 5, 6], [7, 8, 9.5]]
    parts = cloud.fields.get("intensity"), cloud.rgb, cloud.normals
    assert [None if part is None else part[2].tolist() for part in parts] == [intensity, rgb, normal]
    assert cloud.fields["scan_index"].tolist() == [0, 0, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2\n1.5 2.5 3.5\n1\n4.5 5.5 6.5\n", "2 points of scan 1"),
        ("1\n1 2 3\n2\n4 5 6\n", "2 points of scan 2"),
        ("1\n1 2 3\n4.5\n", "line 3: '4.5' is neither"),
    ],
)
def test_damaged_pts(text, cause, saved, refused):
    refused(saved("a.pts", text), cause)
