"""Small files laid out as particular programs write them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from regrow import io

pytestmark = pytest.mark.filterwarnings("error")

RNG, ROWS = np.random.default_rng(0), np.arange(40)
XYZ, NOISE = RNG.normal(size=(40, 3)).round(4), RNG.integers(0, 256, (40, 4))
RGB = RNG.integers(0, 200, (40, 1)) + RNG.integers(0, 50, (40, 3))


def rows(*columns, separator=" "):
    table = pd.concat(map(pd.DataFrame, columns), axis="columns")
    return table.to_csv(sep=separator, header=False, index=False)


def ply(properties, body):
    declared = "".join(f"property float {name}\n" for name in properties.split())
    return f"ply\nformat ascii 1.0\nelement vertex 40\n{declared}end_header\n{body}"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pandas.csv", pd.DataFrame(np.hstack([XYZ, RGB])).to_csv(index=False)),
        ("paraview.csv", 'R,G,B,"Points:0","Points:1","Points:2"\n' + rows(RGB, XYZ, separator=",")),
        ("survey.txt", "Northing Easting Z R G B\n" + rows(XYZ[:, [1, 0, 2]], RGB)),
        ("open3d.xyzrgb", rows(XYZ, RGB / 255)),
        ("alpha.txt", rows(XYZ, RGB, ROWS * 0 + 255)),
        ("label.txt", rows(XYZ, RGB, ROWS % 13)),
        ("intensity_first.txt", rows(XYZ, NOISE[:, 0], RGB)),
        ("intensity_last.txt", rows(XYZ, RGB, NOISE[:, 0])),
        ("splat.ply", ply("x y z f_dc_0 f_dc_1 f_dc_2", rows(XYZ, (RGB / 255 - 0.5) / 0.28209479177))),
        (
            "signed.pcd",
            "FIELDS x y z rgb\nTYPE F F F I\nWIDTH 40\nDATA ascii\n" + rows(XYZ, RGB @ (2**16, 2**8, 1) - 2**24),
        ),
    ],
    ids=lambda value: value[:20].split()[0],
)
def test_positions_and_colours(saved, name, text):
    cloud = io.read(saved(name, text))
    assert_array_equal(cloud.xyz, XYZ)
    assert_array_equal(cloud.rgb, RGB)


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (rows(ROWS // 8, ROWS % 8, XYZ, RGB), 3),
        (rows(1001 + 3 * ROWS, XYZ, RGB), 2),
        (pd.DataFrame(np.hstack([XYZ, RGB])).to_csv(), 2),
    ],
    ids=["faro", "ids", "pandas"],
)
def test_counters_before_the_position(saved, text, start):
    with pytest.warns(UserWarning, match=f"start at column {start}"):
        cloud = io.read(saved("a.xyz", text))
    assert_array_equal(np.hstack([cloud.xyz, cloud.rgb]), np.hstack([XYZ, RGB]))
    assert list(cloud.fields) == ["column_1", "column_2"][: start - 1]


@pytest.mark.parametrize(("east", "extra"), [(0, XYZ / np.linalg.norm(XYZ, axis=1)[:, None]), (665_000, XYZ[:, :2])])
def test_a_grid_of_heights_keeps_its_whole_x_and_y(saved, east, extra):
    grid = east + ROWS // 8, ROWS % 8, XYZ[:, 2]
    assert_array_equal(io.read(saved("a.xyz", rows(*grid, extra))).xyz, np.column_stack(grid))


def test_a_colour_in_doubt_is_named(saved):
    with pytest.warns(UserWarning, match="column 4 or 5, so none is read: name the columns"):
        cloud = io.read(saved("a.xyz", rows(XYZ, NOISE)))
    assert cloud.rgb is None and len(cloud.fields) == 4


@pytest.mark.parametrize("word", ["-nan(ind)", "1.#QNAN0", "-1.#IND"])
def test_what_windows_prints_for_nan(saved, word):
    body = f"{word} {word} {word}\n{rows(XYZ[1:])}"
    for path in saved("a.xyz", body), saved("a.ply", ply("x y z", body)):
        assert_array_equal(io.read(path).xyz, np.vstack([[np.nan] * 3, XYZ[1:]]))
