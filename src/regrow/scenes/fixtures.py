"""Parametrised lamps, plants, screens and sanitary ware in many styles. As in `furniture`, backs are to +y."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from regrow.scenes.designs import leaning, moved
from regrow.scenes.fittings import frame
from regrow.scenes.goods import cushioned, lathe, sheet
from regrow.scenes.shapes import BALL, BOX, CYLINDER, VASE, Triangles, part, turned


def _rod(length: float, lean: float, thickness: float = 0.02) -> tuple[Triangles, np.ndarray]:
    """A rod from the origin that leans forwards by an angle, and its (3,) far end."""
    end = length * np.array([0, -np.sin(lean), np.cos(lean)])
    return leaning(part(BOX, (thickness, thickness, length)), -lean), end


def _shade(width: float, height: float, rng: Generator) -> Triangles:
    """A drum, cone, dome or globe."""
    if rng.random() < 0.15:
        return part(BALL, (width, width, width))
    rise = np.linspace(0, 1, 5)
    return lathe(np.column_stack([width / 2 * (1 - rng.uniform(0, 0.9) * rise ** rng.uniform(1, 3)), height * rise]))


def _lamp(stem: float, body: float, width: float, rng: Generator) -> Triangles:
    height = width * rng.uniform(0.5, 1.1)
    radii = np.append(width * rng.uniform(0.25, 0.45), 0.012 + body * rng.random(6) ** 2)
    stand = lathe([(0, 0), *zip(radii, (0.015, *np.linspace(0.04, stem + height / 2, 6)), strict=True)])
    shape = np.concatenate([stand, moved(_shade(width, height, rng), z=stem)])
    shape[..., 1] -= rng.uniform(0.1, 0.35) * (rng.random() < 0.25) * np.minimum(shape[..., 2], stem) ** 2 / stem
    return shape


def floor_lamp(rng: Generator) -> Triangles:
    return _lamp(rng.uniform(0.8, 1.6), 0.08 * rng.random() ** 3, rng.uniform(0.22, 0.55), rng)


def table_lamp(rng: Generator) -> Triangles:
    return _lamp(rng.uniform(0.14, 0.55), rng.uniform(0, 0.08), rng.uniform(0.15, 0.42), rng)


def desk_lamp(rng: Generator) -> Triangles:
    """A head on a jointed arm."""
    lower, elbow = _rod(rng.uniform(0.2, 0.4), rng.uniform(-0.5, 0.2))
    upper, reach = _rod(rng.uniform(0.1, 0.35), rng.uniform(0.6, 1.6))
    width = rng.uniform(0.1, 0.2)
    head = leaning(moved(_shade(width, width * rng.uniform(0.4, 1), rng), z=-0.6 * width), rng.uniform(0, 0.9))
    foot = part(CYLINDER, (0.17, 0.17, rng.uniform(0.02, 0.06)))
    return np.concatenate([foot, lower, upper + elbow, head + elbow + reach])


def sconce(rng: Generator) -> Triangles:
    width, drop = rng.uniform((0.14, 0.05), (0.28, 0.3))
    arm, end = _rod(drop + width / 2, np.arcsin(width / 2 / (drop + width / 2)), 0.03)
    return np.concatenate([part(BOX, (0.1, 0.03, 0.14)), arm, _shade(width, width * rng.uniform(0.6, 1), rng) + end])


def light_bar(rng: Generator) -> Triangles:
    """A tube, or a row of spots or shades under a bar."""
    length, width, cord = rng.uniform((0.5, 0.07, 0), (1.4, 0.2, 0.6))
    if rng.random() < 0.4:
        return cushioned((length, width, rng.uniform(0.06, 0.12)), rng)
    cord *= rng.random() < 0.5
    head = np.concatenate([moved(_shade(width, width, rng), z=-width - cord), part(BOX, (0.015, 0.015, cord), z=-cord)])
    places = np.linspace(-0.45, 0.45, rng.integers(2, 6)) * length
    return np.concatenate([part(BOX, (length, 0.05, 0.03)), *(moved(head, x) for x in places)])


def pendant(rng: Generator) -> Triangles:
    """One shade on a cord, or a ring of small ones."""
    width, cord = rng.uniform((0.2, 0.2), (0.7, 0.9))
    parts = [part(BOX, (0.015, 0.015, cord), z=0.05), part(CYLINDER, (0.11, 0.11, 0.03), z=cord + 0.05)]
    if rng.random() < 0.6:
        return np.concatenate([*parts, _shade(width, width * rng.uniform(0.3, 0.8), rng)])
    parts.append(part(VASE, (0.1, 0.1, cord / 2)))
    for tier in range(rng.integers(1, 3)):
        rod, end = _rod(0.8 * width / (1 + tier / 2), rng.uniform(1, 1.8))
        arm = moved(np.concatenate([rod, _shade(rng.uniform(0.05, 0.15), 0.15, rng) + end]), z=0.25 * tier)
        parts += [turned(arm, angle) for angle in np.linspace(0, 2 * np.pi, rng.integers(4, 10))[1:]]
    return np.concatenate(parts)


def plant(rng: Generator) -> Triangles:
    """A pot or vase with arching fronds, with stalks that bear flowers or leaves, or with a crown of leaves."""
    height = 0.28 * 7 ** rng.random() ** 1.4
    pot, spread = height**0.6 * rng.uniform(0.2, 0.4), height**0.8 * rng.uniform(0.2, 0.55)
    rim, trunk = pot * rng.uniform(0.5, 1.5), height * rng.uniform(0, 0.4) * (rng.random() < 0.5)
    crown = max(height - rim - trunk, 0.15)
    parts = [part(VASE, (pot, pot, rim)) if rng.random() < 0.3 else lathe([(pot / 3, 0), (pot / 2, rim), (0, rim)])]
    parts.append(part(CYLINDER, (0.03, 0.03, trunk + crown / 3), z=rim))
    style = rng.integers(3)
    if style == 0:
        for length, lean, angle, size in rng.uniform((0.5, 0, 0, 0.04), (1, 0.6, 7, 0.11), (rng.integers(3, 14), 4)):
            stalk, end = _rod(length * crown, lean, 0.01)
            leaves = rng.uniform(0.2, 1, (5, 1, 1)) * end + rng.normal(0, size / 2, (5, 3, 3))
            bloom = cushioned(tuple(size * height**0.3 * rng.uniform(0.5, 1.5, 3)), rng) + end
            parts.append(moved(turned(np.concatenate([stalk, leaves, bloom]), angle), z=rim + trunk))
    elif style == 1:
        along, breadth = np.linspace(0, 1, 7)[:, None], rng.uniform(0.015, 0.07)
        for reach, droop, angle in rng.uniform((0.15, 0, 0), (1.2, 0.9, 7), (rng.integers(10, 45), 3)):
            across, up = breadth * np.sin(np.pi * along**1.5) * (-1, 1), crown * (along - droop * reach * along**2)
            frond = sheet(np.stack(np.broadcast_arrays(spread * reach * along**1.5, across, up), axis=-1))
            parts.append(moved(turned(frond, angle), z=rim + trunk))
    else:
        count, leaf = rng.integers(60, 500), rng.uniform(0.015, 0.045) * height**0.4
        places = Rotation.random(count, rng).apply((0, 0, 1)) * rng.random((count, 1)) ** 0.4
        places[:, :2] *= 1 + rng.uniform(-0.8, 0.5) * places[:, 2:]
        places = places * (spread, spread, crown / 2) + (0, 0, rim + trunk + crown / 2)
        parts.append(places[:, None] + rng.normal(0, leaf, (count, 3, 3)))
    return np.concatenate(parts)


def screen(rng: Generator) -> Triangles:
    """A monitor or television on its foot, or a laptop."""
    if rng.random() < 0.2:
        width = rng.uniform(0.28, 0.4)
        lid = leaning(part(BOX, (width, 0.01, 0.68 * width)), rng.uniform(0.1, 0.5))
        return np.concatenate([part(BOX, (width, 0.7 * width, 0.02)), moved(lid, y=0.35 * width)])
    width, shape, stem = 0.36 * 3.6 ** rng.random() ** 1.5, rng.uniform(0.55, 0.82), rng.uniform(0.03, 0.18)
    height = width * (shape if width < 0.6 else 0.6)
    bulge = rng.uniform(0.25, 0.4) if width < 0.7 and rng.random() < 0.2 else rng.uniform(0.02, 0.08)
    face = [part(BOX, (width, 0.025, height)), moved(cushioned((0.9 * width, bulge, 0.9 * height), rng), y=bulge / 2)]
    foot = part(BOX if rng.random() < 0.5 else CYLINDER, (width * rng.uniform(0.35, 0.6), 0.2, 0.02), y=bulge / 3)
    tilted = moved(leaning(np.concatenate(face), rng.uniform(0, 0.15)), z=stem)
    return np.concatenate([tilted, foot, part(BOX, (0.07, 0.04, stem + height / 3), y=0.04)])


def _squared(shape: Triangles, rng: Generator) -> Triangles:
    """A lathed shape whose circles become something between round and square."""
    radius = np.hypot(shape[..., :1], shape[..., 1:2]).clip(1e-9)
    around = np.sign(shape[..., :2]) * np.abs(shape[..., :2] / radius) ** rng.uniform(0.2, 1)
    return np.concatenate([radius * around, shape[..., 2:]], axis=-1)


def _basin(width: float, depth: float, height: float, foot: float, rng: Generator) -> Triangles:
    """A hollow with a rim. `foot` is its underside's share of the width."""
    shape = lathe([(0, 0), (foot, 0), (0.9, 0.55), (1, 0.85), (1, 1), (0.8, 1), (0.65, 0.6), (0, 0.45)])
    return _squared(shape, rng) * (width / 2, depth / 2, height)


