from dataclasses import replace

import numpy as np

from meshes import KINDS, room_mesh
from regrow.cloud import Cloud
from regrow.geometry.mesh_points import face_areas
from regrow.result import Frame, Segmentation
from regrow.viewer import drawing
from regrow.viewer.cutaway import Cutaway
from regrow.viewer.drawing import Drawing


def test_a_large_mesh_is_drawn_with_fewer_of_its_own_faces(monkeypatch):
    monkeypatch.setattr(drawing, "MAX_FACES", 5000)
    mesh = room_mesh(0.1, noise=0.002, split_seams=True)
    xyz = mesh.cloud.xyz.copy()
    xyz[0], xyz[1] = np.nan, 1e4
    result = Segmentation(mesh.labels, mesh.face_labels, KINDS, frame=Frame(bounds=np.array([[1.0, 0, 0, 5]])))
    drawn = Drawing.of(replace(mesh.cloud, xyz=xyz), replace(result, surroundings=1))
    assert 2500 < len(drawn.rows) <= 5000 and set(mesh.face_labels[drawn.rows]) == set(range(10))
    own = drawn.room.place(xyz[mesh.cloud.faces[drawn.rows]])
    assert np.abs(drawn.corners - own).max() < 0.2 / 4
    area = face_areas(drawn.corners.reshape(-1, 3), np.arange(3 * len(own)).reshape(-1, 3)).sum()
    assert 0.9 < area / face_areas(drawn.room.place(mesh.cloud.xyz), mesh.cloud.faces).sum() < 1.05


def test_a_cloud_with_a_few_faces_is_drawn_as_points():
    cloud = Cloud(np.random.default_rng(0).random((3000, 3)), faces=np.arange(6).reshape(2, 3))
    drawn = Drawing.of(cloud, Segmentation(np.zeros(3000, int)))
    assert not drawn.mesh and len(drawn.rows) == 3000


def test_only_what_is_set_in_a_near_wall_goes_with_it():
    """The side at y = 4 has no wall, and is lined with cabinets. The wall at y = 0 has a door, and a radiator."""
    rng = np.random.default_rng(0)
    cabinets = [((x, 3.6, 0), (x + 1.3, 3.6, 1.0)) for x in (0.2, 1.7, 3.2, 4.6)]
    boxes = [((0, 0, 0), (6, 4, 0)), ((0, 0, 2.6), (6, 4, 2.6)), ((1, 0, 0), (6, 0, 2.6)), ((0, 0, 0), (0.9, 0, 2))]
    boxes += [((2, 0.02, 0), (3, 0.06, 0.7)), *cabinets]
    counts = [20_000, 20_000, 12_000, *[1500] * 6]
    xyz = np.vstack([rng.uniform(*box, (count, 3)) for box, count in zip(boxes, counts, strict=True)])
    kinds = ["floor", "ceiling", "wall", *["object"] * 6]
    room = Cutaway.of(Cloud(xyz), Segmentation(np.repeat(range(9), counts), kinds=kinds), 100_000)
    for side, gone in ((1, {1}), (-1, {1, 3})):
        assert set(range(9)) - set(room.labels[room.unobstructed(np.array([0.5, side * 0.7, 0.5]))]) == gone
