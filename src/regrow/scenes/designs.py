"""Parametrised furniture in many styles, for classes of which a library has few. As in `furniture`, backs are to +y."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from regrow.scenes.fittings import frame
from regrow.scenes.furniture import legs, pedestal, sides
from regrow.scenes.goods import cushioned, sheet
from regrow.scenes.shapes import BOX, CYLINDER, Triangles, part, rotated, turned


def moved(shape: Triangles, x: float = 0, y: float = 0, z: float = 0) -> Triangles:
    return shape + np.array([x, y, z])


def leaning(shape: Triangles, angle: float) -> Triangles:
    """The shape tipped backwards about the x axis."""
    return rotated(shape, Rotation.from_euler("x", -angle).as_matrix())


def _panel(width: float, height: float, thickness: float, rng: Generator) -> Triangles:
    """A back, side or headboard: a board, a cushion or a frame with bars."""
    style = rng.integers(3)
    if style < 2:
        return cushioned((width, 2 * thickness, height), rng) if style else part(BOX, (width, thickness, height))
    places = np.linspace(-width / 2, width / 2, 2 + int(width / rng.uniform(0.08, 0.25)))[1:-1]
    bars = [part(BOX, (0.025, 0.02, height), x) for x in places]
    return np.concatenate([*frame(width, height, thickness, 0.04), *bars])


def _four_legs(width: float, depth: float, height: float, rng: Generator) -> Triangles:
    """Legs that may be splayed, and may have stretchers."""
    parts = legs(width, depth, height, rng.uniform(0.02, 0.05))
    if rng.random() < 0.4:
        level = rng.uniform(0.2, 0.6) * height
        parts += [part(BOX, (width, 0.02, 0.02), y=side * depth / 2, z=level) for side in (-0.9, 0.9)]
        parts += [part(BOX, (0.02, depth, 0.02), x=side * width / 2, z=level) for side in (-0.9, 0.9)]
    shape = np.concatenate(parts)
    shape[..., :2] *= 1 + 0.5 * rng.random() ** 3 * (1 - shape[..., 2:] / height)
    return shape


def chair(rng: Generator) -> Triangles:
    """A dining chair, a bar chair or a stool."""
    width, depth, seat, back, pad = rng.uniform((0.36, 0.36, 0.38, 0.28, 0.02), (0.55, 0.52, 0.48, 0.6, 0.08))
    stool = rng.random() < 0.25
    if stool:
        width = depth = rng.uniform(0.3, 0.42)
        seat, back = rng.uniform((0.42, 0.1), (0.8, 0.35))
    under = [_four_legs(width, depth, seat, rng)] if rng.random() < 0.8 else pedestal(width, 0.05, seat)
    parts = [*under, part(CYLINDER if rng.random() < 0.2 + 0.5 * stool else BOX, (width, depth, pad), z=seat)]
    if not stool or rng.random() < 0.5:
        gap = rng.uniform(0, 0.6) * back * (rng.random() < 0.6)
        rest = [*sides(width - 0.06, 0.03, back, 0.03), moved(_panel(width, back - gap, 0.025, rng), z=gap)]
        parts.append(moved(leaning(np.concatenate(rest), rng.uniform(0, 0.3)), y=depth / 2, z=seat))
    for x in (-width / 2, width / 2) if not stool and rng.random() < 0.3 else ():
        parts += [part(BOX, (0.03, 0.03, 0.22), x, -depth / 3, seat), part(BOX, (0.05, depth, 0.03), x, z=seat + 0.22)]
    return np.concatenate(parts) * (rng.uniform(0.65, 0.9) if rng.random() < 0.1 else 1)  # a child's


def tub_chair(rng: Generator) -> Triangles:
    """A shell that wraps round the seat, on legs, on a pedestal or down to the floor."""
    radius, seat, back, arm, flare = rng.uniform((0.22, 0.35, 0.25, 0, 0), (0.45, 0.47, 0.6, 0.25, 0.25))
    angle = np.linspace(-1, 1, 13)[:, None] * rng.uniform(1.2, 2.3)
    rise = (arm + (back - arm) * np.cos(angle / angle.max() * 1.57) ** rng.uniform(0.5, 2)) * (0, 1, 1, 0)
    reach = radius + flare * rise + radius * rng.uniform(0.05, 0.35) * np.array([-1, -1, 0, 0])
    shell = sheet(np.stack([reach * np.sin(angle), reach * np.cos(angle), seat - 0.05 + rise], axis=-1))
    under = (
        [part(CYLINDER, (2 * radius, 2 * radius, seat - 0.05))],
        [_four_legs(1.4 * radius, 1.4 * radius, seat, rng)],
        pedestal(1.8 * radius, 0.06, seat),
    )[rng.integers(3)]
    return np.concatenate([shell, moved(cushioned((2 * radius, 2 * radius, 0.12), rng), z=seat - 0.1), *under])


def _upholstered(width: float, rng: Generator, corner: float = 0) -> Triangles:
    """A seat of this width between its arms. `corner` is the length by which one end reaches forward."""
    depth, seat, back, arm, rise = rng.uniform((0.6, 0.36, 0.28, 0.06, 0.1), (1, 0.48, 0.58, 0.26, 0.35))
    feet, places = rng.uniform(0.02, 0.25 if rng.random() < 0.4 else 0.08), max(1, round(width / 0.7))
    parts = [*legs(width, depth, feet, 0.05), part(BOX, (width, depth, seat - feet - 0.1), z=feet)]
    rest = leaning(cushioned((1.1 * width / places, rng.uniform(0.12, 0.3), back + 0.1), rng), rng.uniform(0, 0.35))
    cushion = cushioned((width / places, depth, 0.16), rng)
    for x in ((np.arange(places) + 0.5) / places - 0.5) * width:
        parts += [moved(cushion, x, z=seat - 0.15), moved(rest, x, depth / 2 - 0.15, seat - 0.1)]
    parts.append(part(BOX, (width, 0.1, seat - feet + rng.uniform(0.3, 0.9) * back), y=depth / 2, z=feet))
    size = (arm, depth, seat + rise - feet)
    side = cushioned(size, rng) if rng.random() < 0.6 else part(BOX, size)
    parts += [moved(side, x * (width + 0.8 * arm), z=feet) for x in (-0.5, 0.5)] * (rng.random() < 0.88)
    if corner:
        x, y = (width - 0.75) / 2, -(depth + corner) / 2
        parts.append(part(BOX, (0.75, corner, seat - feet), x, y, feet))
        parts += [part(BOX, (0.2, corner, seat + back - feet), x + 0.45, y, feet)] * (rng.random() < 0.5)
    return np.concatenate(parts)


def armchair(rng: Generator) -> Triangles:
    return _upholstered(rng.uniform(0.45, 0.7), rng)


def sofa(rng: Generator) -> Triangles:
    width = rng.uniform(1.15, 2.9)
    return _upholstered(width, rng, rng.uniform(0.5, 1.3) * (width > 1.8 and rng.random() < 0.4))


def bed(rng: Generator) -> Triangles:
    """A bed, bunk bed or cot."""
    width, length, base, mattress, head = rng.uniform((0.85, 1.95, 0.05, 0.15, 0.1), (2, 2.2, 0.3, 0.35, 0.7))
    style = rng.choice(["bed", "bunk", "cot"], p=[0.76, 0.12, 0.12])
    if style != "bed":
        width, length = (rng.uniform(0.85, 1.1), length) if style == "bunk" else rng.uniform((0.55, 1), (0.8, 1.45))
    if style == "bed" and rng.random() < 0.08:  # a mattress on the floor
        return cushioned((width, length, mattress), rng)
    base += rng.uniform(0, 0.25) * (rng.random() < 0.3)
    top, head = base + mattress, rng.uniform(0.35, 0.55) if style == "cot" else head
    foot = head if style == "cot" else rng.uniform(0, head) * (rng.random() < 0.5)
    parts = [
        part(BOX, (width, length, 0.6 * mattress), z=base),
        moved(cushioned((width, length, mattress), rng), z=base),
    ]
    for y, height in ((length / 2, head), (-length / 2, foot)):
        parts.append(moved(_panel(width, mattress + height, 0.04, rng), y=y, z=base))
    pillows = rng.integers(1 + round(width / 0.8))
    for x in ((np.arange(pillows) + 0.5) / max(pillows, 1) - 0.5) * width:
        parts.append(moved(cushioned((min(0.65, 0.8 * width), 0.42, 0.16), rng), x, length / 2 - 0.3, top - 0.04))
    if style != "bed" or rng.random() < 0.1:
        rail = turned(_panel(length, mattress + min(head, 0.55 if style == "cot" else 0.25), 0.03, rng), np.pi / 2)
        parts += [moved(rail, x, z=base) for x in (-width / 2, width / 2)]
    storey = rng.uniform(0.85, 1.15) * (style == "bunk")
    parts += [moved(each, z=storey) for each in parts if storey]
    return np.concatenate([*parts, *legs(width, length, top + storey, 0.06)])


def table(rng: Generator) -> Triangles:
    """A dining, side or coffee table, or a desk that may carry a shelf."""
    width, shape, top = rng.uniform((0.5, 0.4, 0.02), (2.4, 1, 0.06))
    height = rng.uniform(0.68, 0.78) if rng.random() < 0.65 else rng.uniform(0.35, 1.05)
    depth, style = np.clip(shape * width, 0.45, rng.uniform(0.6, 1.2)), rng.integers(4)
    parts = [part(CYLINDER if rng.random() < 0.3 else BOX, (width, depth, top), z=height)]
    if rng.random() < 0.08:  # under a cloth
        drop = rng.uniform(0.15, 0.7) * height
        parts = [part(CYLINDER if len(parts[0]) > len(BOX) else BOX, (width, depth, drop), z=height + top - drop)]
    inset = rng.uniform(0.65, 0.98)
    if style < 2:
        parts += [_four_legs(inset * width, inset * depth, height, rng)]
        parts += [part(BOX, (inset * width, inset * depth, 0.09), z=height - 0.09)] * style
    elif style == 2:
        places = (0,) if width < 1.2 else (-inset * width / 2, inset * width / 2)
        parts += [moved(each, x) for x in places for each in pedestal(0.6 * depth, rng.uniform(0.05, 0.2), height)]
    else:
        parts = [part(BOX, (width, depth, top), z=height), *sides(width - 0.05, depth, height, 0.025)]
        for x in (width / 2 - 0.2, 0.2 - width / 2)[: rng.integers(3) * (width > 1.1)]:
            parts.append(part(BOX, (0.4, depth, height - 0.08), x, z=0.08))
        if width > 1 and rng.random() < 0.3:
            rise = rng.uniform(0.2, 0.7)
            hutch = [*sides(width - 0.05, 0.25, rise, 0.025), part(BOX, (width, 0.25, 0.025), z=rise)]
            parts += [moved(each, y=depth / 2 - 0.125, z=height) for each in hutch]
    return np.concatenate(parts)


def sideboard(rng: Generator) -> Triangles:
    """A nightstand, television stand or sideboard, on legs or a plinth, with some open niches or a second storey."""
    width, depth, height, feet = rng.uniform((0.4, 0.33, 0.3, 0.02), (2.1, 0.6, 0.85, 0.22))
    width = width if rng.random() < 0.65 else rng.uniform(0.38, 0.6)
    parts = [part(BOX, (width + 0.03, depth + 0.02, 0.03), z=level) for level in (feet, feet + height)]
    parts += [*legs(width, depth, feet, 0.05), *sides(width - 0.04, depth, height + feet * rng.integers(2), 0.02)]
    parts.append(part(BOX, (width, 0.01, height), y=depth / 2, z=feet))
    columns, rows = max(1, round(width / 0.5)), rng.integers(1, 4)
    wide, high, closed = width / columns, height / rows, rng.uniform(0.5, 1.1)
    for column, row in np.ndindex(columns, rows):
        size = (wide - 0.01, depth, high - 0.01 if rng.random() < closed else 0.02)
        parts.append(part(BOX, size, (column + 0.5) * wide - width / 2, z=feet + row * high))
    if width > 0.8 and rng.random() < 0.25:
        share, deep, tall = rng.uniform((0.3, 0.6, 0.4), (1, 1, 1.2))
        x, y = (1 - share) * width / 2, (1 - deep) * depth / 2
        parts.append(part(BOX, (share * width, deep * depth, tall), x, y, feet + height))
    return np.concatenate(parts)


def shelf(rng: Generator) -> Triangles:
    """Open shelves on posts or between sides, which may be divided and may hold books."""
    width, depth, height, spacing = rng.uniform((0.35, 0.22, 0.7, 0.26), (2, 0.5, 2.25, 0.48))
    width = width if rng.random() < 0.5 else min(width, rng.uniform(0.4, 1))
    levels = np.linspace(rng.uniform(0, 0.12), height - 0.025, round(height / spacing) + 1)
    parts = [part(BOX, (width, depth, 0.025), z=level) for level in levels]
    if rng.random() < 0.25:
        parts += legs(width, depth, height, 0.035)
    else:
        uprights = np.linspace(-width / 2, width / 2, 2 + int(width / rng.uniform(0.4, 1.1)))
        parts += [part(BOX, (0.025, depth, height), x) for x in uprights]
        parts += [part(BOX, (width, 0.01, height), y=depth / 2)] * (rng.random() < 0.7)
    filled = rng.random() * (rng.random() < 0.6)
    for level in levels[:-1]:
        for x in np.arange(0.08 - width / 2, width / 2 - 0.06, 0.12):
            size = rng.uniform((0.1, 0.5 * depth, 0.5 * spacing), (0.12, 0.9 * depth, 0.8 * spacing))
            parts += [part(BOX, tuple(size), x, (depth - size[1]) / 2, level)] * (rng.random() < filled)
    return np.concatenate(parts)
