"""Objects cut from labelled scenes, their cache, and a namer trained on them."""

from dataclasses import replace

import numpy as np
import pytest

from commands import refusal, succeed
from regrow.classification.classifier import Classifier
from regrow.cloud import Cloud, Scene
from regrow.scenes.sources import SceneEntry, SceneSource
from regrow.training.classifier_run import compose_design
from regrow.training.room_examples import RoomExamples, segment_classes
from shapes import furnished_room

CLASSES = dict(enumerate(["floor", "ceiling", *["wall"] * 4, "cabinet", "table", "box"]))
DESCRIPTORS = "descriptors=[furniture,context,class_head]"


class Rooms(SceneSource):
    loads = 0

    def entries(self, split):
        return [SceneEntry(f"{split}_{at}", self._load, options="plain") for at in range(2)]

    def _load(self):
        Rooms.loads += 1
        return replace(furnished_room(density=260), classes=CLASSES)


def test_a_segment_has_a_class_if_it_is_most_of_an_object_and_none_if_that_is_unclear():
    instance = np.repeat([0, 1, 2, 3, 4, -1], 100)
    scene = Scene("", Cloud(np.zeros((600, 3))), instance, instance == 4, dict(enumerate([*"abcd", "wall"])))
    # Most of a; a crumb of a; a fifth of b; the rest of b, with c and d; the wall; what has no label.
    labels = np.repeat(np.arange(6), [90, 10, 20, 280, 100, 100])
    assert segment_classes(scene, labels, 7) == ["a", "object", None, "object", "object", None, None]


@pytest.mark.slow
def test_only_cut_objects_are_made_again_for_another_segmenter(tmp_path):
    design, spec = compose_design("experiment=namer", DESCRIPTORS), {"_target_": f"{__name__}.Rooms"}
    rooms = RoomExamples({"scenes": {"rooms": spec}, "cache_dir": tmp_path}, design)
    entry = rooms.sources["rooms"].entries("train")[0]
    first, loads = rooms.of("rooms", entry, False), Rooms.loads
    assert {"cabinet", "table", "box"} <= {example.label for example in first}
    for made, read in zip(first, rooms.of("rooms", entry, False), strict=True):
        np.testing.assert_array_equal(made.vectors["context"], read.vectors["context"])
    assert Rooms.loads == loads and len(list(rooms.cache.folder.iterdir())) == 2
    rooms.digest = "another"
    rooms.of("rooms", entry, False)
    assert len(list(rooms.cache.folder.iterdir())) == 3


@pytest.mark.slow
def test_a_namer_learns_from_scenes_without_the_classes_left_out(tmp_path):
    scenes = "data.scenes.nyu=null", "data.scenes.scans=null", "data.scenes.furniture=null"
    command = "train-classifier", "experiment=namer", "descriptors=[furniture,context]", "logger=csv", *scenes
    command += f"+data.scenes.rooms._target_={__name__}.Rooms", "data.cache_dir=null", "data.leave_out=[box]"
    command += "agent.random_episodes=200", "agent.greedy_episodes=0"
    succeed(*command, f"hydra.run.dir={tmp_path / 'run'}")
    classifier = Classifier.load(tmp_path / "run")
    assert {"cabinet", "table"} <= set(classifier.trained) and "box" not in classifier.trained
    assert classifier.provenance["data"]["scenes"] == ["rooms"]
    assert "cut" in refusal(*command, "+data.shares.rooms.cut=2", f"hydra.run.dir={tmp_path / 'other'}")
