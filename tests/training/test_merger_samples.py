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
from regrow.preprocessing.regions.statistics import POINTS, merge
from regrow.preprocessing.truth import dominant_segments
from regrow.scenes.sources import SceneEntry
from regrow.training.merger_augmentation import cropped, varied
from regrow.training.merger_samples import UNKNOWN, merger_loss, merger_sample, padded
from shapes import furnished_room

GROUPS, CLASSES = ["sides", "colour"], ["wall", "box"]
ROOM = replace(furnished_room(density=150), classes={2: "wall", 6: "box", 7: "box", 8: "box"})


def labelled(scene):
    return load_patches([SceneEntry(scene.name, partial(replace, scene))], Oversegmentation(), None, lambda: None)[
        0
    ].load()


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
