"""Things of no familiar shape, such as an easel, a drying rack or an exercise machine might be."""

import numpy as np
from numpy.random import Generator

from regrow.scenes.assets.procedural.parts import joined, rod
from regrow.scenes.assets.shapes import BALL, BOX, CYLINDER, ON_END, Triangles, cushioned, leaning, part, rotated


def _attachment(rng: Generator) -> Triangles:
    """A pad, a casing, a wheel or a knob, around the origin."""
    size, style = rng.uniform(0.15, 0.55, 3), rng.integers(4)
    if style == 0:
        shape = cushioned((size[0], 1.5 * size[1], size[2] / 4), rng)
    elif style == 1:
        shape = part(BOX, (size[0], size[1], size[2] * rng.random()))
    elif style == 2:
        shape = rotated(part(CYLINDER, (size[0], size[0], size[2] / 3)), ON_END)
    else:
        shape = part(BALL, (size[0] / 2, size[0] / 2, size[0] / 2))
    return leaning(shape - shape.mean(axis=(0, 1)), rng.uniform(-1.5, 1.5) * (rng.random() < 0.5))


def apparatus(rng: Generator) -> Triangles:
    """Bars that branch from a base, alike on the left and the right, with other parts where they end."""
    width, length, bar = rng.uniform((0.3, 0.4, 0.025), (0.9, 1.7, 0.08))
    parts = [part(BOX, (width, bar, bar), y=side * length / 2) for side in (-1, 1)]
    parts.append(part(BOX, (width, length, 2 * bar) if rng.random() < 0.3 else (bar, length, bar)))
    joints = [np.array([0, y, bar]) for y in rng.uniform(-0.5, 0.5, 2) * length]
    for _ in range(rng.integers(2, 7)):
        start = joints[rng.integers(len(joints))]
        reach = min(rng.uniform(0.25, 1.1), 2 - start[2])
        shape, end = rod(reach, rng.uniform(-1, 1) * (1.5 if start[2] > 0.3 else 0.6), bar)
        if rng.random() < 0.4:
            parts += [shape + start + (side * width / 2, 0, 0) for side in (-1, 1)]
            parts += [part(BOX, (width, bar, bar), *place) for place in (start, start + end)]
        else:
            parts.append(shape + start)
        joints.append(start + end)
        if rng.random() < 0.6:
            parts.append(_attachment(rng) + start + end)
    shape = np.concatenate(parts)
    shape[..., 2] = shape[..., 2].clip(0)
    return joined([shape])
