"""An object's colours and their grain, on their own and against its surroundings."""

import numpy as np

from regrow.classification.descriptors.furniture import bins_around
from regrow.classification.room import Place, every
from regrow.geometry.neighbours import build_tree, nearest_neighbours

COLOUR_SIZE = 58
POINTS, NEIGHBOURS = 600, 6
OPPONENT = np.array([[0.3, 0.59, 0.11], [1, -1, 0], [0.5, 0.5, -1]]).T / 255  # light, red to green, yellow to blue
HUES = np.radians(np.arange(0, 360, 45))


def _opponent(rgb: np.ndarray) -> np.ndarray:
    """(N, 3): the light, and two chromas that a shadow changes little."""
    colours = rgb @ OPPONENT
    colours[:, 1:] /= colours[:, :1] + 0.15
    return colours


def _grain(xyz: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Steps between neighbouring points. Those of blinds run up and down, and those of curtains and books across."""
    tree = build_tree(xyz - xyz[0])
    neighbours, distances = nearest_neighbours(tree, min(NEIGHBOURS, len(xyz) - 1))
    colours, heights = colours[tree.order], tree.xyz[:, 2]
    steps = np.abs(colours[neighbours] - colours[:, None]).reshape(-1, 3)
    upward = np.square((heights[neighbours] - heights[:, None]) / (distances + 1e-6)).ravel()
    up, across = (np.log(steps[:, 0] @ way / (way.sum() + 1) + 0.004) for way in (upward, (1 - upward).clip(0)))
    typical = np.sort(steps[:, 0])[[len(steps) // 2, len(steps) * 9 // 10]]
    return np.append(np.log(np.append(steps.mean(axis=0), typical) + 0.004) + 3, up - across)


def describe_colour(place: Place) -> np.ndarray:
    """(COLOUR_SIZE,), all 0 for a scan without colour."""
    xyz, rgb = place.room.segments[place.segment]
    if rgb is None or len(xyz) < 2:
        return np.zeros(COLOUR_SIZE)
    xyz, colours = xyz[rows := every(len(xyz), POINTS)], _opponent(rgb[rows])
    light, red, yellow = colours.T
    mean, chroma = colours.mean(axis=0), np.hypot(red, yellow)
    hues = chroma @ np.cos(np.arctan2(yellow, red)[:, None] - HUES).clip(0) ** 6 / len(xyz)
    scan = _opponent(np.asarray(place.room.overview.rgb))
    near, _, distances, _ = place.around
    border = _opponent(np.asarray(near.rgb)[distances < 0.15])
    contrast = mean - border.mean(axis=0) if len(border) else np.zeros(3)
    offsets = (xyz - xyz.mean(axis=0)) / (xyz.std(axis=0) + 0.02)
    rim = np.square(offsets).sum(axis=1)
    ranks = (len(xyz) * np.array([0.05, 0.25, 0.5, 0.75, 0.95])).astype(int)
    parts = [
        [1, (scan[:, 0] < mean[0]).mean()],
        mean,
        np.log(colours.std(axis=0) + 0.01) + 2,
        np.sort(light)[ranks],
        np.sqrt(np.sort(chroma)[ranks]),
        np.sqrt(bins_around(light, (0.04, 0.15, 0.3, 0.5, 0.7, 0.87, 0.99)).mean(axis=1)),
        np.sqrt(hues),
        mean - scan.mean(axis=0),
        contrast,
        np.sqrt(np.abs(contrast)),
        np.log(border.std(axis=0) + 0.01) + 2 if len(border) else np.zeros(3),
        offsets[:, 2] @ (colours - mean) / len(xyz),
        (rim - rim.mean()) @ (colours - mean) / len(xyz),
        [np.log(mean[0] + 0.03) - np.log(scan[:, 0].mean() + 0.03)],
        _grain(xyz, colours),
    ]
    return np.concatenate(parts)
