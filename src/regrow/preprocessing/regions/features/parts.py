"""What a region's sums do not show and its patches do: its profile, its seams, and its side towards a neighbour."""

from typing import NamedTuple

import numpy as np

from regrow.geometry.vectors import dot, squared_distance
from regrow.parallel import kernel
from regrow.preprocessing.graph import offsets
from regrow.preprocessing.regions import attributes as column
from regrow.preprocessing.regions.features.grouping import Features, Grouping
from regrow.preprocessing.regions.features.shape import soft
from regrow.preprocessing.regions.shapes import Shapes, box_gap, covariance
from regrow.preprocessing.regions.statistics import AREA, GAP, PAIRS, POINTS, POSITION, Regions

LAYERS, SEAMS = 4, 6
REGION_FEATURES, PAIR_FEATURES = 3 * LAYERS + 2 + SEAMS, 13
MARGIN = 12  # spacings around a region, within which its neighbour's patches are looked at


class Members(NamedTuple):
    """The patches, region by region, and within each by rising x."""

    start: np.ndarray  # (R + 1,)
    centres: np.ndarray
    normals: np.ndarray  # to the outside, and shorter where that is in doubt
    colours: np.ndarray
    areas: np.ndarray


def describe(grouping: Grouping) -> Features:
    scene, of_patch, regions, shapes, _, pairs = grouping
    sums, attributes = scene.regions.sums, scene.regions.attributes
    order = np.lexsort((sums[:, POSITION] / sums[:, POINTS], of_patch))
    totals = (sums, POSITION), (attributes, column.NORMAL), (attributes, column.LIGHT)
    means = (values[order, at : at + 3] / sums[order, POINTS, None] for values, at in totals)
    members = Members._make([offsets(np.bincount(of_patch)), *means, sums[order, AREA]])
    of_regions = _profiles(regions, shapes, members), _seams(scene.regions, of_patch, regions.sums)
    return np.hstack(of_regions), _near_sides(regions, shapes, members, pairs)


@kernel
def _profiles(regions: Regions, shapes: Shapes, members: Members) -> np.ndarray:
    """Layer by layer, the share of the surface, of it that faces up, and its radius. Then its skew and kurtosis."""
    out, layers = np.empty((len(regions.sums), 3 * LAYERS + 2), np.float32), np.empty((LAYERS + 1, 3))
    for region in range(len(out)):
        xx, yy, _, xy, _, _ = covariance(regions.sums, region, region)
        angle, spacing = np.arctan2(2 * xy, xx - yy) / 2, shapes.spacing[region]
        length = np.sqrt((xx + yy) / 2 + np.sqrt((xx - yy) ** 2 / 4 + xy**2) + spacing**2)
        east, north = np.cos(angle) / length, np.sin(angle) / length
        low, height = regions.low[region, 2] - spacing, regions.high[region, 2] - regions.low[region, 2] + 2 * spacing
        layers[:], skew, kurtosis = 0, 0.0, 0.0
        for patch in range(members.start[region], members.start[region + 1]):
            x = members.centres[patch, 0] - shapes.centres[region, 0]
            y = members.centres[patch, 1] - shapes.centres[region, 1]
            share, along = members.areas[patch] / regions.sums[region, AREA], x * east + y * north
            skew, kurtosis = skew + share * along**3, kurtosis + share * along**4
            place = min(max((members.centres[patch, 2] - low) / height * LAYERS - 0.5, 0.0), LAYERS - 1.0)
            for index, value in enumerate((1.0, max(0.0, members.normals[patch, 2]), x * x + y * y)):
                layers[int(place), index] += share * value * (1 - place % 1)
                layers[int(place) + 1, index] += share * value * (place % 1)
        for layer in range(LAYERS):
            share = layers[layer, 0] + 0.01
            out[region, 3 * layer], out[region, 3 * layer + 1] = np.sqrt(share), layers[layer, 1] / share
            out[region, 3 * layer + 2] = soft(np.sqrt(layers[layer, 2] / share) / length)
        out[region, 3 * LAYERS], out[region, 3 * LAYERS + 1] = soft(abs(skew)), soft(kurtosis)
    return out


