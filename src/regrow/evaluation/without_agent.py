"""What patches and merging give without an agent: the ceiling, and one threshold for the whole scene."""

import numpy as np

from regrow.cloud import NONE, Scene, look_up
from regrow.preprocessing.regions.nodes import RegionNodes
from regrow.preprocessing.regions.oversegmentation import Partition
from regrow.preprocessing.truth import dominant_segments, tally_truth


def merge_perfectly(scene: Scene, partition: Partition) -> np.ndarray:
    """Give each patch its commonest true label."""
    truth = tally_truth(scene, partition.of_point, len(partition.patches.regions.sums))
    return look_up(dominant_segments(truth)[0], partition.of_point)


def cut_at_threshold(nodes: RegionNodes, threshold: float = 0.35, smallest: int = 30) -> np.ndarray:
    """Merge down to `threshold`. Regions of fewer than `smallest` voxels are left loose, as an agent leaves nodes."""
    region = nodes.at_threshold(threshold)
    kept = np.bincount(region, nodes.graph.points) >= smallest
    return nodes.point_labels(nodes.finish(np.where(kept, np.cumsum(kept) - 1, NONE)[region]))
