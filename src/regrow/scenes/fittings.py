"""More parametrised furniture, and what hangs on walls. Each piece stands on the origin with its back to +y."""

import numpy as np
from numpy.random import Generator

from regrow.scenes.furniture import legs, pedestal, sides
from regrow.scenes.goods import cushioned, sheet
from regrow.scenes.shapes import BALL, BOX, CYLINDER, SHADE, Triangles, part, standing, turned


def _joined(parts: list[Triangles]) -> Triangles:
    return standing(np.concatenate(parts))


def _fronted(width: float, depth: float, height: float, rng: Generator) -> list[Triangles]:
    """A carcass with doors or drawers, and perhaps their handles."""
    columns, rows = max(1, round(width / rng.uniform(0.4, 0.8))), rng.choice([1, 1, 2, 3, 4])
    wide, high, gap, handle = width / columns, height / rows, rng.uniform(0.003, 0.02), rng.random() < 0.7
    parts = [part(BOX, (width, depth, height))]
    for column, row in np.ndindex(columns, rows):
        x = (column + 0.5) * wide - width / 2
        parts.append(part(BOX, (wide - gap, 0.018, high - gap), x, -depth / 2 - 0.009, row * high))
        if handle:
            parts.append(part(BOX, (0.12, 0.03, 0.015), x, -depth / 2 - 0.033, (row + 0.7) * high))
    return parts


def cupboard(rng: Generator) -> Triangles:
    """A counter, chest of drawers or wardrobe on a plinth."""
    width, depth, plinth, lip = rng.uniform((0.4, 0.35, 0.03, 0), (1.6, 0.62, 0.1, 0.03))
    height = rng.uniform(0.6, 1.1) if rng.random() < 0.6 else rng.uniform(1.2, 2.05)
    top = part(BOX, (width + lip, depth + lip, 0.025), y=-lip / 2, z=plinth + height)
    body = [each + np.array([0, 0, plinth]) for each in _fronted(width, depth, height, rng)]
    return _joined([part(BOX, (width, depth - 0.08, plinth)), *body, top])


def chest(rng: Generator) -> Triangles:
    """A bedside chest, or the drawers under a desk."""
    width, depth, height = rng.uniform((0.35, 0.3, 0.4), (0.55, 0.5, 0.65))
    return _joined(_fronted(width, depth, height, rng))


def wall_cupboard(rng: Generator) -> Triangles:
    width, depth, height = rng.uniform((0.4, 0.25, 0.35), (1.2, 0.38, 0.75))
    return _joined(_fronted(width, depth, height, rng))


def desk(rng: Generator) -> Triangles:
    width, depth, height, top, leg = rng.uniform((1.0, 0.55, 0.68, 0.02, 0.025), (2.0, 0.9, 0.75, 0.04, 0.06))
    under = legs(width, depth, height, leg) if rng.random() < 0.6 else sides(width - 0.1, depth, height, 0.025)
    if rng.random() < 0.35:
        under.append(part(BOX, (0.4, depth - 0.04, height - 0.1), rng.choice([-1, 1]) * (width / 2 - 0.25), z=0.1))
    if rng.random() < 0.3:
        under.append(part(BOX, (width - 0.1, 0.02, 0.4), y=depth / 2 - 0.05, z=height - 0.4))
    return _joined([part(BOX, (width, depth, top), z=height), *under])


def low_table(rng: Generator) -> Triangles:
    width, depth, height, leg = rng.uniform((0.5, 0.45, 0.3, 0.03), (1.3, 0.7, 0.5, 0.07))
    boards = [part(BOX, (width, depth, 0.03), z=level) for level in (height, 0.1)[: rng.integers(1, 3)]]
    return _joined([*boards, *legs(width, depth, height, leg)])


def swivel_chair(rng: Generator) -> Triangles:
    width, seat, back, gap, lean = rng.uniform((0.44, 0.38, 0.3, 0, 0), (0.55, 0.48, 0.7, 0.15, 0.25))
    spoke = part(BOX, (0.32, 0.04, 0.05), 0.16, z=0.03)
    wheel = part(BOX, (0.05, 0.05, 0.05), 0.3)
    rest = cushioned((0.95 * width, 0.08, back), rng)
    rest[:, :, 1] += lean * rest[:, :, 2] - 0.6 * rest[:, :, 0] ** 2
    parts = [turned(each, angle) for angle in np.arange(5) * 0.4 * np.pi for each in (spoke, wheel)]
    parts += [
        part(CYLINDER, (0.055, 0.055, seat), z=0.03),
        cushioned((width, width, 0.09), rng) + np.array([0, 0, seat]),
        part(BOX, (0.07, 0.03, gap + 0.15), y=width / 2, z=seat),
        rest + np.array([0, width / 2, seat + 0.06 + gap]),
    ]
    for x in (-width / 2, width / 2) if rng.random() < 0.6 else ():
        parts += [part(BOX, (0.03, 0.04, 0.2), x, z=seat + 0.03), part(BOX, (0.06, 0.28, 0.03), x, z=seat + 0.23)]
    return _joined(parts)


