"""What patches and merging give without an agent: the ceiling, and one threshold for the whole scene."""

import numpy as np

from regrow.cloud import NONE, Scene
from regrow.env.cutting import Cut
from regrow.env.graph import dominant_segments, tally_truth
from regrow.env.merging import SURE_ROUNDS, THRESHOLDS
from regrow.env.region_preprocessing import RegionPreprocessing


def merge_perfectly(scene: Scene, cut: Cut) -> np.ndarray:
    """Give each patch its commonest true label."""
    truth = tally_truth(scene, cut.of_point, len(cut.patches.regions.sums))
    return np.append(dominant_segments(truth)[0], NONE)[cut.of_point]


def cut_at_threshold(
    preprocessing: RegionPreprocessing, cut: Cut, threshold: float = 0.45, smallest: int = 30
) -> np.ndarray:
    """Merge down to `threshold`, and drop the regions of fewer than `smallest` voxels."""
    graph, base = preprocessing.assemble(cut.patches)
    region = graph.ancestors[:, sum(threshold <= sure for sure in THRESHOLDS[SURE_ROUNDS:])]
    labels = np.where(np.bincount(region, graph.points)[region] >= smallest, region, NONE)
    return np.append(labels[base.of_patch], NONE)[cut.of_point]
