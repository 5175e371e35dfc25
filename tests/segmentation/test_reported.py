"""The files that people have reported, of one furnished room in many formats."""

import numpy as np
import pytest

import regrow
from regrow.cloud import Scene
from regrow.evaluation.metrics import overlap_metrics

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:by the file's own unit")]

ROOMS = """
    cameras_glb_a.glb colmap_bin_a_points3D.bin colmap_txt_a_points3D.txt depth_png_a.png dotsplat_a.splat
    e57_posed_zeros_a.e57 fbx_a.fbx khr_splat_a.glb meshopt_a.glb sog_a.sog splat_blank_walls_a.ply
    splat_floaters_a.ply spz_a.spz supersplat_a.compressed.ply usdz_a.usdz zipped_a.zip
"""
SURVEYS = "control_m control_ft_wkt degrees ft_boundcrs ft_epsg_only_12 m_xy_ft_z_wkt withheld"


@pytest.mark.parametrize("name", ROOMS.split())
def test_the_room_in_each_format(name, data):
    cloud = regrow.read(data / "reported" / name)
    truth = np.load(data / "reported/truth" / f"{name.partition('_a')[0]}_a.npz")
    result, instance = regrow.segment(cloud), truth["instance"].astype(int)
    labels = result.face_labels if "triangles" in truth else result.labels
    if "xyz" in truth:
        np.testing.assert_allclose(cloud.xyz, truth["xyz"], atol=0.002)
    assert overlap_metrics(Scene(name, cloud, instance, truth["structure"]), labels)["object_pq"] > 0.9
    assert (labels[instance < 0] == -1).all()
    assert result.kinds[np.bincount(labels[instance == 0] + 1).argmax() - 1] == "floor"


@pytest.mark.parametrize("name", SURVEYS.split())
def test_the_survey_in_each_system(name, data):
    scene = regrow.io.read_scene(data / "reported" / f"{name}.laz")
    assert overlap_metrics(scene, regrow.segment(scene.cloud).labels)["object_pq"] > 0.8


def test_draco_gives_the_same_room(data):
    packed, plain = (regrow.read(data / "reported" / name) for name in ("draco_a.glb", "zipped_a.zip"))
    assert len(packed.faces) == len(plain.faces) and packed.skin.materials[0].texture
    assert sorted(regrow.segment(packed).kinds) == sorted(regrow.segment(plain).kinds)
