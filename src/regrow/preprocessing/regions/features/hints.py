"""Where a person has clicked. All are 0 without clicks, and far from them."""

import numpy as np

from regrow.cloud import NONE
from regrow.geometry.vectors import squared_distance
from regrow.parallel import kernel
from regrow.preprocessing.regions.features.grouping import Features, Grouping
from regrow.preprocessing.regions.statistics import POINTS, POSITION

REGION_FEATURES, PAIR_FEATURES = 4, 6
REACH = 2.0  # metres at which a click ceases to count


def describe(grouping: Grouping) -> Features:
    scene, of_patch, _, shapes, _, pairs = grouping
    if not len(clicked := scene.clicked):
        counts = (len(shapes.centres), REGION_FEATURES), (pairs.shape[1], PAIR_FEATURES)
        return np.zeros(counts[0], np.float32), np.zeros(counts[1], np.float32)
    sums = scene.regions.sums[clicked]
    return _describe(shapes.centres, pairs, sums[:, POSITION : POSITION + 3] / sums[:, POINTS, None], of_patch[clicked])


@kernel
def _closeness(centres: np.ndarray, region: int, clicks: np.ndarray, click: int) -> float:
    return max(0.0, 1 - np.sqrt(np.sqrt(squared_distance(centres, region, clicks, click)) / REACH))


@kernel
def _describe(centres: np.ndarray, pairs: np.ndarray, clicks: np.ndarray, owners: np.ndarray) -> Features:
    """A region has its number of clicks, and its closeness to its own and to the two nearest other regions' clicks."""
    regions, nearest = np.zeros((len(centres), REGION_FEATURES), np.float32), np.full(len(centres), NONE)
    for region in range(len(centres)):
        row = regions[region]
        for click, owner in enumerate(owners):
            close = _closeness(centres, region, clicks, click)
            if owner == region:
                row[0], row[1] = (row[0] + 1) / 2, max(row[1], close)
            elif close > row[2]:
                row[3] = row[3] if owner == nearest[region] else row[2]
                row[2], nearest[region] = close, owner
            elif owner != nearest[region]:
                row[3] = max(row[3], close)

    out = np.zeros((pairs.shape[1], PAIR_FEATURES), np.float32)
    for pair in range(len(out)):
        a, b = pairs[0, pair], pairs[1, pair]
        out[pair, 0], out[pair, 1] = regions[a, 0] > 0, regions[b, 0] > 0
        if out[pair, 0] or out[pair, 1]:
            for click, owner in enumerate(owners):
                if owner in (a, b):
                    out[pair, 2] = max(out[pair, 2], _closeness(centres, a + b - owner, clicks, click))
            out[pair, 3] = nearest[a] == b or nearest[b] == a
        else:
            out[pair, 4 + (nearest[a] == nearest[b])] = min(regions[a, 2], regions[b, 2])
    return regions, out
