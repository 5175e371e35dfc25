import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.image import imread

from regrow.errors import RegrowError
from regrow.io import read_scene
from regrow.plots.cutaway import MAX_DRAWN, MAX_SAMPLED, Cutaway
from regrow.plots.picture import VIEWS, draw_views, render, save_picture
from regrow.scenes.layout import Layout
from regrow.scenes.sampling import sample_by_area
from regrow.scenes.shapes import turned

FLOOR, CEILING, WALLS, BALL = 0, 1, {2, 3, 4, 5}, 6


def room(points=8000):
    """A closed room with a ball in it."""
    rng = np.random.default_rng(0)
    scene = sample_by_area("room", Layout(np.array([6.0, 4.0, 3.0])), points, rng)
    ball = rng.normal(size=(points // 20, 3))
    ball = 0.5 * ball / np.linalg.norm(ball, axis=1, keepdims=True) + (0, 0, 0.8)
    return np.vstack([scene.cloud.xyz, ball]), np.append(scene.instance, np.full(len(ball), BALL))


def kept(xyz, labels, towards_eye):
    """The segments of which most drawn points are left for this eye."""
    cutaway = Cutaway.of(xyz)
    shown, drawn = cutaway.unobstructed(np.array(towards_eye)), labels[cutaway.rows]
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
    np.testing.assert_allclose(np.ptp(Cutaway.of(xyz).xyz, axis=0), [1, 4 / 6, 3 / 6], atol=0.01)


@pytest.mark.parametrize("shift", [0, 2.4])
def test_nothing_is_cut_from_an_open_side(shift):
    xyz, labels = room()
    xyz[labels == BALL, 0] += shift
    open_air = np.isin(labels, (FLOOR, BALL))
    assert Cutaway.of(xyz[open_air]).unobstructed(np.array([1, -1, 1])).all()


def test_the_papers_rooms_lose_their_ceiling_and_keep_their_objects(data):
    for path in sorted((data / "tiator").glob("*.csv")):
        scene = read_scene(path)
        assert kept(scene.cloud.xyz, scene.instance, (0, 0, 1)) == set(scene.instance) - {CEILING}


def test_a_dense_cloud_is_thinned_to_its_own_rows():
    xyz, _ = room(MAX_SAMPLED)
    cutaway = Cutaway.of(xyz)
    assert MAX_DRAWN / 4 < len(cutaway.rows) <= MAX_DRAWN
    np.testing.assert_allclose(cutaway.xyz[:, 2], (xyz[cutaway.rows, 2] - 1.5) / 6, atol=1e-3)


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearest_surface_is_drawn_and_the_plan_is_not_mirrored(order):
    xyz, labels = (array[::order] for array in room())
    xyz[labels == BALL] += (1.5, 1, 0)
    cutaway = Cutaway.of(xyz)
    image = render(cutaway, np.where(labels[cutaway.rows, None] == BALL, (255, 0, 0), (0, 0, 255)), *VIEWS["plan"])
    red = image[..., 0] > image[..., 2]
    np.testing.assert_allclose(np.argwhere(red).mean(axis=0) / red.shape, (0.25, 0.75), atol=0.03)
    assert np.sqrt(red.mean() * 6 * 4 / np.pi) == pytest.approx(0.5, abs=0.1)  # the ball's radius, and a disc's


def test_a_picture_takes_any_title_and_leaves_the_backend_alone(tmp_path):
    backend = dict.get(matplotlib.rcParams, "backend")  # ordinary access would choose one
    path = tmp_path / "new" / "room.png"
    save_picture(path, *room(50), title=r"$\nonsense_$.ply")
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
