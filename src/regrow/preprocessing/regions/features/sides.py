"""What follows from knowing the outside of a surface: concavity, what is in front of what, and free space."""

import numpy as np

from regrow.geometry.vectors import dot, squared_distance
from regrow.parallel import kernel
from regrow.preprocessing.regions import attributes as column
from regrow.preprocessing.regions.features.grouping import Features, Grouping
from regrow.preprocessing.regions.features.shape import soft
from regrow.preprocessing.regions.shapes import Shapes
from regrow.preprocessing.regions.statistics import AREA, PAIRS, POINTS, Regions

REGION_FEATURES, PAIR_FEATURES = 22, 19


def describe(grouping: Grouping) -> Features:
    return _describe_regions(grouping.regions, grouping.shapes, grouping.floors), _describe_pairs(
        grouping.regions, grouping.shapes, grouping.pairs
    )


@kernel
def _bulge(regions: Regions, shapes: Shapes, a: int, b: int) -> float:
    """The mean height of the tangent planes of two regions, or of one, over their centre: above 0 if convex."""
    first, second = regions.sums[a, POINTS], regions.sums[b, POINTS]
    total = regions.attributes[a, column.OUTWARD] + regions.attributes[b, column.OUTWARD]
    for axis in range(3):
        centre = (first * shapes.centres[a, axis] + second * shapes.centres[b, axis]) / (first + second)
        total -= centre * (regions.attributes[a, column.NORMAL + axis] + regions.attributes[b, column.NORMAL + axis])
    return total / (first + second)


@kernel
def _describe_regions(regions: Regions, shapes: Shapes, floors: np.ndarray) -> np.ndarray:
    out = np.empty((len(floors), REGION_FEATURES), np.float32)
    for region in range(len(out)):
        row, points, size = (
            regions.attributes[region],
            regions.sums[region, POINTS],
            np.sqrt(regions.sums[region, AREA]),
        )
        bulge, low, high = _bulge(regions, shapes, region, region), regions.low[region, 2], regions.high[region, 2]
        upward, grounded = row[column.UPWARD], not np.isnan(floors[region])
        top = (row[column.UPWARD_HEIGHT] + shapes.centres[region, 2]) / (upward + 1)
        values = (
            row[column.NORMAL + 2] / points,
            np.sqrt(row[column.NORMAL] ** 2 + row[column.NORMAL + 1] ** 2) / points,
            row[column.CERTAINTY] / points,
            soft(bulge / shapes.spacing[region] * 3),
            soft(bulge / size * 20),
            np.sqrt(upward / points),
            np.sqrt(row[column.DOWNWARD] / points),
            row[column.SIDEWAYS] / points,
            (top - low) / (high - low + shapes.spacing[region]),
            1.0 * grounded,
            grounded * min(max(shapes.centres[region, 2] - (floors[region] if grounded else 0.0), -0.5), 3.0),
            grounded * np.sqrt(upward / points) * min(max(top - (floors[region] if grounded else 0.0), -0.5), 3.0),
            soft(row[column.RIM] / np.sqrt(points)),
            np.log(points / row[column.PATCHES]),
        )
        for index, value in enumerate(values):
            out[region, index] = value
        for index in range(column.LIGHT - column.FRONT):
            out[region, len(values) + index] = row[column.FRONT + index] / points
    return out


@kernel
def _describe_pairs(regions: Regions, shapes: Shapes, pairs: np.ndarray) -> np.ndarray:
    out, centres = np.zeros((pairs.shape[1], PAIR_FEATURES), np.float32), shapes.centres
    points, sums = regions.sums[:, POINTS], regions.attributes
    for pair in range(len(out)):
        a, b = pairs[0, pair], pairs[1, pair]
        spacing, apart = min(shapes.spacing[a], shapes.spacing[b]), np.sqrt(squared_distance(centres, a, centres, b))
        # A row of attributes starts with the sum of the normals.
        a_over_b = (dot(centres, a, sums, b) - dot(centres, b, sums, b)) / points[b]
        b_over_a = (dot(centres, b, sums, a) - dot(centres, a, sums, a)) / points[a]
        union, share = _bulge(regions, shapes, a, b), points[a] / (points[a] + points[b])
        gain = union - share * _bulge(regions, shapes, a, a) - (1 - share) * _bulge(regions, shapes, b, b)
        values = (
            dot(sums, a, sums, b) / (points[a] * points[b]),
            soft(3 * a_over_b / spacing),
            soft(3 * b_over_a / spacing),
            a_over_b / (apart + spacing),
            b_over_a / (apart + spacing),
            soft(3 * union / spacing),
            soft(10 * gain / spacing),
            soft(5 * (sums[a, column.BACK] / points[a] - sums[b, column.BACK] / points[b])),
            soft(5 * (sums[a, column.FRONT] / points[a] - sums[b, column.FRONT] / points[b])),
        )
        for index, value in enumerate(values):
            out[pair, index] = value
        if pair < len(regions.borders):
            row, count, side = regions.borders[pair], regions.contacts[pair, PAIRS], int(a > b)
            touch = (
                soft(5 * row[column.CONCAVITY] / (row[column.CLOSE] + 1)),
                min(1.0, 5 * row[column.CLOSE] / count),
                soft(3 * row[column.FOLD] / count),
                row[column.CONCAVE] / count,
                row[column.CONVEX] / count,
                np.sqrt(max(0.0, 1 - row[column.COSINE] / count)),
                row[column.RISE + side] / count,
                row[column.RISE + 1 - side] / count,
                row[column.FACING + side] / count,
                row[column.FACING + 1 - side] / count,
            )
            for index, value in enumerate(touch):
                out[pair, len(values) + index] = value
    return out
