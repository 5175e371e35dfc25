"""`regrow export`, and the outputs of a scene that it shares with `segment`."""

import csv
import json
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from commands import refusal, succeed
from regrow import io
from regrow.io.floor_plan import write_plan_svg
from regrow.segmentation.labelled import labelled_result
from rooms import CABINET, CUP, KINDS, TABLE, built_room, scanned_room

pytestmark = pytest.mark.slow

CLASSES = [*KINDS[:6], "cabinet", "table", "object", "picture"]
SETTINGS = ("--up", "z", "--unit", "m")


@pytest.fixture
def result():
    return replace(scanned_room()[1], classes=CLASSES, confidences=np.linspace(0.5, 0.9, 10, dtype=np.float32))


@pytest.fixture
def labelled(tmp_path, result):
    io.write(tmp_path / "room.ply", scanned_room()[0], result)
    return tmp_path / "room.ply"


@pytest.mark.filterwarnings("ignore:the format holds no faces")
@pytest.mark.parametrize("suffix", [".ply", ".npz", ".glb", ".las", ".pcd", ".csv"])
def test_a_result_is_read_back_whole(tmp_path, result, suffix):
    io.write(path := tmp_path / f"a{suffix}", scanned_room()[0], result)
    cloud, found = labelled_result(io.read(path), up="y" if suffix == ".glb" else "z", unit="m")
    assert (found.kinds, found.names) == (KINDS, result.names)
    np.testing.assert_allclose(found.confidences, result.confidences, atol=1e-4)
    assert np.array_equal(np.bincount(found.labels), np.bincount(result.labels))
    assert not [name for name in cloud.fields if "segment" in name]


def test_the_same_file_comes_out_again(tmp_path, labelled):
    succeed("export", labelled, "-o", tmp_path / "again.ply", *SETTINGS)
    assert (tmp_path / "again.ply").read_bytes() == labelled.read_bytes()


def test_corrected_points_count_over_stale_faces_and_classes(labelled, result):
    cloud = io.read(labelled)
    fields = {name: values.astype(np.float32) if "segment" in name else values for name, values in cloud.fields.items()}
    labels, rug = fields["scalar_segment"], (result.labels == 0) & (cloud.xyz[:, :2] < 0.7).all(axis=1)
    labels[labels == CUP], labels[rug] = TABLE, 70
    cloud, found = labelled_result(replace(cloud, fields=fields), up="z", unit="m")
    assert found.names[6:] == ["cabinet_01", "table_01", "picture_01", "object_01"]
    assert set(found.face_labels[np.isin(result.face_labels, (CUP, TABLE))]) == {TABLE}
    assert set(found.face_labels[rug[cloud.faces].all(axis=1)]) == {9}
    assert np.array_equal(cloud.rgb, scanned_room()[0].rgb)


@pytest.mark.parametrize("suffix", [".ply", ".txt"])
def test_files_as_cloudcompare_saves_them_keep_kinds_and_lose_names(labelled, suffix):
    """As version 2.11 does: every field is a float, and the comments that held the names are gone."""
    cloud, path = io.read(labelled), labelled.with_name(f"saved{suffix}")
    names = ["segment", "segment_kind", "segment_confidence", "segment_class"]
    rows = np.column_stack([cloud.xyz, cloud.rgb, *(cloud.fields[f"scalar_{name}"] for name in names)])
    rows[rows[:, 6] == CUP, 6] = TABLE
    columns = [*(f"float {x}" for x in "xyz"), "uchar red", "uchar green", "uchar blue"]
    columns += [f"float scalar_{name}" for name in names]
    ply = ["ply", "format ascii 1.0", f"element vertex {len(rows)}", *(f"property {x}" for x in columns), "end_header"]
    header = ply if suffix == ".ply" else [" ".join(["//X Y Z R G B", *names]), str(len(rows))]
    np.savetxt(path, rows, 3 * ["%.12f"] + 3 * ["%d"] + 4 * ["%.12f"], header="\n".join(header), comments="")
    with pytest.warns(UserWarning, match="lost the names of its classes"):
        found = labelled_result(io.read(path), up="z", unit="m")[1]
    assert found.kinds == KINDS[:-1] and found.names[5:] == ["wall_04", "object_01", "object_02", "object_03"]


