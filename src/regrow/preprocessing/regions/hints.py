"""The segments that clicks ask for, among the levels of a merging that has honoured them."""

from collections.abc import Sequence

import numpy as np

from regrow.preprocessing.regions.merging import REST, Level, Merging
from regrow.preprocessing.regions.oversegmentation import Patches


def clicked_segments(patches: Patches, merging: Merging, levels: Sequence[Level]) -> np.ndarray:
    """A label for each patch. A clicked thing has its own number, and the others come after those.

    Of the regions that hold its clicks, one at each level, a thing takes that with the best expected IoU. No two
    things ever share a region, so what they take does not overlap.
    """
    tree = levels[merging.sure_rounds :]
    clicked = patches.clicked[np.unique(patches.things, return_index=True)[1]]
    labels = len(clicked) + tree[merging.rounds_down_to(REST)].of_patch
    best = np.argmax([level.probabilities.iou[level.of_patch[clicked]] for level in tree], axis=0)
    for thing, (patch, level) in enumerate(zip(clicked, best, strict=True)):
        labels[tree[level].of_patch == tree[level].of_patch[patch]] = thing
    return labels
