"""The viewer in a real browser: clicks in, pixels and text out."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.ndimage import binary_erosion

from browser import chromium, firefox
from meshes import COLOURS, KINDS, encoded, room_mesh
from regrow.cloud import Cloud, Material, Skin, Texture
from regrow.io.palette import segment_colours
from regrow.result import Frame, Segmentation
from regrow.viewer import drawing
from regrow.viewer.cutaway import WHITENED
from regrow.viewer.page import save_viewer

pytestmark = pytest.mark.slow
in_both_browsers = pytest.mark.parametrize("page", [chromium, firefox], indirect=True)

WIDTH, HEIGHT, PANEL = 720, 440, 280
FLOOR, CEILING, CABINET, CHEST, CARTON, STOOL = 0, 1, 6, 7, 8, 9
OBJECTS = {CABINET, CHEST, CARTON, STOOL}
EMPTY = (PANEL + 8, HEIGHT // 2)
HOSTILE = "</script><img src=x onerror=alert(1)><!--<script> \"é' &amp; $script ${x}"
Y_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


def room():
    """Points in millimetres with y up, far from the origin, the first of them NaN."""
    mesh = room_mesh(0.1)
    xyz, labels = 1000 * mesh.cloud.xyz[mesh.cloud.faces[::2]].mean(axis=1) @ Y_UP + 5e9, mesh.face_labels[::2].copy()
    seeds = np.array([xyz[labels == label].mean(axis=0) for label in range(10)])
    xyz[0], labels[0] = np.nan, -1
    frame, confidences = Frame(Y_UP, 0.001, "mm", "+y"), np.linspace(0.1, 1, 10)
    result = Segmentation(labels, kinds=KINDS, confidences=confidences, seeds=seeds, frame=frame)
    return Cloud(xyz, rgb=COLOURS[labels]), result


@pytest.fixture(scope="module")
def browsers(tmp_path_factory):
    """Gives the page of a browser, which starts on first use."""
    with ExitStack() as stack:
        yield cache(lambda launch: stack.enter_context(launch(tmp_path_factory.mktemp("profile"))))


@pytest.fixture
def page(request, browsers):
    return browsers(getattr(request, "param", chromium))


@pytest.fixture
def show(page, tmp_path):
    """Opens a viewer, which must end the test without a message in the console or a request for anything else."""
    path = tmp_path / "a room é.html"

    def show(cloud, result, title="room", size=(WIDTH, HEIGHT), **options):
        save_viewer(path, cloud, result, title)
        page.open(path.as_uri(), *size, **options)

    yield show
    page.until("true")
    assert page.problems == []
    assert set(page.requests) <= {path.as_uri()}


def picture(page):
    """The screen without the side panel."""
    page.until("renderer && !state.flight && !frameRequested")
    pixels = page.screenshot()
    pixels[:, :PANEL] = 255
    return pixels


def switch(page, *selectors):
    """A window this narrow keeps the switches behind a button."""
    for selector in ("#show", *selectors, "#show"):
        page.click(selector)


def rows(page):
    return page.evaluate("[...document.querySelectorAll('#list span')].map((name) => name.textContent)")


def middle_of(page, label):
    return np.median(drawn(picture(page), label), axis=0)


def pixels_of(pixels, colour):
    """The x, y of the pixels that have this colour in any light, apart from thin lines such as text."""
    hues = pixels / np.maximum(pixels.sum(axis=2, keepdims=True), 1)
    return np.argwhere(binary_erosion(np.abs(hues - colour / colour.sum()).max(axis=2) < 0.012))[:, ::-1]


def drawn(pixels, label):
    colour = segment_colours(np.array([label]))[0]
    return pixels_of(pixels, colour + WHITENED[0 if label in OBJECTS else 1] * (235.0 - colour))


def objects_in(pixels):
    return {label for label in OBJECTS if len(drawn(pixels, label)) > 60}


@in_both_browsers
def test_the_first_view_is_upright_and_shows_the_furniture_in_either_colour(page, show):
    cloud, result = room()
    show(cloud, result)
    pixels = picture(page)
    assert objects_in(pixels) == OBJECTS
    assert np.median(drawn(pixels, CARTON)[:, 1]) < np.median(drawn(pixels, CHEST)[:, 1])
    shown = np.count_nonzero((result.labels >= 0) & (result.labels != CEILING))
    assert page.text("#summary") == f"4 objects, 4 walls, 1 floor\n{shown:,} of {len(cloud):,} points shown"
    switch(page, "#by-scan")
    scanned = picture(page)
    for label in OBJECTS:
        before, after = (
            set(map(tuple, places)) for places in (drawn(pixels, label), pixels_of(scanned, COLOURS[label]))
        )
        assert len(before & after) > 0.9 * len(before)


def test_the_switches_hide_and_show_the_structure(page, show):
    show(*room())
    switch(page, "#cutaway")
    assert STOOL not in objects_in(picture(page))
    switch(page, "#show-wall")
    pixels = picture(page)
    assert objects_in(pixels) == OBJECTS
    assert len(drawn(pixels, CEILING)) < 200 < 5000 < len(drawn(pixels, FLOOR))
    assert rows(page) == ["object_01", "object_02", "object_03", "object_04", "floor_01"]
    page.click("#list button:last-child")
    assert page.text("#name") == "floor_01"
    switch(page, "#show-floor", "#show-ceiling")
    pixels = picture(page)
    assert len(drawn(pixels, FLOOR)) < 500 < 5000 < len(drawn(pixels, CEILING))
    assert rows(page)[4:] == ["ceiling_01"] and page.text("#summary").startswith("4 objects, 1 ceiling\n")


@in_both_browsers
def test_a_click_or_the_list_isolates_an_object(page, show):
    cloud, result = room()
    show(cloud, result)
    before = picture(page)
    page.click(np.median(drawn(before, CARTON), axis=0))
    assert objects_in(picture(page)) == {CARTON}
    assert page.text("#name") == "object_03"
    facts = f"Length 0.400 m Width 0.400 m Height 0.367 m Outline 90% sure Points {(result.labels == CARTON).sum()}"
    assert page.text("#facts").split() == f"{facts} Label in the file 8".split()
    page.click("#list button:nth-of-type(4)")
    assert objects_in(picture(page)) == {STOOL}
    page.drag(EMPTY, (EMPTY[0] + 150, EMPTY[1] + 40))
    page.click(EMPTY)
    assert (picture(page) != before).mean() < 0.001


def test_mouse_and_touch_move_the_camera(page, show):
    show(*room())

    def stool():
        places = drawn(picture(page), STOOL)
        return np.median(places, axis=0), len(places)

    home, area = stool()
    page.drag(home, home + np.array([40, -30]), button="right")
    place, _ = stool()
    np.testing.assert_allclose(place - home, (40, -30), atol=8)
    page.mouse("mouseWheel", place, deltaX=0, deltaY=-250)
    assert stool()[1] > 1.8 * area
    page.click("#reset")
    page.drag(home, home + np.array([80, 0]))
    assert stool()[0][0] > home[0] + 20  # the near side follows the pointer
    assert page.evaluate("document.querySelector('#details').hidden")
    page.click("#reset")
    page.touch(*[home + np.array([[-gap, 0], [gap, 0]]) for gap in (30, 45)])
    place, larger = stool()
    assert larger > 1.8 * area
    page.tap(place)
    assert page.text("#name") == "object_04"


def test_the_replay_grows_segments_in_order_from_their_seeds(page, show):
    show(*room())
    page.click("#step", along=0.77)
    pixels = picture(page)
    assert page.text("#progress") == "8 of 10: object_02"
    chest = pixels_of(pixels, segment_colours(np.array([CHEST]))[0])
    assert objects_in(pixels) - {CHEST} == {CABINET}
    seed = page.box("#seed")
    np.testing.assert_allclose((seed["x"] + 8, seed["y"] + 8), np.median(chest, axis=0), atol=12)
    page.click("#list button")
    page.drag(EMPTY, (EMPTY[0] + 150, EMPTY[1]))
    page.press("Escape")
    assert (picture(page) != pixels).mean() < 0.001
    page.click("#play")
    page.until("!replay.playing")
    assert objects_in(picture(page)) == OBJECTS
    assert page.text("#replay").split() == ["Replay", "10", "of", "10:", "object_04"]


def test_each_step_shows_its_own_segment_under_its_seed(page, show):
    """Also the ceiling, which is switched off, the walls that are cut away, and the chest under the carton."""
    show(*room())
    for label in (CEILING, 2, 3, 4, 5, CHEST, STOOL):
        page.evaluate(f"Object.assign(byId('step'), {{value: {label + 1}}}).dispatchEvent(new Event('input'))")
        own, seed = pixels_of(picture(page), segment_colours(np.array([label]))[0]), page.place("#seed")
        assert np.linalg.norm(own - seed, axis=1).min() < 20 and len(own) > 200


def test_the_keyboard_alone_moves_the_camera_and_chooses(page, show):
    show(*room())
    home = middle_of(page, STOOL)
    page.press("Tab", "ArrowLeft", "ArrowLeft")
    assert middle_of(page, STOOL)[0] > home[0] + 8
    page.press("Home")
    page.press("ArrowUp", shift=True)
    np.testing.assert_allclose(middle_of(page, STOOL) - home, (0, 20), atol=4)
    area = len(drawn(picture(page), STOOL))
    page.press("-", "-")
    assert len(drawn(picture(page), STOOL)) < 0.6 * area
    page.press("Tab", "Enter")
    np.testing.assert_allclose(middle_of(page, STOOL), home, atol=1)
    page.click("#filter")
    page.press("Tab", "ArrowDown", "Enter")
    assert page.text("#name") == "object_02"


def test_after_zooming_to_a_thing_the_view_orbits_it(page, show):
    show(*room())
    place = middle_of(page, STOOL)
    for _ in range(2):
        page.mouse("mouseWheel", place, deltaX=0, deltaY=-400)
    page.drag(EMPTY, (EMPTY[0] + 260, EMPTY[1] + 30))  # a quarter turn
    assert np.linalg.norm(drawn(picture(page), STOOL) - place, axis=1).min() < 5


def test_the_search_forgives_and_a_double_click_isolates(page, show):
    cloud, result = room()
    show(cloud, replace(result, classes=[*KINDS[:6], "chair", "table", "chair", "armchair"]))
    for query, found in {"chair 2": ["chair_02"], "Table ": ["table_01"], "ARM_01": ["armchair_01"], "x": []}.items():
        page.type("#filter", query)
        assert rows(page) == found
    assert page.text("#list") == "No segment named “x” exists."
    page.type("#filter", "ceiling")
    assert "tick “Ceiling”" in page.text("#list")
    page.type("#filter", "chair 2")
    for clicks in (1, 2):
        page.drag(page.place("#list button"), clicks=clicks)
    assert objects_in(picture(page)) == {CARTON}


def test_a_phone_shows_names_and_the_way_back(page, show):
    show(*room(), size=(390, 720), phone=True)
    third = page.box("#list button:nth-of-type(3)")
    assert third["bottom"] <= 720 and third["height"] >= 36
    page.tap("#list button:nth-of-type(3)")
    assert page.text("#name") == "object_03" and page.evaluate("byId('by-segment').checked")
    page.tap("#show-all")
    page.until("!state.isolated")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@in_both_browsers
def test_a_mesh_is_cut_open_and_shows_its_texture(page, show):
    mesh = room_mesh(0.2)
    show(mesh.cloud, Segmentation(mesh.labels, mesh.face_labels, KINDS))
    assert objects_in(picture(page)) == OBJECTS
    page.click(middle_of(page, CHEST) + np.array([0, 10]))
    assert "Length 1.20 Width 0.800 Height 0.800 Faces 200" in " ".join(page.text("#facts").split())
    switch(page, "#by-scan")
    front = picture(page)[220:260, 460:540]
    assert (front[..., 2] > 2 * front[..., 0]).all()  # the texture's blue


def test_a_texture_is_drawn_within_a_face_and_the_right_way_up(page, show):
    quadrants = np.array([[(200, 0, 0), (0, 200, 0)], [(0, 0, 200), (200, 200, 0)]])
    square, faces = np.array([(0.0, 0), (1, 0), (1, 1), (0, 1)]), np.array([(0, 1, 2), (0, 2, 3)])
    image = Texture(encoded(quadrants.repeat(32, axis=0).repeat(32, axis=1)))
    skin = Skin(square[faces], np.zeros(2, int), (Material(texture=image),))
    show(Cloud(np.insert(square * (2, 1), 1, 0, axis=1), faces=faces, skin=skin), Segmentation(np.zeros(4, int)))
    switch(page, "#by-scan")
    red, green, blue, yellow = (pixels_of(picture(page), own).mean(axis=0) for own in quadrants.reshape(4, 3))
    assert red[0] < green[0] and blue[0] < yellow[0] and red[1] < blue[1] and green[1] < yellow[1]


@in_both_browsers
def test_names_stay_text_and_the_page_may_load_nothing(page, show):
    cloud, result = room()
    show(cloud, replace(result, classes=[HOSTILE] * 10, class_confidences=np.full(10, np.nan)), HOSTILE)
    page.click("#list button")
    assert page.text("#title") == page.evaluate("document.title") == HOSTILE
    assert page.text("#name") == page.text("#list span") == f"{HOSTILE}_07"
    assert page.evaluate("[document.images.length, document.scripts.length]") == [0, 2]
    assert page.evaluate("document.querySelector('meta[http-equiv]').content").startswith("default-src 'none';")


def test_bare_labels_in_their_hundreds_are_enough(page, show):
    xyz = np.random.default_rng(0).random((3000, 3)) * (20, 20, 0.1)
    labels = 2 * (xyz[:, :2].astype(int) @ (1, 20))
    labels[xyz[:, 0] > 19] = -1
    show(Cloud(xyz), Segmentation(labels))
    assert page.text("#summary").startswith(f"{len(set(labels)) - 1} segments")
    assert page.text("#scan-colour") == "Height"
    before = picture(page)
    switch(page, "#show-unlabelled")
    assert 0.001 < (picture(page) != before).mean() < 0.04
    page.click("#list button:last-child")
    assert page.text("#name") == f"object_{labels.max() + 1}"


@pytest.mark.parametrize("xyz", [np.empty((0, 3)), np.full((5, 3), np.nan)])
def test_an_empty_scan_says_so(page, show, xyz):
    show(Cloud(xyz), Segmentation(np.full(len(xyz), -1)))
    page.until("renderer")
    assert "no points" in page.text("#message")


def test_a_browser_without_webgl_is_told(page, show):
    script = page.send(
        "Page.addScriptToEvaluateOnNewDocument", source="HTMLCanvasElement.prototype.getContext = () => null"
    )
    show(*room())
    page.send("Page.removeScriptToEvaluateOnNewDocument", **script)
    page.click("#list button")
    assert "needs WebGL 2" in page.text("#message")


def test_the_file_is_bounded_and_the_same_each_time(tmp_path, monkeypatch):
    monkeypatch.setattr(drawing, "MAX_POINTS", 5000)
    xyz = np.random.default_rng(0).random((200_000, 3))
    for name in "ab":
        save_viewer(tmp_path / name, Cloud(xyz), Segmentation((xyz[:, 0] * 4).astype(int)), "caf\udce9.ply")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert (tmp_path / "a").stat().st_size < 80_000 + 19 * 5000
