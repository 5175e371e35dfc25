import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import trimesh

from regrow.cloud import CEILING, FLOOR, OBJECT, WALL
from regrow.errors import RegrowError
from regrow.scenes.assets.library import library_models
from regrow.scenes.export import write_scenes
from regrow.scenes.vocabulary import CLASSES

DEBIAN = Path("/usr/share/sweethome3d/furniture")
needs_debian = pytest.mark.skipif(not DEBIAN.exists(), reason="needs Debian's sweethome3d-furniture")


@pytest.fixture
def chairs(tmp_path):
    """A library of twelve red chairs, each in two widths."""
    path, index = tmp_path / "chairs.sh3f", []
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(24):
            design, folder = number // 2, chr(ord("a") + number)
            mesh = "mtllib paint.mtl\nusemtl red\n" + trimesh.creation.box().export(file_type="obj")
            archive.writestr(f"{folder}/{folder}.obj", mesh + "#" * int(1000 * 1.1**number))
            archive.writestr(f"{folder}/paint.mtl", "newmtl red\nKd 1 0 0\n")
            piece = {"name": f"Chair {design}", "model": f"/{folder}/{folder}.obj", "width": 40 + 10 * (number % 2)}
            piece |= {"depth": 30 * 1.07**design, "height": 50 * 1.07**design}
            index += [f"{key}#{number + 1}={value}" for key, value in piece.items()]
        archive.writestr("PluginFurnitureCatalog.properties", "\n".join(index))
    return path


@pytest.mark.parametrize(
    "kind", ["room", "view", "table", "sparse", "frame", pytest.param("laser", marks=pytest.mark.slow)]
)
def test_each_kind_is_labelled_and_level(make_source, kind):
    source = make_source("scans", catalogue=None, shares={kind: 1}, test=2, incomplete=0, colour=1, normals=1)
    for index, entry in enumerate(source.entries("test")):
        scene = entry.load()
        cloud, kinds = scene.cloud, scene.cloud.fields["kind"]
        assert scene.name == entry.name == f"{kind}_{index:04d}"
        assert np.isfinite(cloud.xyz).all()
        assert np.allclose(np.linalg.norm(cloud.normals, axis=1), 1, atol=1e-4)
        assert kind == "sparse" or cloud.rgb.shape == cloud.xyz.shape
        assert kinds.dtype == np.uint8
        assert (scene.structure == (kinds != OBJECT)).all()
        assert (scene.instance[scene.structure] >= 0).all()
        assert len(np.unique(scene.instance[(kinds == OBJECT) & (scene.instance >= 0)])) >= 2
        assert (scene.up.tolist(), scene.metres) == ([0, 0, 1], 1)
        assert set(scene.classes.values()) <= set(CLASSES)
        assert {scene.classes[each] for each in np.unique(scene.instance[kinds == FLOOR])} <= {"floor"}
        if kind in ("view", "table", "frame"):
            facing = np.einsum("ni,ni->n", cloud.normals, cloud.metadata["viewpoint"] - cloud.xyz)
            assert (facing > 0).mean() > 0.95
        if kind not in ("view", "frame"):
            assert abs(np.median(cloud.xyz[kinds == FLOOR, 2])) < 0.02
            assert np.median(cloud.normals[kinds == FLOOR, 2]) > 0.9
        if kind in ("room", "sparse"):
            assert np.median(cloud.xyz[kinds == CEILING, 2]) > 2.2
            for wall in np.unique(scene.instance[kinds == WALL]):
                points = cloud.xyz[scene.instance == wall, :2]
                across = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][-1]
                assert np.median(np.abs(points @ across - np.median(points @ across))) < 0.06


def test_the_mix_follows_its_shares(make_source):
    source = make_source("scans", catalogue=None)
    counts = Counter(entry.name.split("_")[0] for entry in source.entries("train"))
    assert {kind: count / counts.total() for kind, count in counts.items()} == pytest.approx(source.shares, abs=0.04)


@pytest.mark.slow
def test_a_scene_depends_on_seed_split_and_index_alone(make_source):
    def tables(split="train", **options):
        return make_source("scans", catalogue=None, shares={"table": 1}, **options).entries(split)

    serial = [entry.load() for entry in tables(train=3)]
    with ThreadPoolExecutor(3) as pool:
        threaded = list(pool.map(lambda entry: entry.load(), tables(train=50)[2::-1]))[::-1]
    for first, second in zip(serial, threaded, strict=True):
        assert np.array_equal(first.cloud.xyz, second.cloud.xyz)
        assert np.array_equal(first.cloud.rgb, second.cloud.rgb)
        assert np.array_equal(first.instance, second.instance)
    for other in (tables("test"), tables(seed=1)):
        assert not np.array_equal(other[0].load().cloud.xyz[:100], serial[0].cloud.xyz[:100])


def test_variants_of_a_design_share_a_split(make_source, chairs):
    source = make_source("scans", catalogue=chairs)
    designs = [Counter(each["name"] for each in source.credits(split)) for split in ("train", "validation", "test")]
    assert [len(each) for each in designs] == [8, 1, 3]
    assert {count for each in designs for count in each.values()} == {2}


def test_a_library_piece_keeps_its_size_and_colour(chairs):
    model = library_models(chairs)["train"]["chair"][0]
    piece = model.read_textured()
    assert np.allclose(np.ptp(piece.triangles, axis=(0, 1)), model.size)
    assert (piece.textures == (255, 0, 0)).all()


def test_written_scans_come_with_credits(make_source, chairs, tmp_path):
    source = make_source("scans", catalogue=chairs, shares={"table": 1}, test=1)
    write_scenes(source, "test", tmp_path / "out", ["npz"], workers=1)
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["table_0000.npz", "test_credits.json"]


@pytest.mark.slow
@needs_debian
def test_the_benchmark_is_cluttered_with_furniture_unseen_in_training(make_source):
    benchmark = make_source("cluttered")
    names = [{model.name for models in roles.values() for model in models} for roles in library_models(DEBIAN).values()]
    assert sum(map(len, names)) == len(set.union(*names)) > 300
    assert benchmark.catalogue == make_source("scans").catalogue
    assert len(benchmark.entries("test")) == 20
    _, sizes, structure = benchmark.entries("validation")[0].load().true_segments()
    assert (sizes[~structure] >= 20).sum() >= 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"catalogue": "no-such-folder"}, "sweethome3d-furniture"),
        ({"shares": {"garden": 1}}, "one of room, view, table, sparse, phone"),
        ({"shares": {"room": 0}}, "scenes.shares"),
        ({"shares": {"room": -1}}, "scenes.shares.room"),
        ({"stations": [3, 2]}, "minimum first"),
        ({"colour": 2}, "scenes.colour"),
    ],
)
def test_bad_options_are_named(make_source, options, message):
    with pytest.raises(RegrowError, match=message):
        make_source("scans", **{"catalogue": None} | options)


def test_a_thinned_room_is_some_of_the_same_points(make_source):
    options = {"catalogue": None, "shares": {"room": 1}, "test": 1, "incomplete": 0, "stations": [2, 2], "handheld": 0}
    whole, thinned = (make_source("scans", **options, thinned=share).entries("test")[0].load() for share in (0, 1))
    assert 6500 < len(thinned.cloud) < min(len(whole.cloud), 51_000)
    assert np.isin(thinned.cloud.xyz[:, 2], whole.cloud.xyz[:, 2]).all()
