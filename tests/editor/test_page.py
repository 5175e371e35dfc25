"""The editor in a real browser."""

import re
import subprocess
import sys

import numpy as np
import pytest

import regrow
from browser import chromium
from editing import SETTINGS, do, lasso, opened, serving
from meshes import room_mesh
from regrow.segmentation.labelled import labelled_result

pytestmark = pytest.mark.slow

SIZE, MESH = (760, 520), room_mesh(0.2)
CHEST, CARTON, STOOL = 7, 8, 9
PLACES = {CHEST: (2.2, 1.5, 0.8), CARTON: (2.6, 1.8, 1.2), STOOL: (1.4, 0.6, 0.4)}  # on their tops
HOSTILE = "<img src=x onerror=alert(1)></script>"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture
def scan(tmp_path):
    """With saved edits in which all is right, except that the stool is one segment with the chest."""
    regrow.write(scan := tmp_path / "scan.ply", MESH.cloud, 0 * MESH.labels)
    with opened(scan) as session:
        for labels, name in {
            (0,): "floor",
            (1,): "ceiling",
            (2, 3, 4, 5): "wall",
            (6,): "",
            (7, 9): "",
            (8,): "",
        }.items():
            own = do(session, "pull", **lasso(session, np.isin(MESH.face_labels, labels)))
            do(session, "rename", segment=own, name=name)
    return scan


@pytest.fixture
def server(scan):
    with opened(scan) as session, serving(session, scan) as server:
        yield server


def settle(page):
    page.until("renderer && !state.flight && !frameRequested && !connection.waiting")


def on_screen(page, session, xyz):
    settle(page)
    x, y, _ = page.evaluate(f"camera.projection()({session.display.drawing.room.place(np.array(xyz)).tolist()})")
    return np.array([x + page.box("#view")["x"], y])


def objects(page):
    settle(page)
    return page.evaluate("scan.segments.filter(({kind}) => kind === 'object').map(({name}) => name)")


def faces_named(path, name):
    result = labelled_result(regrow.read(path), up="z", unit="m")[1]
    return np.count_nonzero(result.face_labels == result.names.index(name))


def test_pull_out_name_undo_and_export(page, server, tmp_path):
    page.open(server.address, *SIZE)
    stool = on_screen(page, server.session, PLACES[STOOL])
    x, y = stool.astype(int)
    before = page.screenshot()[y, x]
    page.click("#pull")
    page.click(stool)
    assert len(objects(page)) == 4 and np.abs(page.screenshot()[y, x] - before).sum() > 40
    page.type("#rename", HOSTILE)
    page.press("Enter")
    settle(page)
    assert page.text("#name") == f"{HOSTILE}_01" and page.evaluate("document.images.length") == 0
    page.press("z", "z", ctrl=True)
    assert len(objects(page)) == 3 and np.abs(page.screenshot()[y, x] - before).sum() < 5
    page.click("#redo"), settle(page), page.click("#redo")
    assert f"{HOSTILE}_01" in objects(page)
    page.click("#open-export"), page.click("#export"), settle(page)
    assert "out.glb" in page.text("#exported")
    assert faces_named(tmp_path / "out.glb", f"{HOSTILE}_01") == pytest.approx((MESH.face_labels == STOOL).sum(), abs=8)
    assert page.problems == [] and {address.split("/")[2] for address in page.requests} < server.hosts


def test_by_touch_a_loop_takes_a_thing_with_its_hidden_side_and_leaves_the_floor(page, server):
    page.open(server.address, 390, 720, phone=True)
    middle = on_screen(page, server.session, (1.4, 0.6, 0.2))
    page.tap("#lasso"), page.until("editor.lasso")
    page.touch(*([middle + 28 * np.array([np.cos(turn), np.sin(turn)])] for turn in np.arange(0, 6.2, 0.7)))
    assert len(objects(page)) == 4
    display, new = server.session.display, max(server.session.state.segments)
    assert len(np.setxor1d(display.drawing.rows[display.labels == new], np.flatnonzero(MESH.face_labels == STOOL))) <= 2
    page.tap("#merge"), page.until("editor.tool === 'merge'")
    page.tap(on_screen(page, server.session, PLACES[CARTON]))
    page.until("scan.undo === 'merge'")
    assert len(objects(page)) == 3 and page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_least_certain_come_first_and_a_known_height_sets_the_scale(page, server):
    state = server.session.state
    cabinet, chest, carton = sorted(state.segments)[-3:]
    for segment, confidence in ((cabinet, 0.9), (chest, 0.5), (carton, 0.2)):
        state = state.changed(segment, confidence=confidence, checked=False)
    server.session.commit(state)
    page.open(server.address, 1020, 520)
    assert re.findall(r"\d+(?=% sure)", page.text("#list")) == ["20", "50", "90"]
    page.click("#list button"), page.click("#check"), settle(page)
    assert page.evaluate("state.chosen.id") == chest
    page.click("#open-frame")
    page.evaluate("Object.assign(byId('scale'), {value: '2'}).onchange()")
    page.type("#length", "1.6")
    with page.loading():
        page.click("#apply")
    assert server.session.scan.frame.metres == pytest.approx(2, rel=0.01) and len(objects(page)) == 3


def test_two_tabs_show_the_same(page, server):
    page.open(server.address, *SIZE)
    first = page.new_tab()
    page.open(server.address, *SIZE)
    page.click(on_screen(page, server.session, PLACES[CARTON]))
    page.type("#rename", "carton"), page.press("Enter"), settle(page)
    second, page.session = page.session, first
    page.until("scan.segments.some(({name}) => name === 'carton_01')")
    do(server.session, "undo")  # as another browser would, which no tab hears of
    page.click("#undo"), settle(page)
    assert "Another tab changed" in page.text("#toast") and "carton_01" not in objects(page)
    assert server.session.shown()["redo"] == "rename"
    page.session = second
    page.send("Page.close")
    page.session = first


def test_without_the_token_there_is_no_page(page, server):
    page.open(server.address.split("?")[0], *SIZE)
    assert page.evaluate("document.body.innerText").startswith("Open the address that regrow edit printed")
    page.open(server.single_use_address, *SIZE)
    assert len(objects(page)) == 3


def test_a_kill_loses_nothing(page, scan):
    options = [word for name, value in SETTINGS.items() for word in (f"--{name}", str(value))]
    command = [sys.executable, "-m", "regrow", "edit", scan, "-o", scan.with_name("out.glb"), "--no-browser", *options]
    untouched = scan.read_bytes()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page.open(re.search(r"http\S+", process.stdout.readline())[0], *SIZE)
            page.click("#list button"), page.type("#rename", "kept"), page.press("Enter")
            names, labels = objects(page), page.evaluate("scan.labels.join()")
        finally:
            process.kill()
    page.click("#undo"), settle(page)
    assert "run the same command again" in page.text("#message")
    with opened(scan) as session, serving(session, scan) as server:
        page.open(server.address, *SIZE)
        assert objects(page) == names and "kept_01" in names and page.evaluate("scan.labels.join()") == labels
        page.click("#undo")
        assert "kept_01" not in objects(page)
    assert scan.read_bytes() == untouched
