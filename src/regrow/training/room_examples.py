"""Objects in their rooms, for a classifier to learn from: as the segmenter cuts them, and as they truly are."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from regrow.classification.examples import Example
from regrow.classification.objects import make_shape
from regrow.classification.settings import build_descriptor
from regrow.classification.vision.picture_model import REVISION, PictureModel
from regrow.cloud import KINDS, NONE, OBJECT, Cloud, Scene
from regrow.errors import RegrowError, require_between
from regrow.io.atomic import atomic_write
from regrow.parts import build
from regrow.preprocessing.cache import Arrays, load_cached
from regrow.result import Frame, Segmentation
from regrow.scenes.generators.object_scans import ObjectScans
from regrow.scenes.sources import SceneEntry, SceneSource, Split, split_key
from regrow.scenes.vocabulary import OTHER
from regrow.segmentation.agent import FORMAT
from regrow.segmentation.naming import nameable, placed_shape
from regrow.segmentation.pipeline import Segmenter
from regrow.segmentation.rooms import ScannedRoom
from regrow.training.settings import Config
from regrow.training.terminal import counting

PURE = 0.6  # of a segment's points in one class; with less it is a mixture, and so an `object`
CRUMB, PART = 0.15, 0.3  # IoUs: below the first a segment is an `object`, and from the second it has its class
SMALLEST = 120  # points of a true object
SELDOM = 0.3  # true objects of no class, and true structure, are taken so much less often
CHUNK = 16  # scenes in memory at a time


class CachedPictures(PictureModel):
    """Keeps each picture's vector in `cache_dir`, under a hash of its pixels."""

    def __init__(self, folder: str | Path | None, cache_dir: Path | None) -> None:
        super().__init__(folder)
        self.cache_dir = cache_dir

    def describe(self, picture: np.ndarray) -> np.ndarray:
        if self.cache_dir is None:
            return super().describe(picture)
        path = (
            self.cache_dir
            / "pictures"
            / f"{hashlib.sha256(REVISION.encode() + picture.tobytes()).hexdigest()[:32]}.npy"
        )
        with suppress(OSError, ValueError, EOFError):
            return np.load(path).astype(np.float32)
        vector = super().describe(picture).astype(np.float16)
        with atomic_write(path) as file:
            np.save(file, vector)
        return vector.astype(np.float32)


class SegmentedScenes:
    """Labelled scenes with their results, which are cached. Its text is part of the cache's key."""

    def __init__(self, model: str | Path | None, cache_dir: Path | None) -> None:
        self.model, self.cache_dir, self.segmenter = model, cache_dir, Segmenter(model)
        self.digest = hashlib.sha256(FORMAT.locate(model).read_bytes()).hexdigest()

    def __str__(self) -> str:
        return f"segmented by {self.digest}"

    def __call__(self, entries: list[SceneEntry]) -> Iterator[tuple[Scene, Segmentation]]:
        for start in range(0, len(entries), CHUNK):
            some = entries[start : start + CHUNK]
            for entry, arrays in zip(
                some, load_cached(some, _segmented, self, self.cache_dir, lambda: None), strict=True
            ):
                metadata = {"viewpoint": arrays["viewpoint"]} if "viewpoint" in arrays else {}
                cloud = Cloud(arrays["xyz"].astype(np.float64), rgb=arrays.get("rgb"), metadata=metadata)
                classes = dict(zip(arrays["numbers"].tolist(), arrays["classes"].tolist(), strict=True))
                result = Segmentation(
                    arrays["labels"],
                    kinds=arrays["kinds"].tolist(),
                    class_evidence=dict(zip(arrays["head"].tolist(), arrays["evidence"], strict=True)) or None,
                    frame=Frame(arrays["rotation"], float(arrays["metres"])),
                )
                yield Scene(entry.name, cloud, arrays["instance"], arrays["structure"], classes), result


