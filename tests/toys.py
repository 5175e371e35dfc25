"""Small objects of a few kinds that any classifier should tell apart."""

from pathlib import Path

import numpy as np

from regrow.classification.examples import Example

FIXTURE = Path(__file__).parent / "fixtures" / "classifier_v1.safetensors"
KINDS = ("ball", "box", "cone")
STRANGERS = ("rod", "ring", "sheet")


def toy(kind, seed, points=200):
    """(points, 3) on an upright surface, of slightly varying proportions and with any heading."""
    rng = np.random.default_rng([seed, *kind.encode()])
    around, (u, v) = rng.uniform(0, 2 * np.pi, points), rng.uniform(-1, 1, (2, points))
    circle = np.column_stack([np.cos(around), np.sin(around)])
    if kind == "box":
        xyz = rng.uniform(-1, 1, (points, 3))
        xyz[np.arange(points), rng.integers(3, size=points)] = np.sign(u)
        xyz *= (1.5, 1, 0.6)
    elif kind == "sheet":
        xyz = np.column_stack([0.01 * circle[:, 0], 4 * u, 4 * v])
    else:
        radius, height = {
            "ball": (np.sqrt(1 - u * u), u),
            "cone": (np.sqrt(abs(u)), -3 * np.sqrt(abs(u))),
            "rod": (np.full(points, 0.05), 6 * u),
            "ring": (0.3 + 0.01 * u, 0.01 * v),
        }[kind]
        xyz = np.column_stack([circle * radius[:, None], height])
    cos, sin = circle[0]
    return xyz * rng.uniform(0.85, 1.15, 3) @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]] + rng.normal(size=3)


def toy_examples(count, kinds=KINDS, first=0):
    return [Example(toy(kind, seed), kind) for kind in kinds for seed in range(first, first + count)]


def save_toy(path, kind, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, xyz=toy(kind, seed))
    return path


def write_toys(folder, count, kinds=KINDS, first=0):
    for kind in kinds:
        for number in range(count):
            save_toy(folder / kind / f"{number}.npz", kind, first + number)
    return folder
