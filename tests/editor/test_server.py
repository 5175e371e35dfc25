"""Who gets in, what is exported, and how the command ends."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest

import regrow
from commands import refusal, succeed
from editing import do, lasso, opened, serving
from regrow.cli.arguments import input_files
from regrow.cli.edit import Exporter, parse
from regrow.editor.server import Server
from regrow.io import read_scene
from shapes import furnished_room

ROOM = furnished_room(density=200)


def write_scan(folder):
    np.savez(folder / "out.npz", xyz=ROOM.cloud.xyz)
    return folder / "out.npz"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("editor")


@pytest.fixture(scope="module")
def server(folder):
    with opened(scan := write_scan(folder)) as session, serving(session, scan) as server:
        yield server


def ask(server, path, body=None, token=True, **headers):
    connection = HTTPConnection(*server.listener.getsockname())
    headers |= {"X-Token": server.token} if token is True else {"X-Token": token} if token else {}
    connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode(), response.headers


def test_only_its_own_page_gets_in(server):
    (host, port), revision = server.listener.getsockname(), server.session.revision
    edit, page = {"action": "check", "segment": 0, "revision": revision}, f"/?token={server.token}"
    assert host == "127.0.0.1" and len(server.token) >= 32
    for path, body in (("/", None), ("/?token=%C3%A9", None), ("/state", None), ("/edit", edit), ("/export", {})):
        assert {ask(server, path, body, token)[0] for token in (None, server.token[:-1])} == {403}
    for path, body in ((page, None), ("/state", None), ("/edit", edit)):
        for headers in ({"Host": f"other.test:{port}"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
            assert ask(server, path, body, **headers)[0] == 403
    assert server.session.revision == revision
    assert {ask(server, path)[0] for path in ("/out.npz", "/out.edits", "/../out.npz", "/editor.js")} == {404}
    status, text, headers = ask(server, page, token=None, Host=f"localhost:{port}")
    assert status == 200 and "Pull out" in text and "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert ask(server, "/edit", [edit])[0] == 400


def test_the_address_on_the_browsers_command_line_works_once(server):
    path = f"/?{urlsplit(server.single_use_address).query}"
    assert server.token not in path
    assert ask(server, path, token=None)[2]["Location"] == f"/?token={server.token}"
    assert ask(server, path, token=None)[0] == 403


def test_an_edit_from_an_old_revision_is_refused_with_the_new_one(server):
    edit = {"action": "check", "segment": 0, "revision": server.session.revision}
    first, second = (json.loads(ask(server, "/edit", edit)[1]) for _ in range(2))
    assert "error" not in first and "another tab" in second["error"]
    assert second["segments"] == first["segments"] and second["revision"] == edit["revision"] + 1


def export(server, **chosen):
    return json.loads(ask(server, "/export", {"format": ".glb", "extras": []} | chosen)[1])


def test_an_export_stays_beside_the_output_and_spares_the_scan(server, folder):
    scan = (folder / "out.npz").read_bytes()
    do(server.session, "pull", **lasso(server.session, ROOM.instance == 6), name="../../<b>x")
    assert "out_edited.npz" in export(server, format=".npz", extras=["objects", "table", "viewer"])["summary"]
    assert (folder / "out.npz").read_bytes() == scan
    assert "../../<b>x_01" in (folder / "out_objects.csv").read_text()
    assert "<b>x" not in (folder / "out.html").read_text() and not list(folder.parent.glob("*x_01*"))
    assert len(list((folder / "out_objects").glob("*x_01.npz"))) == 1
    scene, labels = (
        read_scene(*folder.glob("corrected/*.npz")),
        regrow.read(folder / "out_edited.npz").fields["segment"],
    )
    assert np.array_equal(scene.instance, labels) and not scene.structure[ROOM.instance == 6].mean() > 0.1
    (folder / "out.ply").write_text("mine")
    assert "not an unchanged earlier output" in export(server, format=".ply")["error"]
    assert "format must be one of" in export(server, format="/../a.ply")["error"]
    assert "only a GLB or USDZ" in export(server, format=".pcd", colliders="godot4")["error"]


@pytest.mark.slow
def test_a_scene_with_its_plan_and_picture(server, folder):
    assert "movable objects" in export(server, scene=True, extras=["plan", "plan_json", "picture"])["summary"]
    assert all((folder / name).exists() for name in ("out.glb", "out.svg", "out_plan.json", "out.png"))


def test_ctrl_c_writes_the_outputs_and_the_command_goes_on_from_its_edits(tmp_path, monkeypatch, capsys):
    async def one_edit(self, started):
        started()
        do(self.session, "pull", **lasso(self.session, ROOM.instance == 6 + self.session.resumed), name="thing")
        raise KeyboardInterrupt

    monkeypatch.setattr(Server, "serve", one_edit)
    command = ["edit", write_scan(tmp_path), "-o", tmp_path / "a.ply", "--table", tmp_path / "t.csv", "--no-browser"]
    for name, said in (("thing_01", "Each edit is saved"), ("thing_02", "Going on from the edits")):
        succeed(*command, "--resolution", 0.1)
        assert name in (tmp_path / "t.csv").read_text() and said in capsys.readouterr().out


def test_a_shared_folder_gets_a_scene_for_each_scan_that_was_edited(tmp_path):
    for number, edited in enumerate((True, True, False)):
        (site := tmp_path / f"site{number}").mkdir()
        np.savez(scan := site / "room.npz", xyz=ROOM.cloud.xyz[number::3])
        exporter = Exporter(parse([str(scan), "-o", str(site / "out.ply"), "--corrected", str(tmp_path / "all")]))
        with opened(scan) as session:
            if edited:
                do(session, "check", segment=0)
            assert ("labelled scene" in exporter.export(session, exporter.chosen)) == edited
    assert len(list(tmp_path.glob("all/room_*.npz"))) == 2
    assert input_files([tmp_path], results=False) == sorted(tmp_path.glob("site*/room.npz"))


def test_refusals_come_before_the_work_and_leave_nothing(tmp_path, server):
    (scan := tmp_path / "a.ply").write_text("damaged")
    taken = server.listener.getsockname()[1]
    assert "never writes into its scan" in refusal("edit", scan, "-o", scan, "--overwrite")
    assert "takes one scan" in refusal("edit", tmp_path, "-o", tmp_path / "b")
    assert f"port {taken}: cannot be opened" in refusal("edit", scan, "-o", tmp_path / "b.glb", "--port", taken)
    assert "a.ply" in refusal("edit", scan, "-o", tmp_path / "b.glb")
    assert list(tmp_path.iterdir()) == [scan]
