from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from regrow.cloud import FLOOR
from regrow.geometry.mesh_points import face_normals
from regrow.scenes.assets.meshes import Body
from regrow.scenes.assets.procedural.apparatus import apparatus
from regrow.scenes.assets.sampler import AssetSampler
from regrow.scenes.assets.shapes import BOX, part
from regrow.scenes.layout.building import Building
from regrow.scenes.layout.homes import FLUSH, HomeFurnisher
from regrow.scenes.layout.kitchen import Kitchen
from regrow.scenes.layout.placement import DOWN, Placement
from regrow.scenes.scanner.fusion import DepthFrame, Volume, decimated
from regrow.scenes.scanner.lighting import photograph
from regrow.scenes.scanner.poses import looking
from regrow.scenes.scanner.sensors import Camera, World
from regrow.scenes.surroundings import SURROUNDINGS, surround

IDEAL = Camera(80, 0.9, noise=0, step=1e-7, warp=0, ragged=0, dropped=0, mixed=0, grazing=0, reach=9)


def sampler(seed=0):
    return AssetSampler({}, 1, np.random.default_rng(seed), homely=True)


def world(*shapes):
    return World([Body.fixed(sampler().painter.paint(shape, ground=np.full(3, 128))) for shape in shapes])


@pytest.fixture(scope="module")
def fused_ball():
    ball, frames = world(trimesh.creation.icosphere(4, 0.5).triangles), []
    for index in range(24):
        forward = looking(2.4 * index, np.arcsin((index - 11.5) / 12))
        image = IDEAL.measure(ball, -1.6 * forward, forward, np.random.default_rng(0))
        frames.append(DepthFrame(-1.6 * forward, image.axes, image.depth * image.kept, image.facing))
    return Volume(frames, np.array([[-0.7] * 3, [0.7] * 3]), 0.03).mesh()


@pytest.mark.slow
def test_fusion_gives_a_closed_ball_that_faces_outwards(fused_ball):
    xyz, faces = fused_ball
    assert np.abs(np.linalg.norm(xyz, axis=1) - 0.5).max() < 0.01
    assert trimesh.Trimesh(xyz, faces).volume == pytest.approx(4 / 3 * np.pi * 0.5**3, rel=0.03)


def test_decimation_keeps_the_area_with_fewer_faces(fused_ball):
    xyz, faces = decimated(*fused_ball, 0.1)
    assert len(faces) < len(fused_ball[1]) / 3
    assert np.linalg.norm(face_normals(xyz, faces), axis=1).sum() == pytest.approx(np.pi, rel=0.05)


def test_what_was_not_seen_is_closed_by_the_room():
    room = np.array([(0, 0, 0), (2, 1.5, 1.0)])
    volume = Volume([], room + np.array([[-0.22], [0.22]]), 0.05, dense=True)
    volume.complete(room, np.empty((0, 2, 3)))
    assert trimesh.Trimesh(*volume.mesh()).volume == pytest.approx(-3, rel=0.02)


def test_a_slit_in_a_wall_is_filled_at_the_walls_depth():
    wall, ahead = world(*(part(BOX, (0.01, 4, 9), 3, y, -4) for y in (-2.3, 2.3))), np.eye(3)[0]
    raw, filled = (
        replace(IDEAL, filled=each).scan(wall, np.zeros(3), ahead, np.random.default_rng(0)) for each in (False, True)
    )
    assert np.abs(raw.xyz[:, 1]).min() > 0.29 and len(filled.xyz) == 80 * 60
    np.testing.assert_allclose(filled.xyz[:, 0], 3, atol=0.01)
    assert (filled.face[np.abs(filled.xyz[:, 1]) < 0.29] == -1).all()


