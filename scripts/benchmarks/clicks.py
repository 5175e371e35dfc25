"""Object mIoU after each round of hints from a simulated person, after the protocol of AGILE3D (Yue et al. 2024).

    python scripts/benchmarks/clicks.py SCENES [SCENES ...] [--model RUN] [--rounds 3]

In a round, each object with an IoU below 0.9 gets one click: its first on the point furthest from its border, a later
one likewise within its larger error. A click says what the point truly belongs to.
"""

import argparse
from pathlib import Path

import numpy as np
from real_scans import scenes_in
from scipy.spatial import KDTree

from regrow.evaluation.metrics import TINY, overlap_metrics
from regrow.segmentation.pipeline import Segmenter
from regrow.training.merger_clicks import GOOD

TRIED, AGAINST = 1500, 30_000  # points at most


def innermost(xyz, mask):
    rows, others = np.flatnonzero(mask), xyz[~mask]
    rows = rows[:: len(rows) // TRIED + 1]
    return int(rows[np.argmax(KDTree(others[:: len(others) // AGAINST + 1]).query(xyz[rows])[0])])


def next_click(scene, labels, number, first):
    """The row to click for an object whose `first` click is that row or None. None if the object is good."""
    truth = scene.instance == number
    label = np.argmax(np.bincount(1 + labels[truth])) - 1 if first is None else labels[first]
    segment = (labels == label) & (label >= 0) & (scene.instance >= 0)
    if np.sum(truth & segment) >= GOOD * np.sum(truth | segment):
        return None
    if first is None:
        return innermost(scene.cloud.xyz, truth)
    if np.sum(truth & ~segment) >= np.sum(segment & ~truth):
        return innermost(scene.cloud.xyz, truth & ~segment)
    intruder = np.argmax(np.bincount(scene.instance[segment & ~truth]))
    return innermost(scene.cloud.xyz, segment & (scene.instance == intruder))


def corrected(scene, scan, rounds):
    """Yield the mIoU and the clicks for each object: before any, and after each round."""
    sizes, hints = np.bincount(scene.instance[(scene.instance >= 0) & ~scene.structure]), {}
    objects = np.flatnonzero(sizes >= TINY)
    for _ in range(rounds + 1):
        labels = scan.following(list(hints.items())).labels
        yield overlap_metrics(scene, labels)["object_miou"], len(hints) / max(len(objects), 1)
        for number in objects:
            first = next((row for row, thing in hints.items() if thing == number), None)
            if (row := next_click(scene, labels, number, first)) is not None:
                hints[row] = int(scene.instance[row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    segmenter = Segmenter(options.model)
    for folder in options.scenes:
        rows = [list(corrected(scene, segmenter.open(scene.cloud), options.rounds)) for scene in scenes_in(folder)]
        print(folder)
        for done, (miou, clicks) in enumerate(np.nanmean(rows, axis=0)):
            print(f"  round {done}: object mIoU {miou:.3f}, {clicks:.2f} clicks for each object", flush=True)
