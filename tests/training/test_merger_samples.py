"""What the merger learns from."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from regrow.preprocessing.dataset import load_patches
from regrow.preprocessing.regions.features.graph import region_graph
from regrow.preprocessing.regions.features.shape import IN_CONTACT
from regrow.preprocessing.regions.merger import Merger
from regrow.preprocessing.regions.oversegmentation import Oversegmentation
from regrow.preprocessing.regions.preprocessing import RegionPreprocessing
from regrow.preprocessing.regions.statistics import POINTS, merge
from regrow.preprocessing.truth import dominant_segments
from regrow.scenes.sources import SceneEntry
from regrow.training.merger_augmentation import cropped, varied
from regrow.training.merger_calibration import calibrate
from regrow.training.merger_clicks import with_clicks
from regrow.training.merger_samples import UNKNOWN, merger_loss, merger_sample, padded
from shapes import furnished_room

GROUPS, CLASSES = ["sides", "colour"], ["wall", "box"]
ROOM = replace(furnished_room(density=150), classes={2: "wall", 6: "box", 7: "box", 8: "box"})


def labelled(scene):
    [stored] = load_patches([SceneEntry(scene.name, partial(replace, scene))], Oversegmentation(), None, lambda: None)
    return stored.load()


def whole_segments(scene):
    """The graph of the true segments, in which an unlabelled one comes last, and its sample."""
    segment = dominant_segments(scene.truth)[0]
    group, patches = np.where(segment < 0, segment.max() + 1, segment), varied(scene.patches)
    graph = region_graph(merge(patches.regions, group), patches, group, GROUPS, across_gaps=True)
    return graph, merger_sample(graph, scene, group, CLASSES)


def test_whole_segments_are_whole_and_apart():
    _, sample = whole_segments(labelled(ROOM))
    assert sample.iou.min() > 0.7 and not sample.same.any() and sample.pair_weights.min() > 0
    assert sample.structure.tolist() == [1] * 6 + [0] * 3
    assert sample.classes.tolist() == [UNKNOWN, UNKNOWN, 0, UNKNOWN, UNKNOWN, UNKNOWN, 1, 1, 1]


def test_parts_of_one_class_are_unknown_unless_they_touch_and_so_is_what_has_no_label():
    scene = replace(ROOM, instance=np.where(ROOM.instance == 1, -1, ROOM.instance), parts_only=True)
    graph, sample = whole_segments(labelled(scene))
    boxes = np.isin(graph.pairs, (5, 6, 7)).all(axis=0) & (graph.pair_features[:, IN_CONTACT] == 0)
    assert boxes.any() and np.array_equal(sample.pair_weights == 0, boxes | (graph.pairs == 8).any(axis=0))
    assert (sample.region_weights == 0).tolist() == [False] * 8 + [True]


@pytest.mark.parametrize(("pairs", "regions"), [(1, 1), (64, 9), (500, 100)])
def test_padding_leaves_the_loss_alone(pairs, regions):
    _, sample = whole_segments(labelled(ROOM))
    merger, batch = Merger(8, 2, GROUPS, CLASSES), padded(sample, pairs, regions)
    assert len(batch.same) % pairs == len(batch.regions) % regions == 0
    assert torch.allclose(merger_loss(merger, batch), merger_loss(merger, sample))


def test_a_crop_keeps_the_sizes_and_contacts_of_what_is_left():
    scene = labelled(ROOM)
    kept = np.random.default_rng(0).random(len(scene.points)) < 0.6
    part, before = cropped(scene, kept), scene.patches.regions
    assert part.truth.sizes.sum() == scene.points[kept].sum() == part.points.sum()
    assert np.array_equal(dominant_segments(part.truth)[0], dominant_segments(scene.truth)[0][kept])
    assert np.array_equal(
        np.flatnonzero(kept)[part.patches.regions.pairs], before.pairs[kept[before.pairs].all(axis=1)]
    )
    assert np.array_equal(part.patches.regions.sums[:, POINTS], before.sums[kept, POINTS])


def test_cached_scenes_are_read_when_drawn_and_made_again_if_they_are_gone(tmp_path):
    made = []
    entry = SceneEntry("room", lambda: made.append(1) or ROOM, options="room")
    [stored] = load_patches([entry], Oversegmentation(), tmp_path, lambda: None)
    first = stored.load()
    assert len(made) == 1 and first.points.sum() == len(ROOM.cloud)
    next(tmp_path.iterdir()).unlink()
    assert np.array_equal(stored.load().patches.regions.sums, first.patches.regions.sums) and len(made) == 2


def test_clicks_fall_on_the_objects_that_are_wrong_and_then_in_their_errors():
    scene, rng = labelled(ROOM), np.random.default_rng(0)
    segment = dominant_segments(scene.truth)[0]
    assert not len(with_clicks(scene, segment, 1.0, rng).clicked)
    on_the_floor = np.where(segment == 7, 0, segment)
    once = with_clicks(scene, on_the_floor, 1.0, rng)
    assert segment[once.clicked].tolist() == [7]
    twice = with_clicks(scene._replace(patches=once), on_the_floor, 1.0, rng)
    assert sorted(segment[twice.clicked]) == [0, 7] and sorted(twice.things) == [0, 1]


def test_calibration_lowers_the_loss_through_the_output_layers_alone():
    torch.manual_seed(0)
    scene, preprocessing = labelled(ROOM), RegionPreprocessing(8, 1, GROUPS, CLASSES)
    merger, (_, sample) = preprocessing.merger, whole_segments(scene)
    merger.pair_output.bias.data += 3
    loss, weights = merger_loss(merger, sample), {name: each.clone() for name, each in merger.state_dict().items()}
    calibrate(preprocessing, [scene] * 3, 0, lambda: None)
    changed = {name.rpartition(".")[0] for name, each in merger.state_dict().items() if not each.equal(weights[name])}
    assert changed == {"pair_output", "region_output.2"} and merger_loss(merger, sample) < loss
