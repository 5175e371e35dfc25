"""Parametrised furniture. Each piece has its true size in metres, stands on the origin and has its back to +y."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from regrow.scenes.shapes import BALL, BOX, CYLINDER, SHADE, VASE, Triangles, part

Maker = Callable[[Generator], Triangles]


def legs(width: float, depth: float, height: float, thickness: float) -> list[Triangles]:
    x, y = (width - thickness) / 2, (depth - thickness) / 2
    return [part(BOX, (thickness, thickness, height), i * x, j * y) for i in (-1, 1) for j in (-1, 1)]


def pedestal(foot: float, stem: float, height: float) -> list[Triangles]:
    return [part(CYLINDER, (foot, foot, 0.03)), part(CYLINDER, (stem, stem, height - 0.03), z=0.03)]


def sides(width: float, depth: float, height: float, thickness: float) -> list[Triangles]:
    """Two panels just outside `width`."""
    return [part(BOX, (thickness, depth, height), side * (width + thickness) / 2) for side in (-1, 1)]


def table(rng: Generator) -> Triangles:
    width, depth, height, top, leg = rng.uniform((0.9, 0.6, 0.4, 0.03, 0.04), (2.2, 1.1, 0.85, 0.06, 0.09))
    under = (
        legs(width - 0.1, depth - 0.1, height, leg) if rng.random() < 0.7 else sides(width - 0.2, depth, height, leg)
    )
    return np.concatenate([part(BOX, (width, depth, top), z=height), *under])


def round_table(rng: Generator) -> Triangles:
    width, height, stem = rng.uniform((0.6, 0.45, 0.06), (1.4, 0.8, 0.2))
    return np.concatenate([part(CYLINDER, (width, width, 0.04), z=height), *pedestal(width / 2, stem, height)])


def chair(rng: Generator) -> Triangles:
    width, depth, seat, back, pad = rng.uniform((0.4, 0.4, 0.38, 0.35, 0.03), (0.55, 0.55, 0.46, 0.65, 0.08))
    under = legs(width, depth, seat, 0.04) if rng.random() < 0.6 else pedestal(width, 0.06, seat)
    backrest = part(BOX, (width, pad, back), y=(depth - pad) / 2, z=seat + pad)
    return np.concatenate([part(BOX, (width, depth, pad), z=seat), backrest, *under])


def sofa(rng: Generator) -> Triangles:
    """One to three seats."""
    seats = int(rng.integers(1, 4))
    place, depth, seat, back, arm = rng.uniform((0.55, 0.8, 0.3, 0.35, 0.12), (0.75, 1.0, 0.42, 0.55, 0.25))
    width = seats * place
    frame = [part(BOX, (width, depth, seat)), part(BOX, (width, arm, back), y=(depth - arm) / 2, z=seat)]
    cushions = [
        part(BALL, (place, 0.25, back), (index + 0.5) * place - width / 2, depth / 2 - arm - 0.08, seat)
        for index in range(seats if rng.random() < 0.5 else 0)
    ]
    return np.concatenate([*frame, *sides(width, depth, seat + back / 2, arm), *cushions])


def bed(rng: Generator) -> Triangles:
    width, length, clearance, mattress, head = rng.uniform((0.9, 1.9, 0.05, 0.25, 0.8), (1.9, 2.1, 0.2, 0.4, 1.2))
    return np.concatenate(
        [
            *legs(width, length, clearance, 0.07),
            part(BOX, (width, length, mattress), z=clearance),
            part(BOX, (width, 0.06, head), y=length / 2 + 0.03),
            part(BALL, (0.7 * width, 0.45, 0.18), y=length / 2 - 0.3, z=clearance + mattress - 0.04),
        ]
    )


def cabinet(rng: Generator) -> Triangles:
    """From a bedside chest to a wardrobe."""
    width, depth, height, plinth = rng.uniform((0.4, 0.35, 0.45, 0.03), (2.0, 0.65, 2.0, 0.12))
    return np.concatenate([part(BOX, (width, depth, height), z=plinth), *legs(width, depth, plinth, 0.06)])


def shelf(rng: Generator) -> Triangles:
    width, depth, height, spacing = rng.uniform((0.6, 0.25, 0.9, 0.3), (1.6, 0.45, 2.1, 0.5))
    levels = np.linspace(0.05, height - 0.03, round(height / spacing) + 1)
    boards = [part(BOX, (width, depth, 0.03), z=level) for level in levels]
    back = [part(BOX, (width, 0.01, height), y=depth / 2 - 0.005)] if rng.random() < 0.6 else []
    return np.concatenate([*boards, *sides(width, depth, height, 0.03), *back])


def lamp(rng: Generator) -> Triangles:
    stem, width, shade = rng.uniform((1.0, 0.3, 0.25), (1.5, 0.55, 0.4))
    head = part(SHADE if rng.random() < 0.6 else BALL, (width, width, shade), z=stem)
    return np.concatenate([*pedestal(0.3, 0.03, stem), head])


def plant(rng: Generator) -> Triangles:
    pot, trunk, width, crown = rng.uniform((0.25, 0.1, 0.4, 0.4), (0.45, 0.5, 0.9, 1.0))
    stem = part(CYLINDER, (0.05, 0.05, trunk), z=pot)
    return np.concatenate([part(VASE, (pot, pot, pot)), stem, part(BALL, (width, width, crown), z=pot + trunk)])


def _solid(rng: Generator, smallest: float, largest: float) -> Triangles:
    shape = (BOX, CYLINDER, BALL, VASE, SHADE)[rng.integers(5)]
    width, depth, height = rng.uniform(smallest, largest, 3)
    return part(shape, (width, depth if shape is BOX else width, height))


def container(rng: Generator) -> Triangles:
    """A crate, bin, pouffe or floor vase."""
    return _solid(rng, 0.3, 0.9)


def ornament(rng: Generator) -> Triangles:
    """Something small enough for a table."""
    return _solid(rng, 0.12, 0.4)


def pendant(rng: Generator) -> Triangles:
    """A ceiling lamp with its cord."""
    width, shade, cord = rng.uniform((0.3, 0.12, 0.1), (0.6, 0.3, 0.4))
    return np.concatenate([part(SHADE, (width, width, shade)), part(BOX, (0.015, 0.015, cord), z=shade)])


BULKY: tuple[Maker, ...] = (sofa, bed, cabinet, shelf)
FLOOR_STANDING: tuple[Maker, ...] = (table, round_table, chair, *BULKY, lamp, plant, container)
