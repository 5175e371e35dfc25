import struct
from dataclasses import replace
from io import BytesIO

import laspy
import lazrs
import numpy as np
import pytest
from laspy.vlrs.known import WktCoordinateSystemVlr
from laspy.vlrs.vlrlist import VLRList
from numpy.testing import assert_allclose, assert_array_equal

from regrow import io
from regrow.cloud import Cloud
from regrow.errors import RegrowError

WKT = 'PROJCS["ETRS89 / UTM zone 32N"]'


def survey(path, point_format, count=20):
    """Random bytes in every dimension, on a grid that is not decimal."""
    header = laspy.LasHeader(point_format=point_format)
    header.scales, header.offsets = np.array([0.00025, 1 / 3000, 0.01]), np.array([665_000.1, 5_648_000, -3])
    height = laspy.ExtraBytesParams("height", "i2", "above ground", np.array([1.0]), np.array([0.01]), no_data=[-999])
    header.add_extra_dims([height, laspy.ExtraBytesParams("triple", "3u2"), laspy.ExtraBytesParams("stamp", "u8")])
    header.vlrs.append(WktCoordinateSystemVlr(WKT))
    records = np.random.default_rng(0).integers(0, 127, count * header.point_format.size, np.uint8)
    records = records.view(header.point_format.dtype())
    records["bit_fields"] |= 128
    if point_format >= 6:
        records["classification_flags"] &= 0xCF  # lazrs garbles waveforms when the channel changes
        header.evlrs = VLRList([laspy.VLR("someone", 7, "notes", b"kept")])
    laspy.LasData(header, laspy.PackedPointRecord(records, header.point_format)).write(path)
    return laspy.read(path)


@pytest.mark.parametrize("point_format", range(11))
@pytest.mark.parametrize(("first", "second"), [("a.las", "b.laz"), ("a.laz", "b.las")])
def test_las_to_las_changes_no_byte_of_a_point(point_format, first, second, tmp_path):
    before = survey(tmp_path / first, point_format)
    cloud = io.read(tmp_path / first)
    assert_array_equal(cloud.xyz, before.xyz)
    for name in list(before.point_format.dimension_names)[3:]:
        assert_array_equal(cloud.fields[name], np.asarray(before[name]))
    io.write(tmp_path / second, cloud, np.arange(20) - 1)
    after = laspy.read(tmp_path / second)
    for name in before.points.array.dtype.names:
        assert_array_equal(after.points.array[name], before.points.array[name], strict=True)
    assert after.segment.tolist() == list(range(-1, 19))
    assert after.header.are_points_compressed == second.endswith("z")
    assert (after.point_format.id, after.header.version) == (point_format, before.header.version)
    assert_array_equal([after.header.scales, after.header.offsets], [before.header.scales, before.header.offsets])
    assert_array_equal(after.height, before.height)
    assert after.header.vlrs.get("WktCoordinateSystemVlr")[0].string == WKT
    assert after.header.vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs[1].no_data == [-999]
    assert [record.record_data for record in after.evlrs or []] == [b"kept"] * (point_format >= 6)


@pytest.mark.parametrize("name", ["las_12_rgb8.las", "laz_12.laz", "las_14_evlr.las", "las_14_extrabytes.las"])
def test_files_from_other_programs_pass_through(name, data, tmp_path):
    before, cloud = laspy.read(data / "formats" / name), io.read(data / "formats" / name)
    io.write(tmp_path / name, cloud, np.zeros(len(cloud), int))
    after = laspy.read(tmp_path / name)
    for dimension in before.points.array.dtype.names:
        assert_array_equal(after.points.array[dimension], before.points.array[dimension], strict=True)


def test_a_laz_of_several_chunks(tmp_path):
    xyz = np.arange(3 * 100_000).reshape(-1, 3) / 8
    io.write(tmp_path / "a.laz", Cloud(xyz), np.arange(100_000))
    for theirs in (laspy.read(tmp_path / "a.laz"), io.read(tmp_path / "a.laz")):
        assert_allclose(theirs.xyz, xyz, rtol=0, atol=1e-10)


def test_a_moved_cloud_gets_a_new_grid_and_other_formats_warn_of_the_reference_system(tmp_path):
    survey(tmp_path / "a.las", 1)
    cloud = io.read(tmp_path / "a.las")
    moved = replace(cloud, xyz=np.random.default_rng(0).random((20, 3)), rgb=np.full((20, 3), 255, np.uint8))
    io.write(tmp_path / "b.las", moved, np.zeros(20, int))
    assert_allclose(laspy.read(tmp_path / "b.las").xyz, moved.xyz, rtol=0, atol=1e-9)
    assert laspy.read(tmp_path / "b.las").red.tolist() == [65_535] * 20
    with pytest.warns(UserWarning, match="coordinate reference system"):
        io.write(tmp_path / "b.npz", cloud, np.zeros(20, int))