@kernel
def _seams(patches: Regions, of_patch: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Over the borders between a region's own patches: their length, and their folds, colour edges and gaps."""
    out = np.zeros((len(sums), SEAMS), np.float32)
    for row in range(len(patches.pairs)):
        region = of_patch[patches.pairs[row, 0]]
        if region == of_patch[patches.pairs[row, 1]]:
            out[region, 0] += patches.contacts[row, PAIRS]
            out[region, 1] += patches.contacts[row, GAP]
            for index, at in enumerate((column.CONCAVE, column.CONVEX, column.LIGHT_EDGE_SQUARES, column.CHROMA_EDGE)):
                out[region, 2 + index] += patches.borders[row, at]
    for region in range(len(out)):
        for index in range(1, SEAMS):
            out[region, index] = np.sqrt(out[region, index] / (out[region, 0] + 5))
        out[region, 0] = np.sqrt(out[region, 0] / sums[region, POINTS])
    return out


@kernel
def _near_sides(regions: Regions, shapes: Shapes, members: Members, pairs: np.ndarray) -> np.ndarray:
    """The larger region as the smaller one meets it: its patches count by their nearness."""
    out, near = np.zeros((pairs.shape[1], PAIR_FEATURES), np.float32), np.empty((3, 3))
    low, high, sums = regions.low, regions.high, regions.attributes
    start, centres, normals, colours, areas = members
    for pair in range(len(out)):
        a, b = pairs[0, pair], pairs[1, pair]
        spacing, points, area = shapes.spacing[a], regions.sums[a, POINTS], regions.sums[a, AREA]
        reach = box_gap(regions, a, b) + MARGIN * spacing
        near[:], least = 0, 20 * reach
        total = over = light = inside = below = above = 0.0
        first = start[b] + np.searchsorted(centres[start[b] : start[b + 1], 0], low[a, 0] - reach)
        for patch in range(first, start[b + 1]):
            if centres[patch, 0] > high[a, 0] + reach:
                break
            x = max(0.0, low[a, 0] - centres[patch, 0], centres[patch, 0] - high[a, 0])
            y = max(0.0, low[a, 1] - centres[patch, 1], centres[patch, 1] - high[a, 1])
            if y > reach:
                continue
            z = min(0.0, centres[patch, 2] - low[a, 2]) + max(0.0, centres[patch, 2] - high[a, 2])
            squared = x * x + y * y + z * z + squared_distance(centres, patch, shapes.centres, a) / 16
            least, weight = min(least, np.sqrt(squared)), areas[patch] / (squared + 4 * spacing**2) ** 3
            for axis in range(3):
                near[0, axis] += weight * (centres[patch, axis] - shapes.centres[a, axis])
                near[1, axis] += weight * normals[patch, axis]
                near[2, axis] += weight * (colours[patch, axis] - sums[a, column.LIGHT + axis] / points)
            total += weight
            over += weight * (dot(shapes.centres, a, normals, patch) - dot(centres, patch, normals, patch))
            light += weight * (colours[patch, 0] - sums[a, column.LIGHT] / points) ** 2
            if x + y < 2 * spacing:
                inside += areas[patch] * (z == 0)
                below += areas[patch] * (z < 0)
                above += areas[patch] * (z > 0)
        near /= total + 1e-30
        values = (
            soft(least / spacing),
            near[1, 2],
            np.sqrt(dot(near, 1, near, 1)),
            dot(near, 1, sums, a) / points,  # a row of attributes starts with the sum of the normals
            soft(3 * over / (total + 1e-30) / spacing),
            soft(3 * dot(near, 0, sums, a) / points / spacing),
            soft(near[0, 2] / spacing),
            soft(5 * near[2, 0]),
            np.sqrt(np.sqrt(near[2, 1] ** 2 + near[2, 2] ** 2)),
            np.sqrt(np.sqrt(light / (total + 1e-30))),
            soft(inside / area),
            soft(below / area),
            soft(above / area),
        )
        for index, value in enumerate(values):
            out[pair, index] = value
    return out
