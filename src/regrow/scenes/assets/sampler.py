"""Drawing the furniture of a scene by its role in the room: library pieces and procedural ones."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from regrow.scenes.assets.files import MeshFile
from regrow.scenes.assets.library import library_mesh
from regrow.scenes.assets.materials import Painter
from regrow.scenes.assets.meshes import Body
from regrow.scenes.assets.procedural import (
    apparatus,
    beds,
    electronics,
    fittings,
    goods,
    lamps,
    plants,
    sanitary,
    seating,
    storage,
    tables,
    textiles,
)
from regrow.scenes.assets.procedural.parts import Maker
from regrow.scenes.assets.shapes import Triangles
from regrow.scenes.vocabulary import OTHER, class_named

STRETCH = 0.12  # the most by which each edge of a library piece is rescaled

_MAKERS: dict[str, tuple[Maker, ...]] = {
    "armchair": (seating.swivel_chair, seating.plain_chair),
    "bed": (beds.plain_bed,),
    "boxy": goods.BOXY,
    "cabinet": (storage.cupboard, storage.cupboard, storage.plain_cabinet),
    "carton": (goods.carton,),
    "ceiling": (lamps.ceiling_light, lamps.ceiling_light, lamps.plain_pendant),
    "chair": (seating.plain_chair, seating.swivel_chair),
    "desk": (tables.desk,),
    "hanging": (storage.wall_shelf,),
    "keyboard": (electronics.keyboard,),
    "loose": (lamps.plain_floor_lamp, plants.plain_plant, goods.container, goods.bucket, goods.bag),
    "low_table": (tables.low_table,),
    "nightstand": (storage.chest,),
    "picture": (fittings.picture,),
    "radiator": (fittings.radiator,),
    "round": goods.ROUND,
    "rug": (fittings.rug,),
    "screen": (electronics.monitor,),
    "shelf": (storage.plain_shelf,),
    "small": goods.ROUND,
    "sofa": (seating.plain_sofa,),
    "table": (tables.plain_table, tables.desk, tables.round_table),
    "thing": (
        goods.ornament,
        lamps.plain_table_lamp,
        goods.binders,
        goods.carton,
        goods.bag,
        goods.packet,
        goods.book,
    ),
    "upper": (storage.wall_cupboard,),
    "wall_shelf": (storage.wall_shelf,),
}
_BOOKS = partial(goods.binders, most=14)
# More styles and more roles, for `HomeFurnisher`.
_HOME_MAKERS: dict[str, tuple[Maker, ...]] = _MAKERS | {
    "armchair": (seating.armchair, seating.armchair, seating.tub_chair, seating.swivel_chair),
    "apparatus": (apparatus.apparatus,),
    "bag": (goods.bag,),
    "bathtub": (sanitary.bathtub,),
    "bed": (beds.made_bed,),
    "books": (_BOOKS,),
    "cabinet": (storage.cupboard, storage.sideboard),
    "ceiling": (lamps.ceiling_light, lamps.pendant, lamps.light_bar),
    "chair": (seating.chair, seating.chair, seating.chair, seating.tub_chair, seating.swivel_chair),
    "coat": (textiles.coat,),
    "heap": (textiles.heap,),
    "loose": (lamps.floor_lamp, plants.plant, plants.plant, goods.container, goods.bucket, goods.bag),
    "mirror": (fittings.picture,),
    "office_chair": (seating.swivel_chair,),
    "pillow": (textiles.pillow,),
    "poster": (fittings.poster,),
    "screen": (electronics.monitor, electronics.screen),
    "shelf": (storage.plain_shelf, partial(storage.shelf, books=0)),
    "sink": (sanitary.sink,),
    "sofa": (seating.sofa, seating.sofa, seating.plain_sofa),
    "table": (tables.plain_table, tables.desk, tables.round_table, tables.table, tables.table),
    "television": (fittings.board,),
    "thing": (*_MAKERS["thing"], lamps.table_lamp, lamps.desk_lamp, goods.vase, goods.bottle, goods.bowl),
    "toilet": (sanitary.toilet,),
    "towel": (textiles.towel,),
    "whiteboard": (fittings.board,),
}
_PRINTED = {
    *goods.BOXY,
    *goods.ROUND,
    goods.carton,
    goods.binders,
    fittings.picture,
    fittings.rug,
    fittings.poster,
    _BOOKS,
}
_GROUNDS = {"whiteboard": np.full(3, 235.0), "television": np.full(3, 25.0)}

# A procedural piece has the class of its maker, or else the one that its role is a word for.
_CLASSES: dict[str, tuple[Maker, ...]] = {
    "bag": (goods.bag,),
    "ball": (goods.ball,),
    "bin": (goods.bucket,),
    "book": (goods.book, goods.binders),
    "box": (goods.carton, goods.packet),
    "cabinet": (storage.wall_cupboard,),
    "clothes": (textiles.coat, textiles.heap),
    "lamp": (
        *_MAKERS["ceiling"],
        *_HOME_MAKERS["ceiling"],
        lamps.plain_floor_lamp,
        lamps.floor_lamp,
        lamps.plain_table_lamp,
        lamps.table_lamp,
        lamps.desk_lamp,
    ),
    "plant": (plants.plain_plant, plants.plant),
    "shelf": (storage.wall_shelf,),
    "vase": (goods.vase,),
}
_CLASS_OF = {make: label for label, makers in _CLASSES.items() for make in makers}


@dataclass
class AssetSampler:
    """Draws one scene's furniture. `procedural` is the share that is made up where the library could serve."""

    models: dict[str, list[MeshFile]]
    procedural: float
    rng: Generator
    homely: bool = False  # whether to draw from the styles and roles of `HomeFurnisher`

    def __post_init__(self) -> None:
        self.painter = Painter(self.rng)

    def body(
        self, triangles: Triangles, printed: bool = False, label: str = OTHER, ground: np.ndarray | None = None
    ) -> Body:
        """A procedural shape, painted and standing on the origin."""
        return Body.standing(replace(self.painter.paint(triangles, printed, ground), label=label), np.eye(3))

    def resized(self, role: str, length: float) -> Body:
        """A piece of another size than its kind has, and so of no class. `length` is that of its longest edge."""
        body = self.draw(role)
        return replace(body, mesh=replace(body.mesh, label=OTHER)).mapped(np.eye(3) * length / body.size.max())

    def draw(self, role: str) -> Body:
        """A piece for the role, standing on the origin with its back to +y."""
        rng, models, makers = self.rng, self.models.get(role), (_HOME_MAKERS if self.homely else _MAKERS)[role]
        # The library's beds are bare, or their pillows are part of them.
        procedural = max(self.procedural, 0.75) if self.homely and role == "bed" else self.procedural
        if models and rng.random() >= procedural and (mesh := library_mesh(models[rng.integers(len(models))])):
            return Body.standing(mesh, np.diag(rng.uniform(1 - STRETCH, 1 + STRETCH, 3)))
        make = makers[rng.integers(len(makers))]
        label = _CLASS_OF.get(make) or class_named(role)
        return self.body(make(rng), make in _PRINTED and rng.random() < 0.7, label, _GROUNDS.get(role))
