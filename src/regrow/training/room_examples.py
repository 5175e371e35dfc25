"""Objects in their rooms, for a classifier to learn from: as the segmenter cuts them, and as they truly are."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from regrow.classification.examples import Example
from regrow.classification.objects import make_shape
from regrow.classification.settings import build_descriptor, from_settings
from regrow.classification.shape import Shape
from regrow.cloud import KINDS, NONE, OBJECT, Scene
from regrow.errors import RegrowError, require_between
from regrow.parts import build
from regrow.preprocessing.framing import ScanOptions, frame_scan
from regrow.result import Frame, Segmentation
from regrow.scenes.generators.object_scans import ObjectScans
from regrow.scenes.generators.seeded import SPLITS
from regrow.scenes.sources import SceneEntry, SceneSource, Split, split_key
from regrow.scenes.vocabulary import OTHER
from regrow.segmentation.agent import FORMAT
from regrow.segmentation.naming import nameable, placed_shape
from regrow.segmentation.pipeline import Segmenter
from regrow.segmentation.rooms import ScannedRoom
from regrow.training.example_cache import CachedPictures, ExampleCache
from regrow.training.settings import Config
from regrow.training.terminal import counting

PURE = 0.6  # of a segment's points in one class; with less it is a mixture, and so an `object`
CRUMB, PART = 0.15, 0.3  # IoUs: below the first a segment is an `object`, and from the second it has its class
SMALLEST, SMALLEST_PICTURED = 120, 300  # points of a true object
SELDOM = 0.3  # true objects of no class are taken so much less often, and true structure less often again

Load = Callable[[], Scene]


@dataclass(frozen=True)
class Shares:
    """Of one source. conf/classifier/experiment/namer.yaml explains them."""

    cut: float = 1.0
    pictured: float = 1.0
    pictured_held_out: float = 1.0

    def __post_init__(self) -> None:
        for name, share in vars(self).items():
            require_between(f"data.shares: {name}", share, 0.0, 1.0)


def _draws(*key: object) -> np.ndarray:
    """Numbers from 0 to 1 that depend on the key alone."""
    return np.frombuffer(split_key(key), np.uint16) / 2**16


def segment_classes(scene: Scene, labels: np.ndarray, count: int) -> list[str | None]:
    """The name that each of `count` segments should get, and None where that is not clear."""
    labelled = scene.instance >= 0
    numbers, instance = np.unique(scene.instance[labelled], return_inverse=True)
    names = np.array([OTHER if (name := scene.classes.get(int(n), "")) in KINDS else name for n in numbers])
    cells = np.bincount((labels[labelled] + 1) * len(numbers) + instance, minlength=(count + 1) * len(numbers))
    overlap, sizes = cells.reshape(count + 1, -1), np.bincount(labels + 1, minlength=count + 1)
    iou = overlap / (overlap.sum(axis=0) + overlap.sum(axis=1, keepdims=True) - overlap)
    classes: list[str | None] = []
    for own, ious, size in zip(overlap[1:], iou[1:], sizes[1:], strict=True):
        name, best = str(names[own.argmax()]), ious[own.argmax()]
        if own.sum() <= size / 2 or not name:
            classes.append(None)
        elif best <= 0.5 and (own[names == name].sum() < PURE * own.sum() or best < CRUMB):
            classes.append(OTHER)
        else:
            classes.append(name if best >= PART or name == OTHER else None)
    return classes


def true_result(scene: Scene, frame: Frame | None) -> tuple[Segmentation, list[str]]:
    """A scene's true segments, and their classes."""
    numbers, labels = np.unique(np.append(scene.instance, NONE), return_inverse=True)
    classes = [scene.classes.get(number, "") for number in numbers[1:].tolist()]
    kinds = [name if name in KINDS else KINDS[OBJECT] for name in classes]
    return Segmentation(labels[:-1].astype(np.int32) - 1, kinds=kinds, frame=frame), classes


