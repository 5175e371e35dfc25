"""Virtually scanned rooms and tables: `scenes=scans` and `scenes=cluttered`."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from regrow.cloud import CEILING, FLOOR, NONE, OBJECT, WALL, Cloud, Scene
from regrow.errors import RegrowError, require_between, require_choice, require_range
from regrow.scenes.assets.files import MeshFile
from regrow.scenes.assets.library import library_models
from regrow.scenes.assets.sampler import AssetSampler
from regrow.scenes.assets.shapes import Triangles
from regrow.scenes.generators.dropped import scatter
from regrow.scenes.generators.seeded import SPLITS, Seeded, absolute
from regrow.scenes.layout.box_room import BoxRoom
from regrow.scenes.layout.building import Building, random_building
from regrow.scenes.layout.furnishing import Furnisher
from regrow.scenes.layout.homes import HomeFurnisher
from regrow.scenes.scanner import devices, poses
from regrow.scenes.scanner.registration import Capture, kinds_of, labelled, register
from regrow.scenes.scanner.sampling import sample_by_area
from regrow.scenes.sources import SceneEntry, Split

KINDS = ("room", "view", "table", "sparse", "phone", "headset", "frame", "laser")
HOMELY = KINDS[4:]  # those that are furnished by `HomeFurnisher`
WHOLE = ("room", "phone", "laser")
THINNED_POINTS = (7000, 50_000)
BLOB = 0.25  # metres: a headset shows too little of a smaller thing to tell where it ends
VISIBLE = 20  # points from which an object counts as seen
FEWEST_POINTS = 3000
RESTARTS = 40  # scenes drawn before the options are blamed

_TOPPLED = ("sofa", "sofa", "bed", "cabinet", "shelf", "table", "desk", "chair", "armchair", "armchair", "loose")

LabelledCloud = tuple[Cloud, np.ndarray, list[str]]  # a cloud, each point's instance and each instance's class


def _toppled(assets: AssetSampler) -> BoxRoom:
    """Two to five large pieces that have fallen into an empty room."""
    rng = assets.rng

    def draw() -> Triangles:
        body = assets.draw(_TOPPLED[rng.integers(len(_TOPPLED))])
        return body.triangles * rng.uniform(1.3, 3.4) / body.size.max()

    for _ in range(RESTARTS - 1):
        with suppress(RegrowError):  # these pieces find no rest
            return scatter(rng.uniform((4.5, 4.5, 2.8), (8, 8, 4.5)), int(rng.integers(2, 6)), draw, True, rng)
    return scatter(np.array([8, 8, 4.5]), 2, draw, True, rng)


def _incomplete(scan: LabelledCloud, rng: Generator) -> LabelledCloud:
    """A room that lacks its ceiling, its floor or some walls, or is cropped."""
    cloud, instance, classes = scan
    kinds = kinds_of(classes)
    lost = (kinds == CEILING) & (rng.random() < 0.7) | (kinds == FLOOR) & (rng.random() < 0.25)
    if rng.random() < 0.35:
        lost |= (kinds == WALL) & (rng.random(len(kinds)) < 0.5)
    kept = ~lost[instance] | (instance == NONE)
    if lost[kinds == CEILING].any() and rng.random() < 0.5:
        kept &= cloud.xyz[:, 2] < rng.uniform(1.7, 2.3)
    if lost[kinds == FLOOR].any() and rng.random() < 0.6:
        kept &= cloud.xyz[:, 2] > rng.uniform(0.02, 0.12)
    if rng.random() < 0.4:
        along = cloud.xyz[:, :2] @ (rng.normal(size=2) if rng.random() < 0.4 else np.eye(2)[rng.integers(2)])
        kept &= along < np.quantile(along, rng.uniform(0.55, 0.85))
    return cloud.take(kept), instance[kept], classes


def _as_blobs(instance: np.ndarray, room: poses.FurnishedRoom, furnisher: HomeFurnisher) -> np.ndarray:
    """A headset's labels: what is in a shelf belongs to it, and other small or flat things are unlabelled."""
    numbers = np.append(np.arange(len(room.world.bodies)), NONE)
    number = dict(zip(room.objects, numbers[-1 - len(room.objects) : -1].tolist(), strict=True))
    numbers[[number[body] for body in room.objects if body.size.max() < BLOB or body.size.min() < BLOB / 6]] = NONE
    for thing, shelf in furnisher.shelved:
        if thing in number:
            numbers[number[thing]] = number[shelf]
    return numbers[instance]


