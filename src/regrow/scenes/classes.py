"""The classes that furniture is named by: which library pieces and which procedural designs belong to each."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from regrow.scenes import designs, fittings, fixtures, furniture, goods
from regrow.scenes.catalogue import LIBRARY, catalogue_files
from regrow.scenes.furniture import Maker
from regrow.scenes.models import Model
from regrow.scenes.shapes import BOX, Triangles, part
from regrow.scenes.sources import Split
from regrow.scenes.stock import library_models
from regrow.scenes.sweethome import read_library

OTHER = "object"  # the class of everything that has no other
SMALLEST = 0.25  # metres: a room scan shows too little of a piece whose longest edge is below this

# Model-labelled, from the pieces' names and pictures. The first pattern that matches "name/file stem" gives the class.
_PATTERNS = (
    (OTHER, r"pool table|football|table tennis|table fan|wheelchair|^puff|^basin|christmas|flashlight|bidet"),
    (
        "cabinet",
        r"office_furniture|dining_room|office_box|box_room|bedside|changing table|tv stand|^island/|^sink|^vanity",
    ),
    ("shelf", r"bookcase|shelves"),
    ("cabinet", r"cabinet|wardrobe|cupboard|^chest/|dresser"),
    ("lamp", r"^[^/]*(lamp|light|lantern|fluorescent)"),
    ("sofa", r"sofa|couch"),
    ("bed", r"^[^/]*(\bbed\b|crib|futon)"),
    ("chair", r"^[^/]*(chair|stool|class seat)"),
    ("table", r"^[^/]*(\btable\b|desk|workbench|island extension)"),
    ("plant", r"plant|ficus|yucca|bamboo|bonsai|orchids|tulips|flowers|lily|spathiphyllum"),
    ("screen", r"^[^/]*(ibook|imac|laptop|\btv\b)"),
    ("toilet", r"^toilets"),
    ("sink", r"washbasin|lavatory"),
    ("bathtub", r"^[^/]*\bbath(tub)?\b"),
)
# These have no class, but a scan cannot tell them from things that have. To learn from them would only spread doubt.
_LOOKALIKES = (
    r"fridge|refrig|freezer|(washing|dryer) machine|^(double )?oven|^(large|propane) stove|^safe|"
    r"^(piano )?bench|pool table|table tennis|wheelchair|bidet|christmas"
)
# Single objects that no generated room uses, with their roles. They go to the test split, which is short of them.
_UNUSED = {
    "Apple iMac 1998": "screen",
    "Apple iMac 2004": "screen",
    "Chandelier lamp": "ceiling",
    "Flowers": "thing",
    "Full bookcase": "shelf",
    "Spathiphyllum": "loose",
    "White lily": "thing",
}


class Design(NamedTuple):
    """A library piece or a procedural maker, and its role in a room, as in `stock`."""

    source: Model | Maker
    role: str


def _door(rng: Generator) -> Triangles:
    return fittings.door(rng.uniform(0.7, 1.1), rng.uniform(1.95, 2.2), rng) * (1, rng.uniform(0.4, 1), 1)


def _window(rng: Generator) -> Triangles:
    return fittings.window(rng.uniform(0.7, 3), rng.uniform(0.8, 1.9), rng)


def _curtains(rng: Generator) -> Triangles:
    return fittings.curtains(rng.uniform(1.1, 3.2), rng.uniform(1.2, 2.6), rng)


def _wall_piece(rng: Generator) -> Triangles:
    """A part of a wall or pillar that was taken for an object."""
    return part(BOX, (0.15 * 16 ** rng.random(), 0.02 * 20 ** rng.random(), rng.uniform(2.4, 3.3)))


def _ceiling_piece(rng: Generator) -> Triangles:
    return part(BOX, (rng.uniform(1.2, 4), 0.2 * 10 ** rng.random(), 0.005 * 60 ** rng.random()))


def _made(**roles: tuple[Maker, ...]) -> list[Design]:
    return [Design(make, role) for role, makers in roles.items() for make in makers]


PROCEDURAL = {
    "bathtub": _made(cabinet=(fixtures.bathtub,)),
    "bed": _made(bed=(designs.bed, designs.bed, designs.bed, furniture.bed)),
    "cabinet": _made(
        cabinet=(fittings.cupboard, fittings.cupboard, designs.sideboard, designs.sideboard, furniture.cabinet),
        nightstand=(fittings.chest,),
        upper=(fittings.wall_cupboard,),
    ),
    "chair": _made(
        chair=(designs.chair, designs.chair, designs.chair, fittings.swivel_chair),
        armchair=(designs.armchair, designs.tub_chair),
    ),
    "door": _made(door=(_door,)),
    "lamp": _made(
        loose=(fixtures.floor_lamp,) * 2,
        thing=(fixtures.table_lamp, fixtures.table_lamp, fixtures.desk_lamp),
        hanging=(fixtures.sconce,),
        ceiling=(fixtures.pendant, fixtures.pendant, fixtures.light_bar, fittings.ceiling_light),
    ),
    "plant": _made(loose=(fixtures.plant,)),
    "screen": _made(screen=(fixtures.screen, fixtures.screen, fixtures.screen, fittings.monitor)),
    "shelf": _made(shelf=(designs.shelf,) * 5, wall_shelf=(fittings.wall_shelf,)),
    "sink": _made(sink=(fixtures.sink,)),
    "sofa": _made(sofa=(designs.sofa,)),
    "table": _made(table=(designs.table,) * 3, desk=(fittings.desk,), low_table=(fittings.low_table,)),
    "toilet": _made(cabinet=(fixtures.toilet,)),
    "window": _made(window=(_window,)),
    OTHER: _made(
        thing=(furniture.ornament, goods.binders, goods.carton, goods.bag, goods.bucket, fittings.keyboard),
        small=(goods.bottle, goods.packet, goods.bowl),
        picture=(fittings.picture, fittings.picture),
        radiator=(fittings.radiator,),
        rug=(fittings.rug,),
        curtains=(_curtains,),
        door=(_wall_piece,),
        ceiling=(_ceiling_piece,),
    ),
}


def _matches(pattern: str, model: Model) -> bool:
    return bool(re.search(pattern, f"{(model.credit or {})['name']}/{Path(model.name).stem}".lower()))


def class_of(model: Model) -> str:
    """The class of a Sweet Home 3D piece."""
    return next((name for name, pattern in _PATTERNS if _matches(pattern, model)), OTHER)


@cache
def library_designs(root: Path, split: Split) -> dict[str, list[Design]]:
    """A split's library pieces by class. It is the split of the generated rooms, so their test pieces stay unseen."""
    found = [(model, role) for role, models in library_models(root)[split].items() for model in models]
    for file in catalogue_files(root) if split == "test" else ():
        models = read_library(file) if file.suffix.lower() == LIBRARY else []
        found += [(model, role) for model in models if (role := _UNUSED.get((model.credit or {})["name"]))]
    by_class = defaultdict(list)
    for model, role in found:
        if np.asarray(model.size).max() >= SMALLEST and (split == "test" or not _matches(_LOOKALIKES, model)):
            label = class_of(model)
            by_class[label].append(Design(model, "sink" if label == "sink" else role))
    return dict(by_class)
