import json

import numpy as np
import pytest
from hydra import compose, initialize_config_module
from omegaconf import OmegaConf
from PIL import Image
from scipy.io import savemat

from regrow.errors import RegrowError
from regrow.parts import build
from regrow.scenes.datasets.mix import Mix
from regrow.scenes.datasets.nyu import NYU
from regrow.scenes.vocabulary import class_named

CAMERA = [50, 50, 40, 30]


def floor_and_wall(rows, columns, fy, cy):
    """What a level camera sees from 1 m above a floor and 4 m before a wall: depth, and where the floor is."""
    slope = np.broadcast_to((np.arange(rows)[:, None] - cy) / fy, (rows, columns))
    return 1 / slope.clip(0.25), slope > 0.25


def write_frames(folder, numbers):
    folder.mkdir(exist_ok=True)
    depth, floor = floor_and_wall(60, 80, 50, 30)
    labels = (1 + floor).astype(np.uint8)
    depth[0, 0], labels[1, :4] = 0, (0, 3, 3, 4)
    for number in numbers:
        Image.fromarray(np.rint(1000 * depth).astype(np.uint16)).save(folder / f"{number}_depth.png")
        Image.fromarray(labels).save(folder / f"{number}_labels.png")
        Image.new("RGB", (80, 60), "white").save(folder / f"{number}.jpg")
    names = ["wall", ["floor", "floor"], ["otherfurniture", "coffee table"], "stapler"]
    (folder / "names.json").write_text(json.dumps(dict.fromkeys(numbers, names)))
    return folder


@pytest.fixture
def official(tmp_path):
    """Four frames of three rooms, stored as MATLAB 7.3 stores them."""
    h5py = pytest.importorskip("h5py")
    depth, floor = floor_and_wall(480, 640, 519.4696, 252.7362)
    labels, instances, image = (2 + floor).astype("u2"), np.ones((480, 640), "u1"), np.zeros((480, 640, 3), "u1")
    labels[100:120, 100:200], instances[100:120, 150:200], labels[200:210], image[floor, 0] = 1, 2, 0, 200
    with h5py.File(tmp_path / "nyu.mat", "w", userblock_size=512) as file:
        for key, array in {"depths": depth, "labels": labels, "instances": instances, "images": image}.items():
            file[key] = np.stack([array.T] * 4)
        for key, texts in {"names": ["painting", "wall", "floor"], "scenes": ["a", "b", "c", "a"]}.items():
            units = [np.array([[ord(letter)] for letter in text], "u2") for text in texts]
            cells = [file.create_dataset(f"#refs#/{key}{row}", data=each).ref for row, each in enumerate(units)]
            file.create_dataset(key, data=[cells], dtype=h5py.ref_dtype)
    savemat(tmp_path / "splits.mat", {"trainNdxs": [[1], [2], [4]], "testNdxs": [[3]]})
    return tmp_path / "nyu.mat"


def names(source, split):
    return [entry.name for entry in source.entries(split)]


def test_a_frame_is_unprojected_and_named(tmp_path):
    scene = NYU(write_frames(tmp_path, [7]), intrinsics=CAMERA).entries("test")[0].load()
    assert scene.classes == {0: "wall", 1: "floor", 2: "table", 3: "object"} and scene.parts_only
    assert len(scene.cloud) == 60 * 80 - 1 and (scene.instance == -1).sum() == 1 and (~scene.structure).sum() == 4
    np.testing.assert_allclose(scene.cloud.xyz[scene.instance == 1, 1], 1, atol=1e-3)
    np.testing.assert_allclose(scene.cloud.xyz[0], (-39 / 50 * 4, -30 / 50 * 4, 4))
    np.testing.assert_allclose(scene.up, (0, -1, 0), atol=1e-3)
    assert not scene.cloud.metadata["viewpoint"].any()


def test_validation_takes_whole_runs_of_frames(tmp_path):
    write_frames(tmp_path / "train", [8, 9, 10, 20, 21, 30])
    write_frames(tmp_path / "test", [11])
    held = {tuple(names(NYU(tmp_path, seed=seed), "validation")) for seed in range(12)}
    assert held == {("8", "9", "10"), ("20", "21"), ("30",)}
    assert len({*names(NYU(tmp_path), "train"), *names(NYU(tmp_path), "validation")}) == 6
    assert names(NYU(tmp_path), "test") == ["11"]


def test_the_official_file_follows_its_split_and_rooms(official):
    source = NYU(official)
    assert sorted([names(source, "train"), names(source, "validation")]) == [["0001", "0004"], ["0002"]]
    (entry,) = source.entries("test")
    scene = entry.load()
    found = [scene.classes[each] for each in np.unique(scene.instance)[1:]]
    assert (entry.name, found, scene.parts_only) == ("0003", ["picture", "picture", "wall", "floor"], False)
    floor = scene.instance == scene.instance.max()
    assert len(scene.cloud) == 280 * 213 and (scene.instance == -1).sum() == 5 * 280
    np.testing.assert_allclose(scene.cloud.xyz[floor, 1], 1, atol=1e-4)
    assert (scene.cloud.rgb[floor] == (200, 0, 0)).all()


def test_what_is_missing_is_named(official, tmp_path):
    with pytest.raises(RegrowError, match="is not nyu_depth_v2_labeled"):
        NYU(tmp_path / "splits.mat").entries("train")
    (tmp_path / "splits.mat").unlink()
    with pytest.raises(RegrowError, match=r"scenes\.splits"):
        NYU(official).entries("train")
    with pytest.raises(RegrowError, match=r"no names\.json"):
        NYU(tmp_path).entries("train")
    with pytest.raises(RegrowError, match=r"set scenes\.intrinsics"):
        NYU(write_frames(tmp_path, [1])).entries("train")[0].load()


@pytest.mark.parametrize(
    ("name", "found"), [("Night stand", "cabinet"), ("track_light", "lamp"), ("light switch", "object"), ("", "object")]
)
def test_a_name_or_its_last_word_gives_the_class(name, found):
    assert class_named(name) == found


def test_a_mix_shares_out_the_weight_and_takes_turns(tmp_path):
    overrides = ["scenes=mix", "output=.", f"scenes.sources.nyu.path={write_frames(tmp_path, [1, 2])}"]
    overrides += ["+scenes@scenes.sources.mine=rooms", "scenes.sources.mine.test=6", "+scenes.weights.mine=1.2"]
    with initialize_config_module("regrow.conf", version_base=None):
        scenes = compose("generate", [*overrides, "scenes.weights.scans=0", "scenes.weights.nyu=0.4"]).scenes
    spec = OmegaConf.to_container(OmegaConf.masked_copy(scenes, ["_target_", "sources", "weights"]))
    entries = build(spec, Mix).entries("test")
    assert [entry.name for entry in entries[:2]] == ["nyu/1", "mine/test_0000"]
    assert sum(entry.weight for entry in entries) == pytest.approx(len(entries)) == 8
    assert sum(entry.weight for entry in entries if entry.name.startswith("nyu/")) == pytest.approx(8 / 4)
    with pytest.raises(RegrowError, match="one number for each"):
        Mix(spec["sources"], {"nyu": 1})