def test_a_board_under_a_lamp_casts_a_shadow():
    scene, x = world(part(BOX, (8, 8, 0.1), z=-0.1), part(BOX, (1, 1, 0.02), z=1)), np.linspace(0, 2, 400)
    hits, ups = scene.caster.cast(np.column_stack([x, 0 * x, 0 * x + 0.5]), DOWN), np.tile(-DOWN, (400, 1))
    grey = photograph(scene, hits.face, hits.weights, ups, np.array([(0, 0, 2.0)]), np.random.default_rng(0)).mean(1)
    assert grey[(x > 0.6) & (x < 0.85)].mean() < 0.95 * grey[(x > 1.15) & (x < 1.4)].mean()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["phone", "headset"])
def test_a_fused_room_is_labelled_and_faces_inwards(make_source, kind):
    scene = make_source("scans", catalogue=None, shares={kind: 1}, incomplete=0, colour=1).entries("test")[0].load()
    floor = scene.cloud.fields["kind"] == FLOOR
    assert (scene.cloud.rgb is None) == (kind == "headset") and (scene.instance >= 0).mean() > 0.8
    assert np.quantile(np.abs(scene.cloud.xyz[floor, 2]), 0.9) < 0.04
    assert np.median(scene.cloud.normals[floor, 2]) > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_a_worktop_lies_on_its_units(seed):
    assets = sampler(seed)
    building = Building(np.array([4.4, 3.5, 2.6]), assets.rng)
    bodies = Kitchen(building, Placement(building.box, building.blocked, assets.rng), assets).bodies
    counters = [body for body in bodies if body.mesh.label == "counter"]
    units = [body for body in bodies if body.mesh.label == "cabinet" and body.box[0, 2] == 0]
    assert counters and units
    for unit in units:
        over = [each for each in counters if (np.abs(unit.foot - each.foot) < each.size / 2)[:2].all()]
        assert over and over[0].box[0, 2] == pytest.approx(unit.box[1, 2])


@pytest.mark.slow
def test_homes_have_full_shelves_and_chairs_under_tables():
    counts = Counter()
    for seed in range(8):
        furnisher = HomeFurnisher(sampler(seed), 1, colour=False)
        bodies = furnisher.furnish()
        assert min(body.size.min() for body in bodies) >= FLUSH
        for thing, shelf in furnisher.shelved:
            counts["shelved"] += 1
            assert (thing.box[0] > shelf.box[0] - 0.01).all() and (thing.box[1] < shelf.box[1] + 0.01)[:2].all()
        for chair in (body for body in bodies if body.mesh.label == "chair"):
            above = (body.ray_distance(chair.foot[None], -DOWN)[0] for body in bodies if body.mesh.label == "table")
            counts["under"] += any(np.isfinite(each) for each in above)
    assert counts["shelved"] >= 20 and counts["under"] >= 4


@pytest.mark.parametrize("kind", SURROUNDINGS)
def test_surroundings_are_unlabelled_and_follow_the_scenes_frame(make_source, kind):
    room = make_source("rooms", points=2000, scan_share=0.0).entries("train")[0].load()
    turn = Rotation.from_euler("xz", (2, 1)).as_matrix()
    scene = replace(room, cloud=replace(room.cloud, xyz=100 * room.cloud.xyz @ turn.T), up=turn[:, 2], metres=0.01)
    whole = surround(scene, np.random.default_rng(0), [kind], share=0.1)
    assert np.array_equal(whole.cloud.xyz[:2000], scene.cloud.xyz) and len(whole.cloud.normals) == len(whole.cloud)
    assert (whole.instance[2000:] == -1).all() and not whole.structure[2000:].any()
    added = whole.cloud.xyz[2000:] @ turn / 100
    inside = ((added > room.cloud.xyz.min(axis=0)) & (added < room.cloud.xyz.max(axis=0))).all(axis=1)
    assert 150 < len(added) <= 200 and inside.mean() <= 0.1 * (kind == "strays")
    assert kind not in ("reflection", "ground") or added[:, 2].max() < 0.001


@pytest.mark.parametrize("seed", range(20))
def test_an_apparatus_fits_in_a_room(seed):
    size = np.ptp(apparatus(np.random.default_rng(seed)), axis=(0, 1))
    assert (size > (0.3, 0.4, 0.05)).all() and size[2] < 2.6
