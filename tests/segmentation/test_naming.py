from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import regrow
from regrow.classification.agent.naming_rule import NamingRule
from regrow.classification.classifier import Classification, Classifier
from regrow.classification.examples import Example
from regrow.classification.fitting import train
from regrow.cloud import KINDS
from regrow.errors import RegrowError
from regrow.result import Frame, Segmentation
from regrow.scenes.assets.procedural import seating, tables
from regrow.scenes.assets.shapes import BALL, BOX, part
from regrow.scenes.vocabulary import CLASSES
from regrow.segmentation.naming import name_of, name_segments
from regrow.training.classifier_run import compose_design


def sampled(triangles, x=0, y=0, z=0, count=1500):
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles))
    return trimesh.sample.sample_surface(mesh, count, seed=0)[0] + np.array([x, y, z])


def floor(z=0):
    return sampled(part(BOX, (8, 8, 0.001)), z=z)


def joined(*segments):
    """Points and their result, from pairs of a kind and points."""
    kinds, clouds = zip(*segments, strict=True)
    labels = np.repeat(np.arange(len(clouds), dtype=np.int32), [len(xyz) for xyz in clouds])
    return np.concatenate(clouds), Segmentation(labels, kinds=list(kinds))


@pytest.fixture(scope="module")
def room():
    rng = np.random.default_rng(0)
    pieces = [
        sampled(make(rng), x)
        for make, x in ((seating.plain_chair, -3), (tables.plain_table, -1), (seating.plain_sofa, 2))
    ]
    return joined(("floor", floor()), *(("object", xyz) for xyz in pieces), ("object", pieces[0][:20]))


class Watcher(Classifier):
    """Notes how far above z = 0 each object is given to it."""

    def __init__(self):
        self.bases, self.naming, self.design = [], NamingRule(), {"shape": {"given_normals": False}}

    def classes(self):
        return []

    def classify(self, source, time_limit=None, first=()):
        self.bases.append(source.xyz[:, 2].min() + source.origin[2])
        return Classification("box", 1.0, 0.0, False, {"box": 1.0}, (), 0.0)


def test_furniture_is_named_and_structure_and_crumbs_are_not(room):
    result = name_segments(*room)
    assert result.names == ["floor_01", "chair_01", "table_01", "sofa_01", "object_01"]
    assert np.isnan(result.class_confidences[0]) and (result.class_confidences[1:4] > 0.5).all()
    np.testing.assert_array_equal(result.class_confidences, name_segments(*room).class_confidences)


def test_the_bundled_namer_knows_the_whole_vocabulary():
    assert set(Classifier.load().trained) == set(CLASSES) - set(KINDS[1:]) and len(CLASSES) - len(KINDS) >= 35


def test_the_class_head_counts_and_can_make_an_object_of_structure(room):
    door = sampled(part(BOX, (0.85, 0.04, 2.0)), y=3.98)
    walls = [("wall", sampled(part(BOX, (3, 0.001, 2.5)), x, 4)) for x in (-1.93, 1.93)]
    xyz, result = joined(("floor", floor()), *walls, ("wall", door))
    assert name_segments(xyz, result).classes == result.kinds
    evidence = {"wall": np.array([0, 1, 1, 0.1]), "floor": np.array([1, 0, 0, 0]), "door": np.array([0, 0, 0, 0.9])}
    named = name_segments(xyz, replace(result, class_evidence=evidence))
    assert (named.classes, named.kinds[3]) == (["floor", "wall", "wall", "door"], "object")


def test_the_frame_and_unit_do_not_matter(room):
    xyz, result = room
    rotation = Rotation.from_rotvec((1, 2, 0.5)).as_matrix()
    theirs = 1000 * xyz @ rotation + np.array([4e8, 5e9, 3e5])
    named = name_segments(theirs, replace(result, frame=Frame(rotation, 0.001, "mm")))
    assert named.class_confidences[1:] == pytest.approx(name_segments(*room).class_confidences[1:], abs=0.02)


def test_heights_count_from_the_floor_below_each_object():
    box, watcher = part(BOX, (0.4, 0.4, 0.4)), Watcher()
    boxes = [("object", sampled(box, z=z)) for z in (10, 12.3, 13, 13.75)]
    name_segments(*joined(("floor", floor(10)), ("floor", floor(13)), *boxes), watcher)
    assert watcher.bases == pytest.approx([0, 2.3, 0, 0.75], abs=0.01)


def test_the_floor_is_found_far_below_the_next_storey():
    box, watcher = sampled(part(BOX, (0.4, 0.4, 0.1)), z=2.7), Watcher()
    name_segments(*joined(*(("floor", floor(z)) for z in (-3, 0, 3)), ("object", box)), watcher)
    assert watcher.bases == pytest.approx([2.7], abs=0.01)


def test_without_a_floor_the_lowest_segment_stands_for_it():
    wall, box, watcher = sampled(part(BOX, (4, 0.01, 2.5)), z=-1.5), sampled(part(BOX, (0.4, 0.4, 0.4))), Watcher()
    name_segments(*joined(("wall", wall), ("object", box)), watcher)
    assert watcher.bases == pytest.approx([1.5], abs=0.05)


@pytest.mark.parametrize(
    ("confidence", "other", "new", "name"),
    [(0.45, 0.1, False, "bed"), (0.35, 0.1, False, "object"), (0.6, 0.3, False, "object"), (0.9, 0.1, True, "object")],
)
def test_doubtful_and_new_things_are_objects(confidence, other, new, name):
    probabilities = {"bed": confidence, "object": other}
    assert name_of(Classification("bed", confidence, 0.5, new, probabilities, (), 0)) == (name, probabilities[name])


def test_bare_labels_and_useless_segments_are_no_obstacle(room):
    chair = room[0][room[1].labels == 1]
    xyz, result = joined(*(("object", each) for each in (chair, np.full((99, 3), np.nan), np.ones((99, 3)), chair[:0])))
    xyz[5] = np.inf
    assert name_segments(xyz, result).classes == ["chair", "object", "object", "object"]
    assert name_segments(xyz, Segmentation(result.labels)).classes == ["chair", "object", "object"]
    assert name_segments(xyz, Segmentation(np.full(len(xyz), -1))).classes == []
    with pytest.raises(RegrowError, match="labelled points"):
        name_segments(xyz[1:], result)


def test_a_model_of_ones_own_gives_its_own_names(tmp_path):
    rng, shapes = np.random.default_rng(0), {"crate": BOX, "ball": BALL}
    examples = [
        Example(sampled(part(shape, tuple(rng.uniform(0.38, 0.42, 3))), count=300), label)
        for label, shape in shapes.items()
        for _ in range(12)
    ]
    design = compose_design("descriptors=[occupancy]", "agent.random_episodes=100", "agent.greedy_episodes=0")
    train(examples, design).save(tmp_path)
    things = [("object", sampled(part(shape, (0.4, 0.4, 0.4)), count=300)) for shape in shapes.values()]
    assert name_segments(*joined(("floor", floor()), *things), tmp_path).classes == ["floor", "crate", "ball"]


def test_a_room_from_elsewhere_is_named(data):
    classes = regrow.segment(regrow.read(data / "house/bedroom.npz").xyz, name=True).classes
    assert {"floor", "wall", "bed", "cabinet", "chair", "table"} <= set(classes)
