"""Labelled scenes as graphs or as patches, with their true segments."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regrow.cloud import Scene
from regrow.errors import naming
from regrow.preprocessing.base import Nodes, Preprocessor
from regrow.preprocessing.cache import Arrays, load_cached
from regrow.preprocessing.framing import ScanOptions, frame_scan
from regrow.preprocessing.graph import Graph, pack
from regrow.preprocessing.regions.oversegmentation import Oversegmentation, Patches
from regrow.preprocessing.regions.statistics import Regions
from regrow.preprocessing.truth import Truth, tally_truth
from regrow.scenes.sources import SceneEntry, split_key

BARE = 0.3  # the share of training scenes that lose their normals and viewpoint, as many files have neither


class Prepared(NamedTuple):
    """A labelled scene with its graph."""

    scene: Scene
    nodes: Nodes
    truth: Truth


class LabelledPatches(NamedTuple):
    """A scene as the merger learns from it."""

    patches: Patches
    truth: Truth
    points: np.ndarray  # (patches,) how many each holds, with or without a label
    classes: np.ndarray  # (true segments,) names; empty text where unknown
    parts_only: bool  # as for a `Scene`


class StoredPatches(NamedTuple):
    load: Callable[[], LabelledPatches]
    weight: float  # how often it is drawn


class Oversegmented:
    """A labelled scene that is oversegmented once, and may be merged again and again while the merger learns."""

    def __init__(self, scene: Scene, preprocessing: Preprocessor[Any]) -> None:
        self.scene, self.preprocessing, options = scene, preprocessing, ScanOptions()
        with naming(scene.name):
            self.parts = preprocessing.oversegment(preprocessing.frame(scene.cloud, options), options)

    def prepare(self) -> Prepared:
        nodes = self.preprocessing.merge(self.parts, ScanOptions())
        return Prepared(self.scene, nodes, tally_truth(self.scene, nodes.of_point, len(nodes.graph.xyz)))


def prepare(scene: Scene, preprocessing: Preprocessor[Any]) -> Prepared:
    return Oversegmented(scene, preprocessing).prepare()


def load_graphs(
    entries: Sequence[SceneEntry],
    preprocessing: Preprocessor[Any],
    cache_dir: Path | None = None,
    on_scene: Callable[[], object] = lambda: None,
) -> tuple[Graph, Truth]:
    """Preprocess scenes and pack them for the environment. Only the graphs stay in memory."""
    loaded = (read() for read in load_cached(entries, _graph_arrays, preprocessing, cache_dir, on_scene))
    graphs, truths = zip(*((_unpack(Graph, arrays), _unpack(Truth, arrays)) for arrays in loaded), strict=True)
    return pack(graphs), pack(truths)


def load_patches(
    entries: Sequence[SceneEntry], settings: Oversegmentation, cache_dir: Path | None, on_scene: Callable[[], object]
) -> list[StoredPatches]:
    """Split scenes into patches, which is all that merging needs of them."""
    readers = load_cached(entries, _patch_arrays, settings, cache_dir, on_scene)
    return [StoredPatches(partial(_labelled, read), entry.weight) for read, entry in zip(readers, entries, strict=True)]


def _labelled(read: Callable[[], Arrays]) -> LabelledPatches:
    arrays = read()
    patches, truth = Patches(_unpack(Regions, arrays), arrays["bounds"], arrays["floors"]), _unpack(Truth, arrays)
    return LabelledPatches(patches, truth, arrays["points"], arrays["classes"], bool(arrays["parts_only"]))


def _graph_arrays(scene: Scene, preprocessing: Preprocessor[Any]) -> Arrays:
    _, nodes, truth = prepare(scene, preprocessing)
    return nodes.graph._asdict() | truth._asdict()


def _patch_arrays(scene: Scene, settings: Oversegmentation) -> Arrays:
    """A scene that knows its frame is trained on in that frame. The largest arrays are kept in single precision."""
    cloud = scene.cloud
    if split_key(scene.name)[0] < 256 * BARE:
        known = {key: value for key, value in cloud.metadata.items() if key != "viewpoint"}
        cloud = replace(cloud, normals=None, metadata=known)
    up = None if scene.up is None else ",".join(map(str, scene.up))
    with naming(scene.name):
        partition = next(settings.partitions(frame_scan(cloud, ScanOptions(up, "m" if scene.metres == 1 else None))))
    (regions, bounds, floors, *_), of_point = partition.patches, partition.of_point
    regions = regions._replace(
        contacts=regions.contacts.astype(np.float32), attributes=regions.attributes.astype(np.float32)
    )
    classes = [scene.classes.get(int(number), "") for number in np.unique(scene.instance[scene.instance >= 0])]
    return {
        **regions._asdict(),
        **tally_truth(scene, of_point, len(regions.sums))._asdict(),
        "bounds": bounds,
        "floors": floors,
        "points": np.bincount(of_point[of_point >= 0]),
        "classes": np.array(classes),
        "parts_only": np.array(scene.parts_only),
    }


def _unpack(kind: Any, arrays: Arrays) -> Any:
    return kind(*(arrays[name] for name in kind._fields))
