"""Which segments are floor, ceiling, wall or object, and how sure the model is of each."""

from dataclasses import replace

import numpy as np

from regrow.cloud import CEILING, FLOOR, KINDS, OBJECT, WALL
from regrow.env.region_preprocessing import RegionNodes
from regrow.geometry.region_shapes import region_shapes
from regrow.geometry.storeys import own_boxes
from regrow.result import Segmentation

LEVEL = np.cos(np.radians(45))  # of a normal with the vertical: what is steeper is a wall
LOWEST_CEILING = 1.2  # metres above the bottom of its storey


def with_kinds(result: Segmentation, nodes: RegionNodes, node_labels: np.ndarray) -> Segmentation:
    """The merger tells structure from objects. Which structure it is follows from the geometry."""
    level, count = nodes.judge(node_labels), node_labels.max() + 1
    shapes = region_shapes(level.regions.sums[:count])
    low, high = own_boxes(nodes.cut.patches.bounds, shapes.centres)[..., 2].T
    overhead = shapes.centres[:, 2] > np.maximum((low + high) / 2, low + LOWEST_CEILING)
    structure = np.where(np.abs(shapes.normals[:, 2]) < LEVEL, WALL, np.where(overhead, CEILING, FLOOR))
    kinds = np.where(level.beliefs.structure[:count] > 0.5, structure, OBJECT)
    return replace(
        result, kinds=[KINDS[kind] for kind in kinds], confidences=level.beliefs.iou[:count], frame=nodes.cut.frame
    )
