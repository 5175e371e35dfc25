"""Lived-in rooms with a purpose: fitted kitchens, full shelves, bedding, heaps and things flush on walls."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regrow.scenes.assets.materials import patterned
from regrow.scenes.assets.meshes import Body
from regrow.scenes.assets.procedural import fittings
from regrow.scenes.assets.sampler import AssetSampler
from regrow.scenes.assets.shapes import BOX, leaning, part, turned
from regrow.scenes.layout.building import Building, Opening, Wall, random_building
from regrow.scenes.layout.furnishing import Furnisher
from regrow.scenes.layout.kitchen import Kitchen
from regrow.scenes.layout.placement import DOWN

# For each purpose: its share of the rooms, the groups that it always has, and those that it may have more of.
PURPOSES = {
    "kitchen": (0.15, "kitchen dining", "storage library heap seating"),
    "dining": (0.1, "dining", "dining storage library seating"),
    "meeting": (0.09, "meeting", "dining storage seating office"),
    "living": (0.18, "lounge storage", "lounge library mixed_row dining seating heap office oddities"),
    "bedroom": (0.17, "sleeping", "storage storage office library heap mixed_row pile oddities"),
    "office": (0.18, "mixed_row office", "office office library storage lounge dining pile oddities"),
    "bathroom": (0.05, "bathroom", "heap"),
    "hobby": (0.08, "oddities oddities", "oddities oddities storage library heap pile seating"),
}
# The share of each class that gets a pattern.
_PATTERNED = {"floor": 0.75, "rug": 0.9, "wall": 0.07, "ceiling": 0.1, "picture": 0.5, "door": 0.1, "screen": 0.0}
_PATTERNED |= dict.fromkeys(("bed", "blinds", "clothes", "counter", "curtain", "pillow", "towel"), 0.5)
FLUSH = 0.02  # metres: a thinner thing does not show without colour


class HomeFurnisher(Furnisher):
    """Draws a purpose, and a building for it. Without `colour`, what shows only by its colour is left out."""

    def __init__(self, assets: AssetSampler, clutter: float, colour: bool) -> None:
        rng, self.colour = assets.rng, colour
        self.purpose = str(rng.choice(list(PURPOSES), p=[share for share, *_ in PURPOSES.values()]))
        if self.purpose != "bathroom" and rng.random() < 0.55:
            building = random_building(rng)
        else:
            sizes = ((2, 2, 2.3), (3.2, 2.8, 2.7)) if self.purpose == "bathroom" else ((3.2, 2.8, 2.3), (6.2, 5, 3))
            building = Building(rng.uniform(sizes[0], sizes[1]), rng)
            for door in (True, False, False)[: rng.integers(1, 4)]:
                building.open(door)
        super().__init__(building, assets, clutter)
        self.shelved: list[tuple[Body, Body]] = []  # each thing in a shelf, with that shelf

    def _groups(self) -> list[Callable[[], None]]:
        _, always, more = PURPOSES[self.purpose]
        extra = self.rng.choice(more.split(), 1 + len(self._some(self.building.size[:2].prod() / 7)))
        return [getattr(self, name) for name in (*always.split(), *extra)]

    def _drop(self, body: Body, place: np.ndarray, below: float = 1.2) -> None:
        """Let something soft sink a little into whatever is under a place, from the height `below`."""
        starts = (*place[:2], below) + np.array(
            [(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)]
        ) * body.size / 4
        under = self.placement.near(np.array([starts.min(axis=0) * (1, 1, 0), starts.max(axis=0)]))
        drops = np.min([np.full(5, below), *(other.ray_distance(starts, DOWN) for other in under)], axis=0)
        body = body.moved(np.array([*place[:2], max(0, below - np.median(drops) - 0.15 * body.size.min())]))
        if np.ptp(drops) < 0.3 and drops.min() > 0.02 and self.placement.encloses(body.box):
            self.placement.add(body)

    def _pillow(self, pillow: Body, lean: float, angle: float) -> Body:
        return pillow.mapped(leaning(np.eye(3), -lean).T).turned(angle + self.rng.normal(0, 0.15))

    def _lay_rug(self, middle: np.ndarray, angle: float, share: float) -> None:
        if self._chance(share) and not any(body.mesh.label == "rug" for body in self.built_in):
            rug = self._pick("rug").turned(angle).moved(middle * (1, 1, 0) + (0, 0, 0.001))
            self.built_in += [rug] if self.placement.encloses(rug.box) else []

    def _shelve(self, shelf: Body, angle: float) -> None:
        """Fill each compartment that is open to the front from left to right."""
        rng, upright = self.rng, shelf.turned(-angle)
        width, depth, height = upright.size
        starts = np.stack(
            np.meshgrid(width * np.array([-0.37, -0.1, 0.13, 0.38]), 0, np.arange(0.1, height + 0.2, 0.11))
        )
        starts = starts.reshape(3, -1).T
        left, front, down, right, _, up = (upright.ray_distance(starts, way) for way in (*-np.eye(3), *np.eye(3)))
        x, z = starts[:, 0], starts[:, 2]
        cells = np.array([(x - left).clip(-width / 2), (x + right).clip(max=width / 2), z - down, up + down]).T
        cells = cells[np.isinf(front) & np.isfinite(down) & (up + down > 0.14)]
        full, bookish = rng.uniform(0.35, 1) * min(self.clutter, 1), rng.random()
        for start, stop, level, room in cells[np.unique(cells[:, [0, 2]].round(1), axis=0, return_index=True)[1]][:16]:
            room = min(room - 0.015, 0.4, self.building.size[2] - shelf.box[0, 2] - level)
            while stop - start > 0.1 and room > 0.1:
                thing = self._pick("books") if self._chance(bookish) else self._pick("thing", "small", "carton", "boxy")
                scale = np.minimum(1, (stop - start - 0.01, 0.9 * depth, room) / thing.size)
                thing = thing.mapped(np.diag(scale) if thing.mesh.label in ("book", "box") else np.eye(3) * scale.min())
                if self._chance(full):
                    place = (start + thing.size[0] / 2, rng.uniform(-0.45, 0.2) * (depth - thing.size[1]), level)
                    self.built_in.append(thing.turned(angle).moved(shelf.foot + turned(np.array(place), angle)))
                    self.shelved.append((self.built_in[-1], shelf))
                start += max(thing.size[0], 0.06) + self._gap(0.2)

    def kitchen(self) -> None:
        fitted = Kitchen(self.building, self.placement, self.assets).bodies
        self.built_in += fitted
        for counter in (body for body in fitted if body.mesh.label == "counter"):
            self._top(counter, 2.5 * counter.size[:2].prod() + 2 * counter.size[:2].max())

    def dining(self) -> None:
        table, chair = self._pick("table"), self._pick("chair")
        tries = (self._surround(table, chair, least=0.75, margin=(0.5, 1.1)) for _ in range(3))
        if placed := next(filter(None, tries), None):
            self._lay_rug(placed.foot, np.pi / 2 * (placed.size[1] > placed.size[0]), 0.15)

    def meeting(self) -> None:
        table, chair = self._pick("table"), self._pick("office_chair", "office_chair", "chair")
        size = np.minimum(self.rng.uniform((1.6, 0.8), (4, 1.5)), np.sort(self.building.size[:2])[::-1] - 1.4)
        for share in np.linspace(1, 0.65, 8):
            if self._surround(table.mapped(np.diag([*share * size / table.size[:2], 1])), chair, 0.85, (0.7, 1.2)):
                break

    def sleeping(self) -> None:
        before = len(self.placement.bodies)
        for _ in range(3):
            if len(self.placement.bodies) == before:
                super().sleeping()
        for bed in self.placement.bodies[before : before + 1]:
            angle = float(np.arctan2(bed.linear[1, 0], bed.linear[0, 0]))
            width, length, _ = bed.turned(-angle).size
            for row in range(self.rng.integers(1, 3) if bed.size[2] < 1.5 else 0):
                pillow, lean, count = self._pick("pillow"), self.rng.uniform(0, 1.2), max(1, int(width / 0.72))
                for x in ((np.arange(count) + 0.5) / count - 0.5) * 0.85 * width:
                    back = length / 2 - 0.18 - pillow.size[1] * np.cos(lean) / 2 - 0.2 * row
                    self._drop(self._pillow(pillow, lean, angle), bed.foot + turned(np.array([x, back, 0]), angle))
            for _ in self._some(0.8):
                heap = self._pick("heap", "heap", "pillow").turned(self.rng.uniform(0, 7))
                self._drop(heap, self.placement.spot(bed.box, heap))
            self._lay_rug(bed.foot + turned(np.array([0, -length / 2, 0]), angle), angle, 0.25)

    def _cushion(self, sofa: Body) -> None:
        """Lean cushions against a sofa's back."""
        angle = float(np.arctan2(sofa.linear[1, 0], sofa.linear[0, 0]))
        upright, pillow = sofa.turned(-angle), self._pick("pillow").mapped(np.diag([0.75, 0.9, 0.9]))
        width, depth, _ = upright.size
        for x in self.rng.permutation([-0.32, -0.1, 0.1, 0.32])[: self.rng.integers(4) if width > 1.3 else 0] * width:
            back = upright.ray_distance(np.array([[x, -depth / 2, 0.65]]), np.array([0.0, 1, 0]))[0] - depth / 2
            if -0.2 < back < depth:
                posed = self._pillow(pillow, self.rng.uniform(0.8, 1.3), angle)
                self._drop(posed, sofa.foot + turned(np.array([x, back - 0.16, 0]), angle))
        self._lay_rug(sofa.foot + turned(np.array([0, -depth / 2 - 0.6, 0]), angle), angle, 0.45)

    def mixed_row(self) -> None:
        """Unlike pieces that touch: a desk beside a sofa, or behind it."""
        sofa, desk = self._pick("sofa", "sofa", "armchair", "bed"), self._pick("desk", "desk", "table", "cabinet")
        if self._chance(0.75) and (found := self._by_wall(sofa)):
            placed, wall, along = found
            beside, angle = self._beside(desk, placed, wall, -1 if along > 0 else 1), wall.angle
        elif free := self._anywhere(sofa, margin=0.6):
            angle = free[1] + np.pi
            place = turned(np.array([0, -(sofa.size[1] + desk.size[1]) / 2 - self._gap(0.1), 0]), angle)
            beside = self.placement.put(desk.turned(angle).moved(free[0].foot + place))
        else:
            return
        if beside and desk.mesh.label == "table":
            self._seat(self._pick("office_chair", "chair"), beside, angle, 0, desk.size[1])
        if beside:
            self._top(beside, 3, "thing", "thing", "small", "screen")

    def bathroom(self) -> None:
        self._by_wall(self._pick("bathtub"))
        self._by_wall(self._pick("toilet"))
        sink = self._pick("sink")
        if found := self._by_wall(sink, max(0.001, self.rng.uniform(0.92, 1.05) - sink.size[2])):
            self._mount(self._pick("mirror"), found[1], found[2], 1.15)
        self._row(("towel",), 3, self.rng.uniform(0.6, 1))
        self._by_wall(self._pick("nightstand", "cabinet"))

    def heap(self) -> None:
        """Clothes, bags and boxes on and against each other."""
        middle = self.placement.spot(self.building.box, self._pick("heap"))
        for _ in range(self.rng.integers(2, 7)):
            thing = self._pick("heap", "heap", "bag", "carton", "pillow").turned(self.rng.uniform(0, 7))
            self._drop(thing, middle + self.rng.normal(0, 0.22, 3))

    def oddities(self) -> None:
        """Large things of shapes that furniture does not have, so that the merger holds unknown ones together."""
        for _ in range(self.rng.integers(1, 3)):
            odd = (
                self._pick("apparatus")
                if self._chance(0.5)
                else self.assets.resized("thing", self.rng.uniform(0.5, 1.5))
            )
            (self._by_wall if self._chance(0.5) else self._anywhere)(odd)

    def _fit(self, wall: Wall, opening: Opening) -> None:
        """A window may have blinds too, and a closed door something that hangs on it."""
        before, rng = len(self.built_in), self.rng
        super()._fit(wall, opening)
        if opening.sill and self._chance(0.35):
            height = (opening.top - opening.sill) * min(1, rng.uniform(0.3, 1.6))
            blinds = self.assets.body(fittings.blinds(opening.width + 0.06, height, rng), label="blinds")
            self.built_in.append(blinds.turned(wall.angle).moved(wall.at(opening.middle, 0.04, opening.top - height)))
        elif not opening.sill and len(self.built_in) > before and self._chance(0.35):
            thing, door = self._pick("coat", "towel", "poster"), self.built_in[-1]
            up = rng.uniform(1.65, 1.9) - thing.size[2]
            place = door.foot + turned(np.array([0, -0.021 - thing.size[1] / 2, up]), wall.angle)
            self.built_in.append(thing.turned(wall.angle).moved(place))

    def _hang(self) -> None:
        super()._hang()
        role = str(
            self.rng.choice(["poster", "coat", "whiteboard", "television", "mirror"], p=[0.5, 0.14, *[0.12] * 3])
        )
        if self._chance(0.6):
            self._row((role,), 3 if role in ("poster", "coat") else 1, self.rng.uniform(0.85, 1.3))

    def _strew(self, table: Body) -> None:
        """Sheets of paper on a table."""
        for layer in self._some(1):
            paper = self.assets.body(part(BOX, (0.21, 0.3, 0.002 + 0.001 * layer)), label="paper")
            paper = paper.turned(self.rng.uniform(0, 7))
            self.placement.rest(paper, table, self.placement.spot(table.box, paper) - (table.size[2] + 0.01) * DOWN)

    def dressed(self, bodies: list[Body]) -> list[Body]:
        """Some of the bodies get a pattern, twins the same one, and in most rooms walls and woodwork are pale."""
        meshes = {body.mesh: body.mesh for body in bodies}
        pale = self.rng.uniform(0.5, 0.95) * self._chance(0.75)
        for mesh in meshes if self.colour else ():
            if self._chance(_PATTERNED.get(mesh.label, 0.2)):
                meshes[mesh] = patterned(mesh, self.rng)
            elif mesh.label in ("wall", "ceiling", "door", "window"):
                meshes[mesh] = replace(mesh, textures=(235 * pale + (1 - pale) * mesh.textures).astype(np.uint8))
        return [replace(body, mesh=meshes[body.mesh]) for body in bodies]

    def furnish(self) -> list[Body]:
        super().furnish()
        for body in list(self.placement.bodies):
            if body.mesh.label == "sofa":
                self._cushion(body)
            elif body.mesh.label == "table" and self.colour:
                self._strew(body)
        bodies = self.built_in + self.placement.bodies
        return [body for body in bodies if self.colour or body.size.min() >= FLUSH]
