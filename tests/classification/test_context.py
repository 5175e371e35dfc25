"""What descriptors see of an object's room: context, colour, the class head, and pictures."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshes import COLOURS, KINDS, encoded, room_mesh
from regrow.classification.descriptors.colour import COLOUR_SIZE, describe_colour
from regrow.classification.descriptors.context import UNLIKELY, ClassHead, Context, _contacts
from regrow.classification.vision.photographer import PIXELS, best_eyes
from regrow.classification.vision.splatting import Camera, splat
from regrow.cloud import Cloud, Material, Texture
from regrow.geometry.mesh_points import sample_faces
from regrow.io.mesh.colours import colours_at
from regrow.result import Segmentation
from regrow.scenes.assets.shapes import turned
from regrow.segmentation.naming import placed_shape
from regrow.segmentation.rooms import ScannedRoom

CABINET, CHEST, CARTON = 6, 7, 8
SETTINGS = {"given_normals": False}
MESH = room_mesh(0.2)
XYZ, FACE, WEIGHTS = sample_faces(MESH.cloud.xyz, MESH.cloud.faces, 30_000)
RESULT = Segmentation(MESH.face_labels[FACE], kinds=KINDS)
CLOUD = Cloud(XYZ, rgb=COLOURS[RESULT.labels])
NO_MODEL = object()  # taking pictures needs none


def place(segment, cloud=CLOUD, result=RESULT, surface=None):
    return ScannedRoom(cloud, result, NO_MODEL, surface).placed(segment)[1]


def picture(at, margin=1.5, fade=0.0):
    image = at.room.photographer.picture(at, 0, margin, fade)
    return image[..., :3].astype(int), image[..., 3] > 250


def test_it_finds_what_a_thing_stands_on_and_carries():
    *_, on, _, _ = _contacts(place(CARTON))
    assert on[:4].tolist() == [1, 0, 0, 0] and on[-1] == pytest.approx(0.8, abs=0.02)  # an object, and its top
    *_, on, _, load = _contacts(place(CHEST))
    assert on[:4].tolist() == [0, 1, 0, 0] and load[-1] == pytest.approx(1.2, abs=0.02)


@pytest.mark.parametrize("angle", [0, 2.0, 4.0])
def test_the_wall_behind_faces_the_room_and_the_eye_is_on_that_side(angle):
    cloud = replace(CLOUD, xyz=turned(XYZ, angle) + np.array([4e5, 5e6, 30]))
    at, inward = place(CABINET, cloud), turned(np.array([1.0, 0, 0]), angle)
    assert at.wall[1] == pytest.approx(inward, abs=0.02) and place(CARTON, cloud).wall is None
    assert all((eye - at.wall[0]) @ inward > 0.5 for eye in best_eyes(at))


def test_colour_is_measured_and_a_plain_scan_has_none():
    values = describe_colour(place(CABINET))
    assert values.shape == (COLOUR_SIZE,) and values[2] == pytest.approx(COLOURS[CABINET] @ (0.3, 0.59, 0.11) / 255)
    for rgb in (None, np.full_like(CLOUD.rgb, 200)):
        assert not describe_colour(place(CABINET, replace(CLOUD, rgb=rgb))).any()


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 99), st.lists(st.sampled_from([0, 1e-3, 1, 1e3]), min_size=3, max_size=3).filter(any))
def test_any_room_gives_finite_values(seed, sides):
    rng = np.random.default_rng(seed)
    xyz, labels = rng.random((400, 3)) * sides, rng.choice([-1, 0, 0, 0, 1, 1, 3], 400)
    xyz[::37] = np.nan
    cloud = Cloud(xyz, rgb=rng.integers(256, size=(400, 3), dtype=np.uint8) if seed % 2 else None)
    room = ScannedRoom(cloud, Segmentation(labels, kinds=["object", *rng.choice(KINDS, 3)]), NO_MODEL)
    values = Context()(shape := placed_shape(room, 0, SETTINGS))
    assert values.shape == (Context.size,) and np.isfinite(values).all()
    assert picture(shape.place)[0].shape == (PIXELS, PIXELS, 3)


def test_the_head_gives_what_is_not_named_to_the_first_class():
    evidence = {name: np.full(len(KINDS), share) for name, share in (("wall", 0.2), ("bed", 0.7), ("harp", 0.1))}
    head = ClassHead(["object", "bed", "sofa"])
    shape = placed_shape(ScannedRoom(CLOUD, replace(RESULT, class_evidence=evidence)), CHEST, SETTINGS)
    assert np.exp(head(shape) @ head.untrained(["bed", "object"], None)) - UNLIKELY == pytest.approx([0.7, 0.3])
    assert not head.applies(placed_shape(ScannedRoom(CLOUD, RESULT), CHEST, SETTINGS))


def test_a_camera_is_level_and_not_mirrored_and_the_nearest_disc_shows():
    corners = np.array([(0, y, z) for y in (-1, 1) for z in (-1, 1)], float)
    camera = Camera.framing(corners, np.array([-4.0, 0, 0]), 2)
    xyz = np.array([(0, 1, 1), (4, 2, 2), (-9, 0, 0)], float)  # up and to the left, behind that, and behind the eye
    rows, discs = camera.project(xyz, np.array([0.2, 0.4, 0.2]), 40)
    assert rows.tolist() == [0, 1] and discs == pytest.approx(np.array([(10, 10, 2, 4), (10, 10, 2, 8)]), abs=1e-3)
    value, weight = splat(discs, np.array([[3], [9]], np.float32), np.zeros(2, np.float32) + 0.1, 40)[10, 10]
    assert value / weight == pytest.approx(3)


def test_a_picture_shows_the_object_in_its_colour_and_fades_the_rest():
    at = place(CABINET)
    (plain, mask), (faded, _) = picture(at), picture(at, fade=1.0)
    assert np.median(plain[mask], axis=0) == pytest.approx(COLOURS[CABINET], abs=2)
    assert np.ptp(np.argwhere(mask), axis=0).max() == pytest.approx(PIXELS / 1.5, rel=0.1)
    assert np.median(faded[mask], axis=0) == pytest.approx(COLOURS[CABINET], abs=2) and np.median(faded[~mask]) >= 254


def test_a_single_frame_is_pictured_from_its_sensor():
    rows = np.flatnonzero((RESULT.labels == CHEST) & (XYZ[:, 1] > 2.19) | (RESULT.labels < 1))
    cloud = Cloud(XYZ[rows], rgb=CLOUD.rgb[rows], metadata={"viewpoint": np.array([2.6, -3, 0.4])})
    _, mask = picture(place(CHEST, cloud, replace(RESULT, labels=RESULT.labels[rows])))
    assert np.divide(*np.ptp(np.argwhere(mask), axis=0)) == pytest.approx(0.8 / 1.2, abs=0.07)


def test_a_texture_shows_finer_than_the_points_that_were_segmented():
    stripes = np.tile(np.array([0, 255]).repeat(2)[None, :, None], (4, 200, 3))  # 3 to 5 cm wide on the cabinet
    skin = replace(MESH.cloud.skin, materials=(Material(texture=Texture(encoded(stripes))),))
    mesh = replace(MESH.cloud, skin=skin)
    cloud = Cloud(XYZ, rgb=colours_at(mesh, FACE, WEIGHTS))

    def stripiness(surface):
        image, mask = picture(place(CABINET, cloud, surface=surface))
        along, across = sorted(np.abs(steps)[mask].mean() for steps in np.gradient(image[..., 0]))
        return across / along

    assert stripiness((mesh, FACE)) > 1.5 * stripiness(None)
