"""What every group of features is computed from."""

from typing import NamedTuple

import numpy as np

from regrow.preprocessing.regions.oversegmentation import Patches
from regrow.preprocessing.regions.shapes import Shapes
from regrow.preprocessing.regions.statistics import Regions

Features = tuple[np.ndarray, np.ndarray]  # float32: a row for each region, and one for each pair


class Grouping(NamedTuple):
    """A scene's patches in R regions, and the E pairs of those to judge."""

    scene: Patches
    of_patch: np.ndarray  # each patch's region
    regions: Regions
    shapes: Shapes
    floors: np.ndarray  # (R,) the height of each one's floor, NaN where none was scanned
    pairs: np.ndarray  # (2, E) the smaller region, then the larger
