"""The storeys of a building. A region's height above the floor and below the ceiling is taken within its own."""

import numpy as np

from regrow.preprocessing.regions.shapes import region_shapes
from regrow.preprocessing.regions.statistics import AREA, POINTS, Regions

LAYER = 0.04  # metres
SHEET = 0.25  # of the largest level surface: so much area at one height is a floor or a ceiling
SLAB = (0.1, 0.8)  # metres from a ceiling to the floor above it
LEAST_SLAB = 3.0  # m²
HEADROOM = 1.9  # metres
LEAST_FLOOR, MOST_BELOW = 0.005, 0.15  # shares of a storey's surface


def storey_boxes(patches: Regions, bounds: np.ndarray) -> np.ndarray:
    """Cut the scene's (2, 3) box into (storeys, 2, 3), from the ground up, under each upper floor."""
    low, high = bounds[:, 2]
    if not 2 * HEADROOM < high - low < 1000:
        return bounds[None]
    centres, normals, *_ = region_shapes(patches.sums)
    level = np.abs(normals[:, 2]) > 0.95
    edges = np.arange(low - 2 * LAYER, high + 3 * LAYER, LAYER)
    area = np.convolve(np.histogram(centres[level, 2], edges, weights=patches.sums[level, AREA])[0], (1, 2, 1), "same")
    peaks = (area[1:-1] > SHEET * area.max()) & (area[1:-1] > area[:-2]) & (area[1:-1] >= area[2:])
    sheets = edges[1:-2][peaks] + LAYER / 2
    heights = [low]
    # Of several sheets close together, the highest is the floor. The others are the ceilings of different rooms.
    for ceiling, floor, above in zip(sheets, sheets[1:], [*sheets[2:], high], strict=False):
        if (
            SLAB[0] < floor - ceiling < SLAB[1] < above - floor
            and heights[-1] + HEADROOM < ceiling < floor < high - HEADROOM
        ):
            heights += [ceiling, floor]
        elif floor - ceiling > SLAB[1] < above - floor and heights[-1] + HEADROOM < floor < high - HEADROOM:
            own, over = (np.abs(centres[:, 2] - floor) < LAYER) & level, centres[:, 2] > floor + LAYER
            if patches.sums[over, AREA].sum() > patches.sums[own, AREA].sum() > area.max() / 4:  # a storey stands on it
                heights += [floor - SLAB[0], floor]
    boxes = np.repeat(bounds[None], len(heights) // 2 + 1, axis=0)
    boxes[:, :, 2] = np.reshape([*heights, high], (-1, 2))
    return boxes


def between_storeys(boxes: np.ndarray, heights: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """(R,) bool: the large regions at a height where one storey ends or the next begins."""
    borders = boxes[:, :, 2].ravel()[1:-1]
    return np.asarray((np.abs(heights[:, None] - borders) < LAYER).any(axis=1) & (areas > LEAST_SLAB))


def find_floors(patches: Regions, boxes: np.ndarray) -> np.ndarray:
    """(storeys,) the height of each one's floor: the lowest wide level surface with little below it, or else NaN."""
    centres, normals, *_ = region_shapes(patches.sums)
    floors, storey = np.full(len(boxes), np.nan), own_storeys(boxes, centres)
    for number in np.unique(storey):
        rows = np.flatnonzero(storey == number)
        rows = rows[np.argsort(centres[rows, 2])]
        heights, shares = centres[rows, 2], patches.sums[rows, AREA] / patches.sums[rows, AREA].sum()
        level = np.append(0, np.cumsum(shares * (np.abs(normals[rows, 2]) > 0.9)))
        depth = min(LAYER, 3 * np.sqrt(np.median(patches.sums[rows, AREA] / patches.sums[rows, POINTS])))
        low, high = np.searchsorted(heights, [heights - depth, heights + depth])
        below = np.append(0, np.cumsum(shares))[np.searchsorted(heights, heights - 3 * depth)]
        merit = level[high] - level[low] - below
        if merit[best := merit.argmax()] > LEAST_FLOOR and below[best] < MOST_BELOW:
            floors[number] = heights[np.searchsorted(level, (level[low[best]] + level[high[best]]) / 2) - 1]
    return floors


def own_storeys(boxes: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(R,) the storey that each of (R, 3) centres lies in."""
    return np.searchsorted((boxes[:-1, 1, 2] + boxes[1:, 0, 2]) / 2, centres[:, 2])
