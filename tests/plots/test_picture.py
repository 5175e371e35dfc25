from collections import Counter

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.image import imread
from scipy.spatial.transform import Rotation

from meshes import COLOURS, KINDS, room_mesh
from regrow.cloud import Cloud
from regrow.errors import RegrowError
from regrow.io import read_scene
from regrow.plots.picture import VIEWS, draw_views, render, save_picture, save_result_picture
from regrow.result import Frame, Segmentation
from regrow.scenes.assets.shapes import turned
from regrow.scenes.layout.box_room import BoxRoom
from regrow.scenes.scanner.sampling import sample_by_area
from regrow.viewer.cutaway import Cutaway

pytestmark = pytest.mark.slow

FLOOR, CEILING, WALLS, BALL = 0, 1, {2, 3, 4, 5}, 6


def room(points=8000):
    """A closed room with a ball in it."""
    rng = np.random.default_rng(0)
    scene = sample_by_area("room", BoxRoom(np.array([6.0, 4.0, 3.0])), points, rng)
    ball = rng.normal(size=(points // 20, 3))
    ball = 0.5 * ball / np.linalg.norm(ball, axis=1, keepdims=True) + (0, 0, 0.8)
    return np.vstack([scene.cloud.xyz, ball]), np.append(scene.instance, np.full(len(ball), BALL))


def cut(xyz, labels, **more):
    return Cutaway.of(Cloud(xyz), Segmentation(labels, **more), 100_000)


def kept(xyz, labels, towards_eye, **more):
    """The segments of which most drawn points are left for this eye."""
    cutaway = cut(xyz, labels, **more)
    shown, drawn = cutaway.unobstructed(np.array(towards_eye) / np.linalg.norm(towards_eye)), cutaway.labels
    return {int(label) for label in np.unique(drawn) if shown[drawn == label].mean() > 0.5}


@settings(derandomize=True, max_examples=8, deadline=None)
@given(st.floats(0, 2 * np.pi), st.sampled_from([1e-3, 1, 1e3]), st.sampled_from([0, 5e6]))
def test_opposite_views_share_out_the_sides_of_any_room(angle, unit, offset):
    xyz, labels = room()
    xyz[1::500] *= 1e4
    xyz = turned(xyz, angle) * unit + offset
    xyz[::50], xyz[2::900] = np.nan, np.inf
    above, below = kept(xyz, labels, (1, -1, 1)), kept(xyz, labels, (-1, 1, -1))
    assert above - WALLS == {FLOOR, BALL}
    assert below - WALLS == {CEILING, BALL}
    assert len(above & WALLS) == 2
    assert below & WALLS == WALLS - above
    np.testing.assert_allclose(np.ptp(cut(xyz, labels).xyz, axis=0), [1, 4 / 6, 3 / 6], atol=0.01)


@pytest.mark.parametrize("shift", [0, 2.4])
def test_nothing_is_cut_from_an_open_side(shift):
    xyz, labels = room()
    xyz[labels == BALL, 0] += shift
    open_air = np.isin(labels, (FLOOR, BALL))
    assert cut(xyz[open_air], labels[open_air]).unobstructed(np.array([1, -1, 1])).all()


def test_the_papers_rooms_lose_their_ceiling_and_keep_their_objects(data):
    for path in sorted((data / "tiator").glob("*.csv")):
        scene = read_scene(path)
        assert kept(scene.cloud.xyz, scene.instance, (0, 0, 1)) == set(scene.instance) - {CEILING}


def test_a_floor_of_rooms_keeps_all_its_furniture_and_only_its_far_walls():
    xyz, labels = room(2000)
    places = [(6.1 * x, 4.1 * y, 0) for x in range(6) for y in range(6)]
    xyz = np.vstack([xyz + place for place in places])
    labels = np.concatenate([labels + 7 * index for index in range(36)])
    left = kept(xyz, labels, (1, -1, 1), kinds=KINDS[:7] * 36)
    assert Counter(KINDS[label % 7] for label in left) == {"object": 36, "floor": 36, "wall": 12}


def test_the_frame_sets_the_scan_upright_and_the_seeds_move_with_it():
    xyz, labels = room()
    rotation = Rotation.from_rotvec([1.0, 0.4, -2.0]).as_matrix()
    seeds = np.tile([0, 0, 0.8], (7, 1)) @ rotation + 5e6
    cutaway = cut(xyz @ rotation + 5e6, labels, frame=Frame(rotation), seeds=seeds)
    np.testing.assert_allclose(cutaway.xyz[cutaway.labels == FLOOR, 2], -1.5 / 6, atol=1e-3)
    radii = np.linalg.norm(cutaway.xyz[cutaway.labels == BALL] - cutaway.seeds[BALL], axis=1)
    np.testing.assert_allclose(radii, 0.5 / 6, rtol=0.02)


def test_a_depth_cameras_scan_is_seen_from_its_front():
    xyz, labels = room()
    xyz += np.array([0, -9, -1.5])
    xyz[labels == BALL, 1] += 1.4  # towards the camera
    cutaway = cut(xyz, labels, frame=Frame(up="0,0,1"))
    x, y, _ = cutaway.xyz[cutaway.labels == BALL].mean(axis=0)
    assert cutaway.eye[0] == pytest.approx(np.degrees(np.arctan2(y, x)), abs=20)


def test_a_coarse_mesh_is_solid_and_shows_its_texture(tmp_path):
    mesh = room_mesh(0.2)
    result = Segmentation(mesh.labels, mesh.face_labels, KINDS)
    cutaway = Cutaway.of(mesh.cloud, result, 30_000)
    plan = render(cutaway, cutaway.rgb, *VIEWS["plan"])[30:-30, 30:-30]
    assert (plan == 255).all(axis=2).mean() < 1e-3
    save_result_picture(tmp_path / "mesh.png", mesh.cloud, result)
    pixels = imread(tmp_path / "mesh.png")[:495, 1200:, :3] + 1e-3
    hues = pixels / pixels.sum(axis=2, keepdims=True)
    for colour in COLOURS[6:]:
        assert (np.abs(hues - colour / colour.sum()).max(axis=2) < 0.03).sum() > 200


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearest_surface_is_drawn_and_the_plan_is_not_mirrored(order):
    xyz, labels = (array[::order] for array in room())
    xyz[labels == BALL] += (1.5, 1, 0)
    cutaway = cut(xyz, labels)
    image = render(cutaway, np.where(cutaway.labels[:, None] == BALL, (255, 0, 0), (0, 0, 255)), *VIEWS["plan"])
    red = image[..., 0] > image[..., 2]
    np.testing.assert_allclose(np.argwhere(red).mean(axis=0) / red.shape, (0.25, 0.75), atol=0.03)
    assert np.sqrt(red.mean() * 6 * 4 / np.pi) == pytest.approx(0.5, abs=0.1)  # the ball's radius, and a disc's


def test_a_picture_takes_any_title_and_leaves_the_backend_alone(tmp_path):
    backend = dict.get(matplotlib.rcParams, "backend")  # ordinary access would choose one
    path = tmp_path / "new" / "room.png"
    save_picture(path, *room(50), title="$x$ $\\nonsense_$ 'é\" <!-- \udce9.ply")
    assert np.ptp(imread(path)[..., :3], axis=2).max() > 0.3  # something has colour
    assert list(path.parent.iterdir()) == [path]
    assert dict.get(matplotlib.rcParams, "backend") is backend


@pytest.mark.parametrize(
    ("xyz", "blank"),
    [(np.empty((0, 3)), True), (np.full((9, 3), np.nan), True), (np.ones((9, 3)), False), (np.eye(3), False)],
)
def test_degenerate_clouds_are_drawn(xyz, blank):
    axes = Figure().subplots()
    draw_views({"above": axes}, xyz, np.zeros(len(xyz), int))
    assert (axes.images[0].get_array() == 255).all() == blank


def test_labels_must_fit_the_points(tmp_path):
    with pytest.raises(RegrowError, match=r"\(N,\) labels"):
        save_picture(tmp_path / "room.png", np.zeros((5, 3)), np.zeros(4, int))
    assert not list(tmp_path.iterdir())


def test_named_objects_carry_their_class_as_plain_text(tmp_path, monkeypatch):
    mesh, drawn = room_mesh(0.2), []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.extend(figure.axes[0].texts))
    classes = [*KINDS[:6], "cabinet", "object", r"$\box$", "chair"]
    result = Segmentation(mesh.labels, face_labels=mesh.face_labels, kinds=KINDS, classes=classes)
    save_result_picture(tmp_path / "room.png", mesh.cloud, result)
    assert sorted(text.get_text() for text in drawn) == [r"$\box$", "cabinet", "chair"]
    assert not any(text.get_parse_math() for text in drawn) and len({text.xy for text in drawn}) == 3
