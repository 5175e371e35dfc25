"""Names on labelled real scans: how many are right, what the agent saves, words of one's own, and the time taken.

    python scripts/benchmarks/real_names.py accuracy SCENES [SCENES ...] [--vision]
    python scripts/benchmarks/real_names.py agent SCENES [SCENES ...]
    python scripts/benchmarks/real_names.py words SCENES [SCENES ...] --classifier RUN
    python scripts/benchmarks/real_names.py speed [--vision] [--classes guitar]

SCENES are those of real_scans.py, and only the objects that the segmenter finds count. `words` gives a classifier
that was trained with `data.leave_out` all classes through `--classes`. `speed` names 40 objects of a generated room.
"""

import argparse
import resource
import time
from dataclasses import replace
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from platformdirs import user_cache_path
from real_scans import scenes_in

from regrow.cloud import KINDS
from regrow.evaluation.metrics import TINY
from regrow.parts import build
from regrow.scenes.sources import SceneSource
from regrow.scenes.vocabulary import CLASSES, OTHER
from regrow.segmentation.pipeline import Segmenter


def found_objects(options):
    """Yield each scene's set, its cloud and result, and the class of each segment that has an IoU over 0.5."""
    segmenter = Segmenter(options.model)
    for folder in options.scenes:
        for scene in scenes_in(folder):
            result, truths = segmenter(scene.cloud), {}
            labels = np.where(scene.instance >= 0, result.labels, -1)
            for number, name in scene.classes.items():
                if name not in KINDS and (own := scene.instance == number).sum() >= TINY:
                    best = np.bincount(labels[own] + 1).argmax() - 1
                    if best >= 0 and 2 * (own & (labels == best)).sum() > (own | (labels == best)).sum():
                        truths[best] = name
            yield folder.name, scene.cloud, result, truths


def namer(options, vision, classes=None):
    from regrow.segmentation.naming import Namer
    from regrow.training.example_cache import CachedPictures

    return Namer(options.classifier, vision and CachedPictures(None, options.cache), classes)


def named(scenes, name, head=True):
    rows = []
    for source, cloud, result, truths in scenes:
        said = name(cloud, result if head else replace(result, class_evidence=None), only=truths)
        rows += [(source, truth, said.classes[at], said.class_confidences[at]) for at, truth in truths.items()]
    table = pd.DataFrame(rows, columns=["set", "truth", "said", "confidence"])
    return table.assign(right=table.said == table.truth, wrong=(table.said != table.truth) & (table.said != OTHER))


def report(title, table, by="set"):
    print(title)
    for name, rows in (*table.groupby(by), ("together", table)):
        print(f"  {name:16} {len(rows):5} found, {rows.right.mean():6.1%} right, {rows.wrong.mean():6.1%} wrong")


def accuracy(options):
    scenes = list(found_objects(options))
    runs = {"Default": (False, True), "Without the class head": (False, False), "--vision": (True, True)}
    for title, (vision, head) in list(runs.items())[: 2 + options.vision]:
        report(title, table := named(scenes, namer(options, vision), head))
        given = table[~table.said.isin(KINDS)]
        bins = given.groupby(pd.qcut(given.confidence, 4, duplicates="drop"))[["confidence", "right"]].mean()
        print("  confidence and share right, by quarter:", ", ".join(f"{c:.2f} {r:.2f}" for c, r in bins.to_numpy()))


def words(options):
    name = namer(options, True, CLASSES[len(KINDS) :])
    table = named(found_objects(options), name, head=False)  # the head has learned all classes
    new = table.truth.isin(name.words.unknown)
    report("Left out of training", table[new], "truth")
    report("The other classes", table[~new])
    print(f"Of the others, {table[~new].said.isin(name.words.unknown).mean():.1%} get one of the new words")


def agent(options):
    """Every descriptor runs once on each object, and the methods are replayed. Times are those of the cost model."""
    from regrow.classification.agent.episodes import Recorded, SelectionEpisodes
    from regrow.evaluation.classification import fixed_order
    from regrow.segmentation.naming import placed_shape
    from regrow.segmentation.rooms import ScannedRoom

    name, rows = namer(options, True), []
    model, classes = name.classifier, list(name.classifier.trained)
    for _, cloud, result, truths in found_objects(options):
        room = ScannedRoom(cloud, result, name.pictures)
        for segment, truth in truths.items():
            if result.kinds[segment] == OTHER and (shape := placed_shape(room, segment, model.design["shape"])):
                margins = [each.compare(each.encode(shape), model.class_starts)[0] for each in model.descriptor_models]
                rows.append((margins, len(shape), model.missing(shape), classes.index(truth)))
    margins, points, missing, truths = map(np.array, zip(*rows, strict=True))
    objects = Recorded(margins, np.zeros(len(rows), int), points, model.costs, missing)

    def score(policy):
        played = SelectionEpisodes(model.rules, model.weights, model.costs, objects, len(classes), model.worth)
        right = played.play(policy).answers == truths
        wrong = ~right & (played.answers != classes.index(OTHER))
        return np.array([1000 * played.elapsed.mean(), right.mean(), wrong.mean()])

    ours, fixed = (
        score(model.table.greedy),
        np.array([score(fixed_order(each)) for each in range(1, len(model.weights))]),
    )
    # A fixed order can use up any time by giving a dearer set to some of the objects, whichever they are.
    cheaper, dearer = fixed[fixed[:, 0] <= ours[0]], fixed[fixed[:, 0] > ours[0]]
    mixed = [low + (high - low) * (ours[0] - low[0]) / (high[0] - low[0]) for low in cheaper for high in dearer]
    methods = {"everything": fixed[-1], "the agent": ours}
    methods["the best fixed order in that time, in hindsight"] = max([*cheaper, *mixed], key=lambda row: row[1])
    print(f"{len(rows)} objects that the segmenter does not take for structure")
    for method, (milliseconds, right, wrong) in methods.items():
        print(f"  {method:48} {milliseconds:5.0f} ms, {right:6.1%} right, {wrong:6.1%} wrong")


def speed(options):
    settings = yaml.safe_load((resources.files("regrow.conf") / "scenes/scans.yaml").read_text())
    source = build(settings | {"shares": {"phone": 1}, "colour": 1, "clutter": [1.5, 1.7]}, SceneSource)
    segmenter = Segmenter(options.model)
    for entry in source.entries("test"):
        result = segmenter(cloud := entry.load().cloud)
        sizes = np.bincount(result.labels + 1)[1:]
        if len(objects := np.flatnonzero((np.array(result.kinds) == OTHER) & (sizes >= 50))[:40]) == 40:
            break
    for title in ("with imports and loading", "again"):
        started, used = time.perf_counter(), time.process_time()
        from regrow.segmentation.naming import Namer

        Namer(options.classifier, options.vision, options.classes)(cloud, result, only=objects)
        print(
            f"40 objects, {len(cloud):,} points, {title}: {time.perf_counter() - started:.2f} s, "
            f"{time.process_time() - used:.2f} s of CPU, "
            f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"
        )


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (accuracy, agent, words, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("scenes", nargs="*", type=Path)
    parser.add_argument("--model", help="the segmenter")
    parser.add_argument("--classifier")
    parser.add_argument("--vision", action="store_true")
    parser.add_argument("--classes")
    parser.add_argument("--cache", type=Path, default=user_cache_path("regrow"), help="for the pictures' embeddings")
    options = parser.parse_args()
    measures[options.measure](options)