def _segmented(scene: Scene, scenes: SegmentedScenes) -> Arrays:
    result, cloud = scenes.segmenter(scene.cloud), scene.cloud
    frame, evidence = result.frame or Frame(), result.class_evidence or {}
    arrays = {"xyz": cloud.xyz, "rgb": cloud.rgb, "viewpoint": cloud.metadata.get("viewpoint")}
    arrays |= {"instance": scene.instance, "structure": scene.structure, "labels": result.labels}
    arrays |= {"numbers": list(scene.classes), "classes": list(scene.classes.values())}
    arrays |= {"kinds": result.kinds or [OTHER] * result.segments, "rotation": frame.rotation, "metres": frame.metres}
    arrays |= {"head": list(evidence), "evidence": list(evidence.values())}
    return {name: np.asarray(values) for name, values in arrays.items() if values is not None}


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
        self.sources: dict[str, SceneSource] = {name: build(spec, SceneSource) for name, spec in data["scenes"].items()}
        self.descriptors = {name: build_descriptor(spec) for name, spec in design["descriptors"].items()}
        self.views = [name for name, descriptor in self.descriptors.items() if descriptor.needs == "pictures"]
        for name, share in (data.get("pictured") or {}).items():
            require_between(f"data.pictured.{name}", share, 0.0, 1.0)
        self.cache_dir = Path(data["cache_dir"]).expanduser() if data.get("cache_dir") else None
        self.pictures = CachedPictures(data.get("vision_model"), self.cache_dir) if self.views else None
        self.segmented = SegmentedScenes(data.get("model"), self.cache_dir)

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
                    for found in self.of_source(name, entries, bool(held_out)):
                        examples += [example for example in found if example.label not in left_out]
                        tick()
        return examples

    def of_source(self, name: str, entries: list[SceneEntry], held_out: bool) -> Iterator[list[Example]]:
        if isinstance(self.sources[name], ObjectScans):
            yield from self._alone(name, entries, held_out)
            return
        share = (self.data.get("pictured") or {}).get(name, 0.0)
        for scene, result in self.segmented(entries):
            yield [*self._cut(scene, result, held_out), *(() if held_out else self._true(scene, result, share))]

    def _alone(self, name: str, entries: list[SceneEntry], held_out: bool) -> Iterator[list[Example]]:
        """Among the generator's own things of no class are pictures, rugs and boxes, which do have one in rooms."""
        entries = [replace(entry, options=f"{self.data['scenes'][name]} {entry.name}") for entry in entries]
        entries = [entry for entry in entries if not entry.name.startswith(f"{OTHER}/procedural")]
        for entry, arrays in zip(entries, load_cached(entries, _points, "", self.cache_dir, lambda: None), strict=True):
            yield [Example(make_shape(arrays["xyz"], self.settings), entry.name.partition("/")[0], held_out=held_out)]

    def _cut(self, scene: Scene, result: Segmentation, held_out: bool) -> Iterator[Example]:
        room = ScannedRoom(scene.cloud, result, self.pictures)
        classes = segment_classes(scene, result.labels, result.segments)
        for segment in nameable(result, structure=True):
            if label := classes[segment]:
                yield from self._example(room, segment, label, self.views if held_out else [], held_out)

    def _true(self, scene: Scene, result: Segmentation, share: float) -> Iterator[Example]:
        """Their pictures do not depend on the segmenter, so the cache holds for the next one. Each gets one view."""
        truth, classes = true_result(scene, result.frame)
        room = ScannedRoom(scene.cloud, truth, self.pictures)
        for segment, name in enumerate(classes):
            taken, pictured, view = np.frombuffer(split_key((scene.name, segment))[:3], np.uint8) / 256
            if (
                name
                and len(room.rows[segment]) >= SMALLEST
                and taken < (SELDOM ** (1 + (name != OTHER)) if name in KINDS else 1)
            ):
                views = self.views[int(view**1.5 * len(self.views)) :][:1] if pictured < share else []
                yield from self._example(room, segment, OTHER if name in KINDS else name, views, False)

    def _example(
        self, room: ScannedRoom, segment: int, label: str, views: list[str], held_out: bool
    ) -> Iterator[Example]:
        if (shape := placed_shape(room, segment, self.settings)) is None:
            return
        wanted = {name: each for name, each in self.descriptors.items() if name in views or name not in self.views}
        with suppress(RegrowError):  # the points all but coincide
            vectors = {name: each(shape) for name, each in wanted.items() if each.applies(shape)}
            shape.place = None  # lets go of the room
            yield Example(shape, label, vectors=vectors, held_out=held_out)


def _points(scene: Scene, _: object) -> Arrays:
    return {"xyz": scene.cloud.xyz}
