"""`--classes` and `--vision`. All but one test use a stand-in for the picture model."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

import regrow
from commands import refusal, succeed
from regrow import RegrowError
from regrow.classification.classifier import Classification, Classifier
from regrow.classification.phrases import WIDTH
from regrow.classification.vision import picture_model
from regrow.classification.vision.picture_model import FILES, PictureModel
from regrow.classification.words import Words, parse_words
from regrow.cloud import Cloud
from regrow.geometry.mesh_points import sample_faces
from regrow.result import Segmentation
from regrow.scenes.assets.procedural import seating, tables
from regrow.scenes.assets.shapes import BOX, part
from regrow.segmentation.naming import name_segments

CLASSIFIER = Classifier.load()
RED, BROWN = (220, 20, 20), (120, 80, 40)


def sampled(triangles, x, count=6000):
    xyz = triangles.reshape(-1, 3) + np.array([x, 0, 0])
    return sample_faces(xyz, np.arange(len(xyz)).reshape(-1, 3), count)[0]


def room(*more):
    """A floor, a chair and a table, and then pairs of points and their colours."""
    rng = np.random.default_rng(0)
    floor, chair, table = part(BOX, (6, 4, 0.001)), seating.plain_chair(rng), tables.plain_table(rng)
    parts = [
        (sampled(floor, 0, 20_000), (200, 190, 170)),
        (sampled(chair, -2), BROWN),
        (sampled(table, 0), BROWN),
        *more,
    ]
    labels = np.repeat(np.arange(len(parts), dtype=np.int32), [len(xyz) for xyz, _ in parts])
    rgb = np.vstack([np.broadcast_to(colours, xyz.shape) for xyz, colours in parts]).astype(np.uint8)
    kinds = ["floor", *["object"] * (len(parts) - 1)]
    return Cloud(np.vstack([xyz for xyz, _ in parts]), rgb=rgb), Segmentation(labels, kinds=kinds)


class RedIsNew(PictureModel):
    """Any new word fits a red object. Any other object looks like no word at all."""

    def __init__(self):
        self.pictures, self.direction = 0, np.eye(WIDTH, dtype=np.float32)[0]

    def embed(self, words):
        return np.tile(self.direction, (len(words), 1))

    def describe(self, picture):
        self.pictures += 1
        red = np.median(picture[picture[..., 3] > 250, 0]) > 200
        return np.tile(self.direction * (0.9 if red else -0.01), 3)


def test_words_are_tidied_sorted_and_kept_as_spelt():
    assert parse_words(" Sofa,fire  extinguisher,,wall,chair,sofa") == ["chair", "fire extinguisher", "Sofa"]


@pytest.mark.parametrize("classes", ["", " , ", [], [3], 7, ["a\x00b"], ["x" * 81], [f"w{n}" for n in range(501)]])
def test_bad_lists_are_refused(classes):
    with pytest.raises(RegrowError, match="--classes"):
        parse_words(classes)


def test_only_listed_names_are_given_in_the_users_spelling_and_under_fixed_numbers():
    named, plain = name_segments(*room(), classes=["Chairs", "couch"]), name_segments(*room())
    assert named.classes == ["floor", "Chairs", "object"] and plain.classes == ["floor", "chair", "table"]
    assert named.vocabulary == [*plain.vocabulary, "Chairs", "couch"]


def test_a_thing_of_an_unlisted_class_does_not_get_the_next_best_name():
    found = Classification("sofa", 0.5, 0.1, False, {"sofa": 0.5, "chair": 0.45, "object": 0.05}, (), 0)
    assert Words("chair", CLASSIFIER).apply(found, None).label == "object"
    assert Words("chair,couch", CLASSIFIER).apply(found, None).label == "couch"


def test_new_words_need_vision_and_the_command_says_so(tmp_path):
    regrow.write(tmp_path / "scan.ply", *room())
    line = refusal("segment", tmp_path / "scan.ply", "-o", tmp_path / "out.ply", "--classes", "chair,guitar,stool")
    assert "guitar, stool (chair is known)" in line and "--vision" in line and not (tmp_path / "out.ply").exists()


def test_a_new_word_goes_to_the_object_that_looks_like_it_and_every_object_is_looked_at():
    model, scan = RedIsNew(), room((sampled(part(BOX, (0.2, 0.2, 0.6)), 2), RED))
    named = name_segments(*scan, vision=model, classes="fire extinguisher")
    assert named.classes == ["floor", "object", "object", "fire extinguisher"] and model.pictures >= 3


def test_the_agent_takes_no_picture_without_the_time_for_it():
    sides = np.random.default_rng(0).uniform(0.05, 1, (8, 3))
    doubtful = [(sampled(part(BOX, tuple(own), z=at / 4), 2 + at, 500), BROWN) for at, own in enumerate(sides)]
    model, scan = RedIsNew(), room(*doubtful)
    name_segments(*scan, vision=model, time_limit=0.02)
    assert model.pictures == 0
    name_segments(*scan, vision=model)
    assert 0 < model.pictures < 3 * 10


def test_without_colour_it_says_so_and_goes_on():
    cloud, result = room()
    with pytest.warns(UserWarning, match="no colour"):
        assert len(name_segments(replace(cloud, rgb=None), result, vision=RedIsNew()).classes) == 3


def test_without_the_extra_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(RegrowError, match=r"pip install '\.\[vision\]'"):
        name_segments(*room(), vision=True)


def test_without_the_network_it_names_the_size_and_the_way_out(monkeypatch, caplog):
    hub = pytest.importorskip("huggingface_hub")

    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *arguments, **options: None)
    monkeypatch.setattr(hub, "hf_hub_download", offline)
    monkeypatch.setattr(picture_model.LOGGER, "propagate", True)
    with pytest.raises(RegrowError, match=r"cannot be downloaded.*--vision-model"):
        picture_model.download()
    assert "1.5 GB" in caplog.text


def test_a_folder_must_hold_that_model_as_safetensors(tmp_path):
    pytest.importorskip("transformers")
    for name in (FILES[0], FILES[2], "pytorch_model.bin"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(RegrowError, match=r"has no model\.safetensors"):
        PictureModel(tmp_path)
    save_file({"logit_bias": np.zeros(1, np.float32)}, tmp_path / FILES[1])
    with pytest.raises(RegrowError, match="damaged, or not that of"):
        PictureModel(tmp_path)


@pytest.mark.slow
def test_the_real_model_names_what_the_namer_never_learned(tmp_path):
    pytest.importorskip("transformers")
    try:
        picture_model.download()
    except RegrowError as error:
        pytest.skip(str(error))
    rng = np.random.default_rng(0)
    height, angle = rng.uniform(0, 0.7, 8000), rng.uniform(0, 2 * np.pi, 8000)
    cone = np.column_stack([np.cos(angle), np.sin(angle), height]) * np.outer(0.16 - 0.19 * height, (1, 1, 0))
    cone = cone + np.outer(height, (0, 0, 1)) + (2, 0, 0)
    stripes = np.where(
        ((height > 0.2) & (height < 0.3) | (height > 0.42) & (height < 0.52))[:, None], 250, (255, 90, 10)
    )
    base = sampled(part(BOX, (0.42, 0.42, 0.03)), 2, 3000)
    cloud, result = room((np.vstack([cone, base]), np.vstack([stripes, np.full(base.shape, 30)])))
    regrow.write(tmp_path / "scan.ply", cloud, result)
    words = "chair,table,guitar,traffic cone"
    frame = "--up", "z", "--unit", "m"
    succeed("export", tmp_path / "scan.ply", "-o", tmp_path / "out.npz", "--vision", "--classes", words, *frame)
    with np.load(tmp_path / "out.npz") as written:
        said = written["segment_class_names"][written["segment_class"]]
    assert [said[result.labels == segment][0] for segment in range(4)] == ["floor", "chair", "table", "traffic cone"]
