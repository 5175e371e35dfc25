"""The edits and their history. Each test lays out its own segments, so none depends on how good the model is."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import regrow
from editing import SETTINGS, click, do, lasso, opened
from meshes import room_mesh
from regrow.editor import history
from regrow.editor.history import History
from regrow.errors import RegrowError
from regrow.geometry import thinning
from regrow.preprocessing import framing
from regrow.segmentation import pipeline
from regrow.segmentation.agent import Agent
from regrow.segmentation.pipeline import Segmenter
from shapes import furnished_room

FIXTURES = Path(__file__).parents[1] / "fixtures"
ROOM = furnished_room(density=200)
CABINET, CHEST, CARTON = (ROOM.instance == number for number in (6, 7, 8))


@pytest.fixture
def scan(tmp_path):
    np.savez(tmp_path / "scan.npz", xyz=ROOM.cloud.xyz)
    return tmp_path / "scan.npz"


@pytest.fixture
def session(scan):
    with opened(scan) as session:
        yield session


def share(session, rows, segment):
    return (session.state.labels[session.scan.voxel_of_point[rows]] == segment).mean()


def entry(session, segment):
    return next(entry for entry in session.shown()["segments"] if entry["id"] == segment)


def test_a_click_pulls_a_thing_out_of_a_lump_and_leaves_checked_segments_alone(session):
    floor = do(session, "pull", **lasso(session, ROOM.instance == 0))
    lump, before = do(session, "pull", **lasso(session, CABINET | CHEST)), session.state.labels
    own = do(session, "pull", **click(session, CABINET), name="sofa")
    assert share(session, CABINET, own) > 0.7 and share(session, CHEST, lump) > 0.9
    assert np.array_equal(session.state.labels == floor, before == floor)
    assert entry(session, own)["name"] == "sofa_01"
    assert do(session, "merge", **click(session, CHEST), segment=own) == own
    assert share(session, CABINET | CHEST, own) > 0.9 and lump not in session.state.segments


def test_pulling_out_what_is_whole_keeps_it_whole(session):
    own = do(session, "pull", **lasso(session, CABINET))
    do(session, "check", segment=own)
    assert not entry(session, own)["checked"]
    assert do(session, "pull", **click(session, CABINET), name="bed") == own
    assert share(session, CABINET, own) > 0.9 and entry(session, own)["checked"]


def test_cut_add_and_split_touch_only_their_segments(session):
    lump = do(session, "pull", **lasso(session, CARTON | CHEST))
    before = session.state.labels
    do(session, "split", segment=lump)
    assert len(np.unique(session.state.labels[before == lump])) > 1
    assert np.array_equal(session.state.labels[before != lump], before[before != lump])
    do(session, "undo")
    on_carton = click(session, CARTON)
    assert do(session, "cut", **on_carton) == lump
    assert session.display.labels[on_carton["element"]] != lump and share(session, CHEST, lump) > 0.7
    do(session, "add", **on_carton, segment=lump)
    assert session.display.labels[on_carton["element"]] == lump and share(session, CARTON, lump) > 0.7
    assert np.array_equal(session.state.labels[before != lump], before[before != lump])


def test_a_piece_that_is_cut_goes_back_to_where_it_was_pulled_from(session):
    lump = do(session, "pull", **lasso(session, CABINET | CARTON))
    session.scan.labels = session.state.labels  # as if the model had found these
    own = do(session, "pull", **lasso(session, CHEST | CARTON))
    do(session, "cut", **(on_carton := click(session, CARTON)))
    assert session.display.labels[on_carton["element"]] == lump and share(session, CHEST, own) > 0.5


def test_what_is_shown_follows_any_run_of_loops_and_undo_retraces_it(session):
    rng, xyz, seen = np.random.default_rng(0), ROOM.cloud.xyz, [session.shown()]
    for _ in range(12):
        ball = np.linalg.norm(xyz - rng.choice(xyz), axis=1) < rng.uniform(0.3, 2)
        action, segment = rng.choice(["pull", "add"]), int(rng.choice(list(session.state.segments)))
        assert share(session, ball, do(session, action, **lasso(session, ball), segment=segment)) > 0.8
        voxels = session.scan.voxel_of_point[session.display.drawing.rows]
        assert np.array_equal(session.display.labels, np.append(session.state.labels, -1)[voxels])
        seen.append(session.shown())
        counts = np.unique(session.display.labels, return_counts=True)
        assert [(each["id"], each["count"]) for each in seen[-1]["segments"]] == list(zip(*counts, strict=True))
    for earlier in reversed(seen[:-1]):
        do(session, "undo")
        assert all(session.shown()[key] == earlier[key] for key in ("labels", "segments", "undo"))
    do(session, "redo")
    assert session.shown()["labels"] == seen[1]["labels"]
    do(session, "check", segment=next(iter(session.state.segments)))
    with pytest.raises(RegrowError, match="nothing to redo"):
        do(session, "redo")


def test_a_scan_in_which_the_model_finds_nothing_can_be_labelled(scan, monkeypatch):
    monkeypatch.setattr(pipeline, "select", lambda _, nodes: [np.full(len(nodes.graph.xyz), -1)])
    with opened(scan) as session:
        own = do(session, "pull", **lasso(session, CABINET))
        assert share(session, CABINET, own) > 0.9 and session.result().segments == 2


def test_names_and_kinds_reach_the_result_and_suggestions_spare_them(session):
    first, second = (do(session, "pull", **lasso(session, rows)) for rows in (CABINET, CHEST))
    do(session, "rename", segment=first, name="  Dad's\nchair_07")
    do(session, "mark", segment=second, kind="wall")
    do(session, "suggest names")
    result = session.result()
    assert result.names == [each["name"] for each in session.shown()["segments"] if each["id"] >= 0]
    ours, wall = (np.bincount(result.labels[rows] + 1).argmax() - 1 for rows in (CABINET, CHEST))
    assert (result.names[ours], result.confidences[ours], result.kinds[wall]) == ("Dad's chair_01", 1, "wall")
    do(session, "rename", segment=first, name="Floor")
    assert entry(session, first)["kind"] == "floor"


def test_suggestions_keep_to_the_listed_classes_and_the_person_need_not(scan):
    segmenter = Segmenter(**SETTINGS, classes=["cabinets"])
    with opened(scan, segmenter) as session:
        do(session, "pull", **lasso(session, CABINET))
        do(session, "pull", **lasso(session, CHEST), name="altar")
        do(session, "suggest names")
        result = session.result()
    assert set(result.classes) - {"floor", "ceiling", "wall", "object"} == {"cabinets", "altar"}
    assert result.vocabulary == segmenter.namer.vocabulary


def test_up_and_scale_keep_the_labels_and_can_be_undone(session):
    own = do(session, "pull", **lasso(session, CABINET), name="sofa")
    wall = do(session, "pull", **lasso(session, ROOM.instance == 2))
    size, labels = entry(session, own)["size"], session.result().labels
    do(session, "frame", unit="2")
    assert entry(session, own)["size"] == pytest.approx(2 * np.array(size), rel=0.02)
    assert (session.result().labels == labels).mean() > 0.99
    do(session, "frame", up="floor", segment=wall, anew=True)
    inwards = ROOM.cloud.xyz.mean(axis=0) - ROOM.cloud.xyz[ROOM.instance == 2].mean(axis=0)
    assert session.result().frame.rotation[2] @ inwards > 0.95 * np.linalg.norm(inwards)
    assert session.result().classes is None and session.result().frame.metres == 2
    do(session, "undo"), do(session, "undo")
    assert np.array_equal(session.result().labels, labels) and session.result().frame.metres == 1


@pytest.mark.parametrize("same_voxels", [True, False])
def test_a_release_with_other_patches_or_voxels_reopens_the_labels(scan, monkeypatch, same_voxels):
    with opened(scan) as session:
        do(session, "pull", **lasso(session, ROOM.cloud.xyz[:, 0] < np.median(ROOM.cloud.xyz[:, 0])), name="half")
        before, names = session.state.labels[session.scan.voxel_of_point], session.result().names
    design = Agent.load().design
    design["preprocessing"]["oversegmentation"] |= {"patch_points": [5, 9], "voxel_sizes": [0.2, 0.2]}
    if not same_voxels:
        shifted = lambda *given: (own := thinning.draw_sample(*given))._replace(origin=own.origin + 0.03)  # noqa: E731
        monkeypatch.setattr(framing, "draw_sample", shifted)
    with opened(scan, Segmenter(Agent(design), up="x", unit="ft")) as session:  # a model that knows nothing
        agreeing = (session.state.labels[session.scan.voxel_of_point] == before).mean()
        assert agreeing == 1 if same_voxels else 0.96 < agreeing < 1
        assert session.result().names == names and session.shown()["undo"] == "lasso"


def test_edits_of_format_1_open_whole(tmp_path):
    shutil.copy(FIXTURES / "edits_v1/scan.npz", tmp_path), shutil.copy(FIXTURES / "edits_v1/out.edits", tmp_path)
    with opened(tmp_path / "scan.npz", Segmenter()) as session:
        result = session.result()
        assert np.array_equal(result.labels, session.cloud.fields["instance"])
        assert result.names == ["floor_01", "crate_01", "ball_01"] and result.frame.unit == "cm"
        do(session, "redo")
        assert session.result().names == ["floor_01", "crate_01"]


def test_edits_are_never_mixed_up_or_replaced(scan, monkeypatch):
    edits, other = scan.with_name("out.edits"), scan.with_name("other.npz")
    other.write_bytes(b"other")
    monkeypatch.setattr(history, "MOST_STEPS", 2)
    with opened(scan) as session:
        for _ in range(4):
            do(session, "check", segment=0)
        do(session, "undo"), do(session, "undo")
        assert session.shown()["undo"] is None
        with pytest.raises(RegrowError, match="another regrow edit has it open"):
            History(edits, scan)
    saved = edits.read_bytes()
    with pytest.raises(RegrowError, match="edits of another scan"):
        History(edits, other)
    assert edits.read_bytes() == saved
    with closing(sqlite3.connect(edits)) as file:
        file.execute("PRAGMA user_version = 2")
    with pytest.raises(RegrowError, match="upgrade regrow"):
        History(edits, scan)
    with pytest.raises(RegrowError, match="holds no edits"):
        History(other, scan)
    assert other.read_bytes() == b"other"


def test_a_bad_request_changes_nothing(session):
    revision, fine = session.revision, click(session, CABINET)
    for action, values in [
        ("fly", {}),
        ("undo", {}),
        ("pull", fine | {"element": 10**9}),
        ("pull", fine | {"point": [0, float("nan"), 0]}),
        ("pull", {"elements": "é"}),
        ("pull", {"elements": ""}),
        ("add", fine | {"segment": [1]}),
        ("rename", {"segment": 0, "name": "x" * 61}),
        ("rename", {"segment": 0, "name": 5}),
        ("mark", {"segment": 0, "kind": "roof"}),
        ("frame", {"unit": "0"}),
    ]:
        with pytest.raises(RegrowError):
            do(session, action, **values)
    assert session.revision == revision


def test_a_mesh_is_exported_as_shown_and_its_scene_is_upright_in_metres(tmp_path):
    mesh, y_up = room_mesh(0.2), np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
    regrow.write(tmp_path / "scan.ply", replace(mesh.cloud, xyz=100 * mesh.cloud.xyz @ y_up), 0 * mesh.labels)
    with opened(tmp_path / "scan.ply", Segmenter(**SETTINGS | {"up": "-y", "unit": "cm"})) as session:
        do(session, "frame", up="y")
        chest = do(session, "pull", **lasso(session, mesh.face_labels == 7), name="chest")
        drawn = session.display.drawing.rows[session.display.labels == chest]
        result = session.result()
        scene, own = session.scene(result), result.names.index("chest_01")
    exported = np.flatnonzero(result.face_labels == own)
    assert (
        len(np.setxor1d(drawn, exported)) <= 4 and len(np.setxor1d(drawn, np.flatnonzero(mesh.face_labels == 7))) <= 4
    )
    assert np.ptp(scene.cloud.xyz[scene.instance == own, 2]) == pytest.approx(0.8, abs=0.2)
    assert (
        np.median(scene.cloud.rgb[scene.instance == own, 2]) > 150 and not scene.structure[scene.instance == own].any()
    )
