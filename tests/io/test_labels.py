from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from regrow import io
from regrow.cloud import Cloud, Scene
from regrow.errors import RegrowError
from regrow.io.labels import labelled_scene


@pytest.mark.parametrize("name", ["instance", "Label", "scalar_Segment", "objectId"])
def test_a_label_field_without_structure(name, saved):
    scene = io.read_scene(saved("room.txt", f"x y z {name} t\n1 2 3 2.0 1\n1 2 3 nan 1\n1 2 3 -100 1\n"))
    assert (scene.name, scene.instance.tolist(), list(scene.cloud.fields)) == ("room", [2, -1, -1], ["t"])
    assert not scene.structure.any()


def test_instance_goes_before_label_and_structure_before_the_papers_rule(saved):
    text = "x,y,z,nx,ny,nz,label,segment,instance,structure\n1,2,3,0,0,1,5,5,0,FALSE\n1,2,3,0,0,1,5,5,9,TRUE\n"
    scene = io.read_scene(saved("a.csv", text))
    assert (scene.instance.tolist(), scene.structure.tolist()) == ([0, 9], [False, True])


def test_a_result_serves_as_a_scene(mesh, tmp_path):
    io.write(tmp_path / "a.ply", mesh, np.arange(12))
    scene = io.read_scene(tmp_path / "a.ply")
    assert scene.instance.tolist() == list(range(12))
    assert not scene.structure.any()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 3 4\n", "no labels.*column_4.*name the columns"),
        ("x y z label\n1 2 3 0.5\n", "whole number"),
        ("x y z label\n1 2 3 -1\n", "every point as unlabelled"),
    ],
)
def test_missing_labels(text, cause, saved, refused):
    refused(saved("a.txt", text), cause, io.read_scene)


def test_scenes_without_a_version(data):
    scene, arrays = io.read_scene(data / "house/gym.npz"), np.load(data / "house/gym.npz")
    assert_array_equal(scene.instance, arrays["instance"])
    assert_array_equal(scene.structure, arrays["structure"])


@pytest.mark.parametrize(
    ("name", "walls", "expected"),
    [("a.npz", [9], [0, 2, 9, -1]), ("a.csv", [0, 2], [0, 2, 9, -1]), ("a.csv", [9], [6, 7, 0, -1])],
)
def test_a_written_scene_reads_back(name, walls, expected, mesh, tmp_path):
    instance = np.array([0, 2, 9, -1] * 3)
    cloud = replace(mesh, normals=mesh.normals / np.linalg.norm(mesh.normals, axis=1, keepdims=True))
    io.write_scene(tmp_path / name, Scene("a", cloud, instance, np.isin(instance, walls)))
    scene = io.read_scene(tmp_path / name)
    assert scene.instance.tolist() == expected * 3
    assert_array_equal(scene.structure, np.isin(instance, walls))
    assert_array_equal(scene.cloud.xyz, cloud.xyz)
    assert_array_equal(scene.cloud.normals, cloud.normals)


def test_what_the_papers_csv_cannot_hold(mesh, tmp_path):
    scene = Scene("a", mesh, np.arange(12), np.arange(12) < 7)
    with pytest.raises(RegrowError, match="6 structure segments, not 7"):
        io.write_scene(tmp_path / "a.csv", scene)
    with pytest.raises(RegrowError, match="needs normals"):
        io.write_scene(tmp_path / "a.csv", replace(scene, cloud=replace(mesh, normals=None)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rgb", [None, np.arange(36, dtype=np.uint8).reshape(12, 3)])
def test_a_corrected_result_does_not_show_its_labels_as_colour(rgb, tmp_path):
    io.write(tmp_path / "a.ply", Cloud(np.arange(36.0).reshape(12, 3), rgb=rgb), np.arange(12) // 4)
    result = io.read(tmp_path / "a.ply")
    result.fields["scalar_segment"][:3] = 2
    scene = labelled_scene("a", result, is_table=False)
    assert_array_equal(scene.cloud.rgb, rgb)
    assert scene.instance.tolist() == [2, 2, 2, 0, *[1] * 4, *[2] * 4]
