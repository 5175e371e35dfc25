"""What patches and merging give without an agent: the ceiling, and one threshold for the whole scene."""

import numpy as np

from regrow.cloud import NONE, Scene, look_up
from regrow.env.cutting import Cut
from regrow.env.graph import dominant_segments, tally_truth
from regrow.env.merging import SURE_ROUNDS, THRESHOLDS
from regrow.env.region_preprocessing import RegionNodes


def merge_perfectly(scene: Scene, cut: Cut) -> np.ndarray:
    """Give each patch its commonest true label."""
    truth = tally_truth(scene, cut.of_point, len(cut.patches.regions.sums))
    return look_up(dominant_segments(truth)[0], cut.of_point)


def cut_at_threshold(nodes: RegionNodes, threshold: float = 0.35, smallest: int = 30) -> np.ndarray:
    """Merge down to `threshold`. Regions of fewer than `smallest` voxels are left loose, as an agent leaves nodes."""
    region = nodes.graph.ancestors[:, sum(threshold <= sure for sure in THRESHOLDS[SURE_ROUNDS:])]
    kept = np.bincount(region, nodes.graph.points) >= smallest
    return nodes.point_labels(nodes.finish(np.where(kept, np.cumsum(kept) - 1, NONE)[region]))