class RoomExamples:
    """`data` is that of conf/classifier/experiment/namer.yaml."""

    def __init__(self, data: Config, design: Mapping[str, Any]) -> None:
        self.data, self.settings = data, design["shape"]
        self.sources: dict[str, SceneSource] = {
            name: build(spec, SceneSource) for name, spec in data["scenes"].items() if spec is not None
        }
        self.shares = {
            name: from_settings(Shares, f"data.shares.{name}", vars(Shares()) | shares)
            for name, shares in (data.get("shares") or {}).items()
        }
        self.descriptors = {name: build_descriptor(spec) for name, spec in design["descriptors"].items()}
        self.views = [name for name, descriptor in self.descriptors.items() if descriptor.needs == "pictures"]
        cache_dir = Path(data["cache_dir"]).expanduser() if data.get("cache_dir") else None
        self.pictures = CachedPictures(data.get("vision_model"), cache_dir) if self.views else None
        self.cache = ExampleCache(cache_dir, design)
        self.digest = hashlib.sha256(FORMAT.locate(data.get("model")).read_bytes()).hexdigest()[:16]

    @cached_property
    def segmenter(self) -> Segmenter:
        return Segmenter(self.data.get("model"))

    def credits(self) -> list[dict[str, str]]:
        splits: tuple[Split, ...] = ("train", "validation")
        rows = (row for source in self.sources.values() for split in splits for row in source.credits(split))
        return [dict(row) for row in sorted({tuple(row.items()) for row in rows})]

    def read(self, console: Console) -> list[Example]:
        """The validation scenes give the objects that are held out."""
        examples: list[Example] = []
        left_out = self.data.get("leave_out") or ()
        for name, source in self.sources.items():
            for held_out, entries in enumerate((source.entries("train"), source.entries("validation"))):
                with counting(console, f"{name}, {'validation' if held_out else 'training'}", len(entries)) as tick:
                    for entry in entries:
                        examples += [
                            each for each in self.of(name, entry, bool(held_out)) if each.label not in left_out
                        ]
                        tick()
        return examples

    def of(self, source: str, entry: SceneEntry, held_out: bool) -> list[Example]:
        """Only the cut objects depend on the segmenter, so all others stay in the cache for the next one."""
        if isinstance(self.sources[source], ObjectScans):
            if entry.name.startswith(f"{OTHER}/procedural"):  # among them pictures, rugs and boxes, which have a class
                return []
            options = {key: value for key, value in self.data["scenes"][source].items() if key not in SPLITS}
            entry = replace(entry, options=str(options))
            return self.cache.examples(entry, "alone", held_out, partial(self._alone, entry))
        shares, load, found = self.shares.get(source, Shares()), cache(entry.load), []
        if not held_out:
            found += self.cache.examples(entry, f"{shares.pictured}", False, partial(self._true, load, shares.pictured))
        if held_out or _draws(entry.name)[0] < shares.cut:
            share = shares.pictured_held_out * held_out
            found += self.cache.examples(entry, f"{self.digest} {share}", held_out, partial(self._cut, load, share))
        return found

    def _alone(self, entry: SceneEntry) -> Iterator[Example]:
        return self._example(make_shape(entry.load().cloud.xyz, self.settings), entry.name.partition("/")[0], [])

    def _cut(self, load: Load, pictured: float) -> Iterator[Example]:
        """That share of them gets all views."""
        result = self.segmenter((scene := load()).cloud)
        room = ScannedRoom(scene.cloud, result, self.pictures)
        classes = segment_classes(scene, result.labels, result.segments)
        for segment in nameable(result, structure=True):
            if label := classes[segment]:
                views = self.views if _draws(scene.name, segment)[0] < pictured else []
                yield from self._example(placed_shape(room, segment, self.settings), label, views)

    def _true(self, load: Load, pictured: float) -> Iterator[Example]:
        """That share of them gets one view, more often an early one."""
        truth, classes = true_result(scene := load(), frame_scan(scene.cloud, ScanOptions()).frame)
        room = ScannedRoom(scene.cloud, truth, self.pictures)
        for segment, name in enumerate(classes):
            (taken, shown, view), size = _draws(scene.name, segment)[:3], len(room.rows[segment])
            if name and size >= SMALLEST and taken < SELDOM ** ((name in KINDS) + (name in KINDS[1:])):
                views = self.views[int(view**1.5 * len(self.views)) :][
                    : int(shown < pictured and size >= SMALLEST_PICTURED)
                ]
                shape = placed_shape(room, segment, self.settings)
                yield from self._example(shape, OTHER if name in KINDS else name, views)

    def _example(self, shape: Shape | None, label: str, views: list[str]) -> Iterator[Example]:
        if shape is None:
            return
        wanted = {name: each for name, each in self.descriptors.items() if name in views or name not in self.views}
        with suppress(RegrowError):  # the points all but coincide
            vectors = {name: each(shape) for name, each in wanted.items() if each.applies(shape)}
            yield Example(shape, label, vectors=vectors)