@dataclass(kw_only=True)
class Scans(Seeded):
    """A mix of scanned rooms, views, tables and sparse clouds. conf/scenes/scans.yaml explains the options."""

    shares: Mapping[str, float]
    catalogue: str | Path | None
    procedural: float
    clutter: Sequence[float]
    least_objects: int
    stations: Sequence[int]
    handheld: float
    incomplete: float
    colour: float
    normals: float
    thinned: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.shares, Mapping) or not any(self.shares.values()):
            raise RegrowError(f"scenes.shares must give a share to one of {', '.join(KINDS)}, not {self.shares!r}")
        for kind, share in self.shares.items():
            require_choice("a key of scenes.shares", kind, KINDS)
            require_between(f"scenes.shares.{kind}", share, 0.0, 1.0)
        for name in ("procedural", "handheld", "incomplete", "colour", "normals", "thinned"):
            require_between(f"scenes.{name}", getattr(self, name), 0.0, 1.0)
        require_range("scenes.clutter", self.clutter, 0.0, 5.0)
        require_range("scenes.stations", self.stations, 1, 20)
        require_between("scenes.least_objects", self.least_objects, 0, 100)
        self._root = None if self.catalogue is None else absolute(self.catalogue)
        self._models("train")

    def _models(self, split: Split) -> dict[str, list[MeshFile]]:
        return library_models(self._root)[split] if self._root else {}

    def credits(self, split: Split) -> list[dict[str, str]]:
        return [model.credit for models in self._models(split).values() for model in models if model.credit]

    def entries(self, split: Split) -> list[SceneEntry]:
        """Scans are slow to make, so they name what they depend on and are cached."""
        options = {key: value for key, value in asdict(self).items() if key not in SPLITS}
        inputs = f"{options} {split} {hashlib.sha256(str(self.credits(split)).encode()).hexdigest()}"
        return [replace(entry, options=f"{inputs} {entry.name}") for entry in super().entries(split)]

    def _kind(self, rng: Generator) -> str:
        shares = np.array([self.shares.get(kind, 0) for kind in KINDS])
        return KINDS[rng.choice(len(KINDS), p=shares / shares.sum())]

    def _prefix(self, split: Split, index: int) -> str:
        return self._kind(self._stream(split, index))

    def _load(self, name: str, split: Split, index: int) -> Scene:
        rng = self._stream(split, index)
        kind = self._kind(rng)
        for _ in range(RESTARTS):
            assets = AssetSampler(self._models(split), self.procedural, rng, homely=kind in HOMELY)
            make = self._sparse if kind == "sparse" else partial(self._home if kind in HOMELY else self._scan, kind)
            cloud, instance, classes = make(assets)
            if self.thinned and kind in WHOLE and rng.random() < self.thinned:
                kept = rng.random(len(cloud)) * len(cloud) < poses.log_uniform(*THINNED_POINTS, rng)
                cloud, instance = cloud.take(kept), instance[kept]
            points = np.bincount(instance[instance != NONE], minlength=len(classes))[kinds_of(classes) == OBJECT]
            if len(cloud) >= FEWEST_POINTS and (points >= VISIBLE).sum() >= self.least_objects:
                return labelled(name, cloud, instance, classes, rng)
        raise RegrowError(
            f"{name}: none of {RESTARTS} scans shows {self.least_objects} objects: "
            "lower scenes.least_objects or raise scenes.clutter"
        )

    def _sparse(self, assets: AssetSampler) -> LabelledCloud:
        rng = assets.rng
        if rng.random() < 0.5:
            layout = _toppled(assets)
            classes = [""] * len(layout.objects)  # enlarged and on their sides, they would mislead
        else:
            building = Building(rng.uniform((3, 3, 2.4), (7, 6, 3.5)), rng)
            bodies = Furnisher(building, assets, self.clutter[0]).furnish()
            layout = BoxRoom(building.size, [body.triangles for body in bodies])
            classes = [body.mesh.label for body in bodies]
        scene = sample_by_area("", layout, int(8000 * 3.75 ** (rng.random() ** 1.5)), rng)
        return scene.cloud, scene.instance, ["floor", "ceiling", *["wall"] * 4, *classes]

    def _scan(self, kind: str, assets: AssetSampler) -> LabelledCloud:
        rng = assets.rng
        if kind == "table":
            capture = poses.table(assets)
        else:
            room = poses.FurnishedRoom(
                Furnisher(random_building(rng), assets, rng.uniform(self.clutter[0], self.clutter[1]))
            )
            if kind == "view":
                capture = room.view()
            elif rng.random() < self.handheld:
                capture = room.walk()
            else:
                capture = room.stations(int(rng.integers(self.stations[0], self.stations[1] + 1)))
        scan = self._registered(capture, rng)
        return _incomplete(scan, rng) if kind == "room" and rng.random() < self.incomplete else scan

    def _registered(self, capture: Capture, rng: Generator, colour: bool | None = None) -> LabelledCloud:
        if not sum(len(each.xyz) for each in capture.returns):
            return Cloud(np.empty((0, 3))), np.empty(0, int), capture.world.classes
        colour = rng.random() < self.colour if colour is None else colour
        return *register(capture, colour, rng.random() < self.normals, rng), capture.world.classes

    def _home(self, kind: str, assets: AssetSampler) -> LabelledCloud:
        rng = assets.rng
        # Phones and depth cameras have a colour camera more often than laser scanners do.
        colour = kind != "headset" and rng.random() < self.colour ** (1 if kind == "laser" else 0.4)
        furnisher = HomeFurnisher(assets, rng.uniform(self.clutter[0], self.clutter[1]), colour)
        room = poses.FurnishedRoom(furnisher)
        if kind == "frame":
            return self._registered(devices.frame(room), rng, colour)
        if kind == "headset":
            cloud, instance = devices.headset(room)
            return cloud, _as_blobs(instance, room, furnisher), room.world.classes
        if kind == "phone":
            scan = *devices.phone(room, colour), room.world.classes
        else:
            capture = room.stations(int(rng.integers(self.stations[0], self.stations[1] + 1)))
            scan = self._registered(replace(capture, lamps=room.lamps()), rng, colour)
        return _incomplete(scan, rng) if len(scan[0]) and rng.random() < self.incomplete else scan
