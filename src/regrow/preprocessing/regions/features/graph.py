"""What the merger reads: regions, the pairs to judge, and the groups of features that a model has chosen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regrow.errors import RegrowError, require_choice
from regrow.preprocessing.regions.features import colour, hints, shape, sides
from regrow.preprocessing.regions.features.grouping import Grouping
from regrow.preprocessing.regions.oversegmentation import Patches
from regrow.preprocessing.regions.shapes import pairs_across_gaps, region_shapes
from regrow.preprocessing.regions.statistics import AREA, LENGTH, Regions
from regrow.preprocessing.regions.storeys import own_storeys

# Every model has the features of `shape`. With "box", heights count from the scene's box and not from its floor.
GROUPS = {"box": None, "sides": sides, "colour": colour, "hints": hints}


class RegionGraph(NamedTuple):
    regions: np.ndarray  # (R, F) float32
    pairs: np.ndarray  # (2, E) the smaller region, then the larger. Those in contact come first
    pair_features: np.ndarray  # (E, G) float32
    across_gaps: bool  # whether regions that do not touch are paired too


def feature_counts(groups: Sequence[str]) -> tuple[int, int]:
    """F and G."""
    if not isinstance(groups, list | tuple):
        raise RegrowError(f"features must be a list from {', '.join(GROUPS)}, not {groups!r}")
    for name in groups:
        require_choice("each of features", name, GROUPS)
    modules = [shape, *filter(None, map(GROUPS.get, groups))]
    return sum(each.REGION_FEATURES for each in modules), sum(each.PAIR_FEATURES for each in modules)


def region_graph(
    regions: Regions, scene: Patches, of_patch: np.ndarray, groups: Sequence[str], across_gaps: bool
) -> RegionGraph:
    """`regions` are unions of the scene's patches, and `of_patch` has each patch's region."""
    shapes, area = region_shapes(regions.sums), regions.sums[:, AREA]
    ends = np.vstack([regions.pairs, pairs_across_gaps(regions, shapes)]) if across_gaps else regions.pairs
    pairs = np.where(area[ends[:, 0]] <= area[ends[:, 1]], ends.T, ends.T[::-1]).astype(np.int64, order="C")
    contact = np.bincount(regions.pairs.ravel(), np.repeat(regions.contacts[:, LENGTH], 2), len(area))
    storey = own_storeys(scene.bounds, shapes.centres)
    boxes, floors = scene.bounds[storey], scene.floors[storey]
    if "box" not in groups:
        np.copyto(boxes[:, 0, 2], floors, where=~np.isnan(floors))
    described = [
        (shape.describe_regions(regions, shapes, boxes, contact), shape.describe_pairs(regions, shapes, pairs, contact))
    ]
    if "box" not in groups:
        described[0][0][:, shape.FROM_THE_BOX] = 0
    grouping = Grouping(scene, of_patch, regions, shapes, floors, pairs)
    described += [group.describe(grouping) for group in filter(None, map(GROUPS.get, groups))]
    of_regions, of_pairs = map(np.hstack, zip(*described, strict=True))
    return RegionGraph(of_regions, pairs, of_pairs, across_gaps)