def test_bare_labels_get_kinds_from_their_shapes(tmp_path, result):
    rows = np.column_stack([scanned_room()[0].xyz, 10 * result.labels + 3])
    np.savetxt(tmp_path / "a.txt", rows, "%.4f", header="x y z Thing", comments="")
    assert "or --field, and has Thing" in refusal("export", tmp_path / "a.txt", "-o", tmp_path / "a.glb")
    succeed("export", tmp_path / "a.txt", "-o", tmp_path / "a.glb", "--field", "thing", "--table", tmp_path / "t.csv")
    with (tmp_path / "t.csv").open() as file:
        assert [row["kind"] for row in csv.DictReader(file)] == KINDS


def test_labels_of_faces_alone(result):
    scan = replace(scanned_room()[0], face_fields={"label": result.face_labels})
    found = labelled_result(scan, up="z", unit="m")[1]
    assert np.array_equal(found.face_labels, result.face_labels) and np.array_equal(found.labels, result.labels)


def test_a_scene_and_its_plan(tmp_path, labelled, capsys):
    svg, numbers = tmp_path / "plan.svg", tmp_path / "plan.json"
    more = ["--objects", tmp_path / "objects", "--table", tmp_path / "t.csv", "--viewer", tmp_path / "v.html"]
    succeed(
        "export",
        labelled,
        "-o",
        tmp_path / "a.glb",
        "--colliders",
        "godot3",
        "--plan",
        svg,
        "--plan-json",
        numbers,
        *more,
    )
    assert "floor: 8.3 m², walls: 4, doors: 1, windows: 1, movable objects: 3" in capsys.readouterr().out
    (storey,) = json.loads(numbers.read_text())["storeys"]
    assert sorted(wall["length"] for wall in storey["walls"]) == pytest.approx([2.6, 2.6, 3.2, 3.2], abs=0.01)
    assert [door["width"] for wall in storey["walls"] for door in wall["doors"]] == pytest.approx([0.88], abs=0.05)
    assert {each["name"]: each["parent"] for each in storey["objects"]}["object_01"] == "table_01"
    assert {"3.20 m", "2.60 m", "table_01"} <= set(ElementTree.parse(svg).getroot().itertext())
    cup = io.read(tmp_path / "objects/object_01.glb")
    assert cup.xyz[:, 1].min() == pytest.approx(0.74, abs=0.01) and cup.face_fields["built"].any()
    svg.write_text("mine")
    assert "--overwrite" in refusal("export", labelled, "-o", tmp_path / "a.glb", "--plan", svg)


def test_names_stay_text_in_the_plan(tmp_path):
    classes = list(CLASSES)
    classes[CABINET] = "<script>&\0"
    write_plan_svg(tmp_path / "a.svg", replace(built_room()[1], classes=classes))
    assert "<script>& _01" in ElementTree.parse(tmp_path / "a.svg").getroot().itertext()


@pytest.mark.parametrize("command", ["export", "segment"])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.glb", "--colliders", "doom"], "godot3, godot4, unreal"),
        (["a.ply", "--colliders", "godot3"], "only a GLB or USDZ"),
        (["a.glb", "--triangles", "0"], "--triangles must be"),
        (["a.glb", "--plan", "a.pdf"], "must end in .svg"),
    ],
)
def test_refusals_come_before_the_work(tmp_path, monkeypatch, command, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scan.ply").write_text("damaged")
    assert cause in refusal(command, "scan.ply", "-o", *arguments)


def test_a_missing_library_names_its_extra(labelled, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("regrow.reconstruction")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "shapely", None)
    assert "[scene]" in refusal("export", labelled, "-o", labelled.with_suffix(".glb"), "--scene")