def monitor(rng: Generator) -> Triangles:
    width, stem, thickness = rng.uniform((0.38, 0.06, 0.02), (0.75, 0.18, 0.07))
    screen = part(BOX, (width, thickness, 0.6 * width), y=-0.02 - thickness / 2, z=stem)
    return _joined([*pedestal(0.2, 0.05, stem + 0.15), screen])


def keyboard(rng: Generator) -> Triangles:
    return part(BOX, tuple(rng.uniform((0.35, 0.13, 0.025), (0.46, 0.18, 0.04))))


def table_lamp(rng: Generator) -> Triangles:
    stem, width, shade = rng.uniform((0.12, 0.15, 0.12), (0.35, 0.32, 0.25))
    return _joined([*pedestal(0.14, rng.uniform(0.02, 0.08), stem), part(SHADE, (width, width, shade), z=stem)])


def frame(width: float, height: float, depth: float, bar: float) -> list[Triangles]:
    """Four bars around an upright rectangle, within its outline."""
    rails = [part(BOX, (width, depth, bar), z=level) for level in (0, height - bar)]
    return [*rails, *sides(width - 2 * bar, depth, height, bar)]


def picture(rng: Generator) -> Triangles:
    """A picture, mirror, board or flat television."""
    width, shape, depth = rng.uniform((0.35, 0.5, 0.02), (1.7, 1.3, 0.07))
    height = min(width * shape, 1.1)
    rim = frame(width, height, depth, 0.04) if rng.random() < 0.6 else []
    return _joined([part(BOX, (width, 0.7 * depth, height), y=0.15 * depth), *rim])


def wall_shelf(rng: Generator) -> Triangles:
    width, depth, spacing = rng.uniform((0.5, 0.2, 0.3), (1.5, 0.32, 0.4))
    count = rng.integers(1, 4)
    boards = [part(BOX, (width, depth, 0.03), z=level * spacing) for level in range(count)]
    return _joined(boards + (sides(width, depth, (count - 1) * spacing + 0.03, 0.02) if count > 1 else []))


def radiator(rng: Generator) -> Triangles:
    width, depth, height, pitch = rng.uniform((0.5, 0.06, 0.4, 0.04), (1.6, 0.14, 0.7, 0.08))
    ribs = [part(BOX, (0.6 * pitch, depth, height), x) for x in np.arange(-width / 2, width / 2, pitch)]
    return _joined([part(BOX, (width, depth / 2, height - 0.06), z=0.03), *ribs])


def ceiling_light(rng: Generator) -> Triangles:
    width, length, height = rng.uniform((0.12, 0.6, 0.05), (0.6, 1.5, 0.14))
    shape = (BOX, BOX, CYLINDER, BALL)[rng.integers(4)]
    return part(shape, (length, width, height) if shape is BOX else (length / 2.5, length / 2.5, 1.3 * height))


def rug(rng: Generator) -> Triangles:
    return part(BOX if rng.random() < 0.75 else CYLINDER, tuple(rng.uniform((1.2, 0.8, 0.012), (2.8, 2.0, 0.03))))


def door(width: float, height: float, rng: Generator) -> Triangles:
    """A closed door with its handle and casing."""
    _, *casing = frame(width, height, rng.uniform(0.08, 0.16), rng.uniform(0.05, 0.09))
    handle = part(BOX, (0.13, 0.15, 0.025), width / 2 - 0.18, z=1.0)
    return _joined([part(BOX, (width, 0.04, height)), handle, *casing])


def window(width: float, height: float, rng: Generator) -> Triangles:
    """A frame with its bars. Glass returns nothing, so only a blind or a frosted pane fills it."""
    depth, bar, pane = rng.uniform((0.05, 0.04, 0.45), (0.1, 0.09, 1.1))
    posts = np.linspace(-width / 2, width / 2, round(width / pane) + 1)[1:-1]
    rails = np.linspace(0, height, rng.choice([2, 2, 3, 5]))[1:-1]
    parts = frame(width, height, depth, bar)
    parts += [part(BOX, (bar, depth, height), x) for x in posts]
    parts += [part(BOX, (width, depth, bar / 2), z=level) for level in rails]
    return _joined(parts + ([part(BOX, (width, 0.01, height))] if rng.random() < 0.35 else []))


def curtains(width: float, height: float, rng: Generator) -> Triangles:
    """A rod with one or two pleated curtains."""
    pleat, depth, drawn = rng.uniform((0.1, 0.02, 0.15), (0.25, 0.05, 0.48))
    x = np.arange(0, drawn * width, pleat / 6)
    y = depth * np.sin(2 * np.pi * x / pleat + np.cumsum(rng.normal(0, 0.3, len(x))))
    hems = [np.column_stack([x - width / 2, y * flare, np.full(len(x), z)]) for z, flare in ((0, 1), (height, 0.5))]
    cloth = sheet(np.stack(hems))
    halves = [cloth, turned(cloth, np.pi)] if rng.random() < 0.75 else [cloth]
    return _joined([part(BOX, (width, 0.035, 0.035), z=height), *halves])
