"""A simulated person who corrects a scene patch by patch, after the protocol of AGILE3D (Yue et al. 2024)."""

import numpy as np
from scipy.spatial import KDTree

from regrow.evaluation.metrics import TINY
from regrow.preprocessing.dataset import LabelledPatches
from regrow.preprocessing.regions.oversegmentation import Patches
from regrow.preprocessing.regions.statistics import POINTS, POSITION
from regrow.preprocessing.truth import dominant_segments

GOOD = 0.9  # the IoU from which an object is left alone
TRIED = 12  # patches, of which the one that lies deepest in the error is clicked


def with_clicks(scene: LabelledPatches, labels: np.ndarray, share: float, rng: np.random.Generator) -> Patches:
    """Add a click for that share of the objects that the patches' `labels` get wrong.

    An object's first click is on it. A later one is in its larger error, and says what is truly there.
    """
    sums, (segment, own, _) = scene.patches.regions.sums, dominant_segments(scene.truth)
    centres, clicked = sums[:, POSITION : POSITION + 3] / sums[:, POINTS, None], scene.patches.clicked.tolist()
    present = np.bincount(segment + 1, own, len(scene.truth.sizes) + 1)[1:] >= TINY
    for number in np.flatnonzero(present & ~scene.truth.structure):
        inside, earlier = segment == number, [patch for patch in clicked if segment[patch] == number]
        label = labels[earlier[0]] if earlier else np.bincount(labels[inside], own[inside]).argmax()
        given = (labels == label) & (segment >= 0)
        if own[inside & given].sum() >= GOOD * own[inside | given].sum() or rng.random() >= share:
            continue
        missed, added = inside & ~given, given & ~inside
        if earlier and own[missed].sum() < own[added].sum():
            inside = added & (segment == np.bincount(segment[added], own[added]).argmax())
        elif earlier:
            inside = missed
        tried = rng.choice(len(own), rng.choice([1, TRIED], p=[0.2, 0.8]), p=inside * own / own[inside].sum())
        others = KDTree(centres[~inside], balanced_tree=False, compact_nodes=False)
        clicked.append(int(tried[np.argmax(others.query(centres[tried])[0])]))
    patches = np.unique(np.array(clicked, np.int64))
    return scene.patches._replace(clicked=patches, things=np.unique(segment[patches], return_inverse=True)[1])