def test_rows_without_a_position_stay_in_place(tmp_path):
    xyz = np.array([[np.nan] * 3, [665_000.5, 2, 3], [np.inf, 0, 0], [665_001, 3, 4]])
    with pytest.warns(UserWarning, match="2 rows .* withheld"):
        io.write(tmp_path / "a.las", Cloud(xyz), np.array([-1, 0, -1, 0]))
    theirs = laspy.read(tmp_path / "a.las")
    assert list(theirs.withheld) == [1, 0, 1, 0]
    assert_array_equal([theirs.header.mins, theirs.header.maxs], xyz[[1, 3]])
    assert_array_equal(io.read(tmp_path / "a.las").xyz, [[np.nan] * 3, xyz[1], [np.nan] * 3, xyz[3]])


def test_a_field_takes_a_standard_dimension_only_if_that_holds_it(tmp_path):
    fields = {"classification": np.array([2, 200]), "intensity": np.array([0.5, -1]), "X": np.array([1, 2])}
    fields |= {f"{'ü' * 20}{index}": np.array([index, 0]) for index in range(3)}
    with pytest.warns(UserWarning, match="cannot have a field named") as caught:
        io.write(tmp_path / "a.las", Cloud(np.eye(3)[:2], fields=fields), np.array([0, 0]))
    theirs = laspy.read(tmp_path / "a.las")
    assert len(caught) == 5
    assert theirs.classification.tolist() == [2, 200]
    assert {name: theirs[name].tolist() for name in theirs.point_format.extra_dimension_names} == {
        "segment": [0, 0],
        "scan_intensity": [0.5, -1],
        "scan_X": [1, 2],
        "ü" * 16: [0, 0],
        "scan_" + "ü" * 13: [1, 0],
        "scan2_" + "ü" * 13: [2, 0],
    }


def test_what_las_cannot_hold(tmp_path):
    with pytest.warns(UserWarning, match="rounded to 0.001"):
        io.write(tmp_path / "a.las", Cloud(np.eye(3) * np.pi * 1e6), np.zeros(3, int))
    with pytest.raises(RegrowError, match="341 extra values"):
        io.write(tmp_path / "a.las", Cloud(np.eye(3), fields={"shot": np.zeros((3, 352))}), np.zeros(3, int))


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
@pytest.mark.parametrize(("point_format", "place"), [(3, 107), (7, 247)])
def test_a_few_points_too_many(name, point_format, place, tmp_path, saved, refused):
    survey(tmp_path / name, point_format)
    content = bytearray((tmp_path / name).read_bytes())
    struct.pack_into("<I", content, place, 21)
    refused(saved(name, content), "cut short")


@pytest.mark.parametrize("point_format", [3, 7])
def test_chunks_of_varying_size_as_in_copc(point_format, tmp_path, saved):
    before = survey(tmp_path / "a.laz", point_format)
    (before.evlrs or []).clear()
    before.write(tmp_path / "a.laz")
    header = (tmp_path / "a.laz").read_bytes()
    file = BytesIO(header[: struct.unpack_from("<I", header, 96)[0]])
    laszip = lazrs.LazVlr.new_for_compression(point_format, before.point_format.num_extra_bytes, True)
    file.seek(header.index(b"laszip encoded") + 52)
    file.write(laszip.record_data())
    compressor = lazrs.LasZipCompressor(file, laszip)
    for chunk in np.split(before.points.array, [1, 8]):
        compressor.compress_many(chunk.tobytes())
        compressor.finish_current_chunk()
    compressor.done()
    assert_array_equal(io.read(saved("b.laz", file.getvalue())).xyz, before.xyz)


def test_descriptions_that_are_not_ascii(tmp_path, saved):
    survey(tmp_path / "a.las", 6)
    content = (tmp_path / "a.las").read_bytes().replace(b"notes", b"n\xf6tes").replace(b"OTHER", b"\xd6THER")
    io.write(tmp_path / "b.las", io.read(saved("a.las", content)), np.zeros(20, int))
    assert laspy.read(tmp_path / "b.las").evlrs[0].record_data == b"kept"
