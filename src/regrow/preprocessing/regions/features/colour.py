"""Lightness, hue and texture, within regions and across their borders. All are 0 for a scan without colour."""

import numpy as np

from regrow.parallel import kernel
from regrow.preprocessing.regions import attributes as column
from regrow.preprocessing.regions.features.grouping import Features, Grouping
from regrow.preprocessing.regions.features.shape import soft
from regrow.preprocessing.regions.statistics import PAIRS, POINTS, Regions

REGION_FEATURES, PAIR_FEATURES = 9, 20


def describe(grouping: Grouping) -> Features:
    return _describe_regions(grouping.regions), _describe_pairs(grouping.regions, grouping.pairs)


@kernel
def _appearance(regions: Regions) -> np.ndarray:
    """(R, 7): mean lightness and chroma, the deviations of those two, and their mean steps between neighbours."""
    out = np.empty((len(regions.sums), 7))
    for region in range(len(out)):
        row, points = regions.attributes[region], regions.sums[region, POINTS]
        light, red, yellow = row[column.LIGHT] / points, row[column.LIGHT + 1] / points, row[column.LIGHT + 2] / points
        out[region, 0], out[region, 1], out[region, 2] = light, red, yellow
        out[region, 3] = np.sqrt(max(0.0, row[column.LIGHT_SQUARES] / points - light**2))
        out[region, 4] = np.sqrt(max(0.0, row[column.CHROMA_SQUARES] / points - red**2 - yellow**2))
        out[region, 5], out[region, 6] = row[column.LIGHT_TEXTURE] / points, row[column.CHROMA_TEXTURE] / points
    return out


@kernel
def _describe_regions(regions: Regions) -> np.ndarray:
    """Colours count from the scene's mean, which takes out the camera's exposure and white balance."""
    looks, out = _appearance(regions), np.empty((len(regions.sums), REGION_FEATURES), np.float32)
    total = regions.sums[:, POINTS].sum()
    for axis in range(3):
        mean = regions.attributes[:, column.LIGHT + axis].sum() / total
        for region in range(len(out)):
            out[region, axis] = looks[region, axis] - mean
    for region in range(len(out)):
        for index in range(3, 7):
            out[region, index] = np.sqrt(looks[region, index])
        out[region, 7] = np.sqrt(np.sqrt(np.float64(out[region, 1]) ** 2 + out[region, 2] ** 2))
        out[region, 8] = looks[region, 0]
    return out


@kernel
def _describe_pairs(regions: Regions, pairs: np.ndarray) -> np.ndarray:
    looks, out = _appearance(regions), np.zeros((pairs.shape[1], PAIR_FEATURES), np.float32)
    if not looks.any():
        return out
    for pair in range(len(out)):
        a, b = pairs[0, pair], pairs[1, pair]
        light = looks[a, 0] - looks[b, 0]
        chroma = np.sqrt((looks[a, 1] - looks[b, 1]) ** 2 + (looks[a, 2] - looks[b, 2]) ** 2)
        lights = hues = 0.0
        for at in range(column.HISTOGRAM, column.ATTRIBUTES):
            ours, theirs = (
                regions.attributes[a, at] / regions.sums[a, POINTS],
                regions.attributes[b, at] / regions.sums[b, POINTS],
            )
            chi_squared = (ours - theirs) ** 2 / (ours + theirs + 0.02)
            lights += chi_squared * (at < column.HISTOGRAM + column.BINS)
            hues += chi_squared * (at >= column.HISTOGRAM + column.BINS)
        values = (
            soft(5 * light),
            np.sqrt(abs(light)),
            np.sqrt(chroma),
            soft(abs(light) / (looks[a, 3] + looks[b, 3] + 0.03)),
            soft(chroma / (looks[a, 4] + looks[b, 4] + 0.02)),
            np.sqrt(lights),
            np.sqrt(np.sqrt(hues)),
            (looks[a, 5] - looks[b, 5]) / (looks[a, 5] + looks[b, 5] + 0.01),
            abs(looks[a, 5] - looks[b, 5]) / (looks[a, 5] + looks[b, 5] + 0.01),
        )
        for index, value in enumerate(values):
            out[pair, index] = value
        if pair < len(regions.borders):
            row, count, side = regions.borders[pair], regions.contacts[pair, PAIRS], int(a > b)
            close, edge = row[column.CLOSE] + 1e-3, row[column.LIGHT_EDGE] / count
            ours, theirs = row[column.SHADE + side] / count, row[column.SHADE + 1 - side] / count
            touch = (
                np.sqrt(row[column.LIGHT_STEP] / close),
                np.sqrt(row[column.CHROMA_STEP] / close),
                soft(row[column.LIGHT_STEP] / close / (min(looks[a, 5], looks[b, 5]) + 0.01)),
                soft(row[column.CHROMA_STEP] / close / (min(looks[a, 6], looks[b, 6]) + 0.01)),
                soft(10 * (row[column.BORDER_LIGHT] - row[column.CLOSE] * (ours + theirs) / 2) / close),  # a dark seam
                np.sqrt(edge),
                np.sqrt(np.sqrt(max(0.0, row[column.LIGHT_EDGE_SQUARES] / count - edge**2))),
                np.sqrt(row[column.CHROMA_EDGE] / count),
                row[column.SEAMLESS] / count,
                soft(5 * (ours - theirs)),
                soft(5 * (ours - looks[a, 0])),
            )
            for index, value in enumerate(touch):
                out[pair, len(values) + index] = value
    return out