def toilet(rng: Generator) -> Triangles:
    width, length, seat, tank, thick = rng.uniform((0.35, 0.45, 0.38, 0.28, 0.15), (0.42, 0.58, 0.45, 0.45, 0.24))
    parts = [_basin(width, length, seat, rng.uniform(0.5, 0.9), rng), part(BOX, (0.25, 0.3, seat), y=length / 2)]
    size = (width * rng.uniform(0.95, 1.25), thick, tank)
    cistern = cushioned(size, rng) if rng.random() < 0.5 else part(BOX, size)
    lid = part(CYLINDER, (width, length, 0.03))
    lid = lid if rng.random() < 0.65 else moved(leaning(moved(lid, y=-length / 2), 1.5), y=length / 2 - 0.04)
    return np.concatenate([*parts, moved(cistern, y=(length + thick) / 2, z=seat - 0.02), moved(lid, z=seat)])


def sink(rng: Generator) -> Triangles:
    """A washbasin with its tap, on a pedestal or hung on the wall with its trap, and perhaps set in a slab."""
    width, depth, bowl, rim = rng.uniform((0.42, 0.34, 0.12, 0.78), (0.8, 0.55, 0.24, 0.9))
    parts = [
        _basin(width, depth, bowl, rng.uniform(0.3, 0.95), rng),
        part(BOX, (0.04, 0.04, 0.13), y=0.4 * depth, z=bowl),
        part(BOX, (0.03, 0.13, 0.03), y=0.4 * depth - 0.06, z=bowl + 0.1),
    ]
    if rng.random() < 0.4:
        stem = rng.uniform(0.14, 0.26)
        parts.append(part(CYLINDER, (stem, stem, rim - bowl), y=0.08, z=bowl - rim))
    else:
        trap = rng.uniform(0.02, 0.25)
        parts += [part(CYLINDER, (0.06, 0.06, trap), z=-trap), part(BOX, (0.04, depth / 2, 0.04), 0, depth / 4, -trap)]
    if rng.random() < 0.35:
        slab = frame(width + 0.2, depth + 0.1, rng.uniform(0.02, 0.1), 0.13)
        parts += [moved(leaning(bar, np.pi / 2), y=-depth / 2 - 0.05, z=bowl - 0.03) for bar in slab]
    return np.concatenate(parts)


def bathtub(rng: Generator) -> Triangles:
    width, depth, height = rng.uniform((1.4, 0.68, 0.48), (1.9, 0.95, 0.66))
    tub = lathe([(rng.uniform(0.6, 1), 0), (1, 1), (0.88, 1), (0.7, 0.25), (0, 0.2)])
    return _squared(tub, rng) * (width / 2, depth / 2, height)
