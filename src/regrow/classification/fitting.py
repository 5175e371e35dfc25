"""Train a classifier, or add descriptors to a trained one."""

import copy
import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regrow.classification.agent.costs import STAGES, find_needs, measure_rates
from regrow.classification.agent.qtable import QTable
from regrow.classification.classifier import Classifier
from regrow.classification.examples import Example, assign_folds
from regrow.classification.memory import Memory
from regrow.classification.network.model import LOGITS, NetworkModel
from regrow.classification.objects import global_properties, make_shape
from regrow.classification.phrases import Phrases
from regrow.classification.settings import (
    DESIGN,
    SVMSettings,
    build_descriptor,
    check_design,
    check_extends,
    network_settings,
)
from regrow.classification.shape import Shape
from regrow.classification.svm.descriptor_model import DescriptorModel
from regrow.classification.svm.fitting import fit_descriptor_model
from regrow.classification.svm.fusion import fit_product, fit_shift, fit_weights
from regrow.classification.svm.known import Known
from regrow.errors import RegrowError
from regrow.io.model_file import provenance
from regrow.scenes.vocabulary import OTHER

MAX_OBJECTS, MAX_CLASSES = 10_000, 256  # SVMs compare every pair of objects
MAX_KNOWN, MAX_HELD_OUT = 1500, 2500  # objects kept to calibrate and to train the agent on
REPORTS = 20  # on the agent's progress


def train(
    examples: Sequence[Example],
    design: Mapping[str, Any],
    start: Classifier | None = None,
    on_descriptor: Callable[[str, float], None] = lambda name, accuracy: None,
    on_progress: Callable[[dict[str, float]], None] = lambda metrics: None,
    embed: Callable[[list[str]], np.ndarray] | None = None,
) -> Classifier:
    """Fit the SVMs or the network of each descriptor, calibrate them out of fold, and let the agent learn.

    `design` has the keys in `DESIGN`, as conf/classifier/train.yaml sets them. A `start`, trained on the same
    examples, hands on its descriptors, its Q-table and its learned classes, and is itself left as it is. `embed` is the
    picture model's, for descriptors of pictures.
    """
    check_design(design)
    if start is not None:
        check_extends(design, start.design)
    design = copy.deepcopy({key: design[key] for key in DESIGN})
    examples = sorted(examples, key=lambda example: example.label)
    counts = Counter(example.label for example in examples)
    networks = [network_settings(spec) for spec in design["descriptors"].values()]
    _check_counts(counts, by_svms=not all(networks))
    shape_of = partial(make_shape, settings=design["shape"])
    shapes = [shape_of(example.source) for example in examples]
    labels = np.repeat(np.arange(len(counts)), list(counts.values()))
    folds, rng = assign_folds(examples, design["folds"], design["seed"]), np.random.default_rng(design["seed"])
    rows = np.sort(rng.permutation(np.flatnonzero(folds >= 0))[: MAX_KNOWN if folds.max() else MAX_HELD_OUT])
    digest = hashlib.sha256(
        b"".join([labels.tobytes(), folds.tobytes(), *(s.xyz.tobytes() for s in shapes)])
    ).hexdigest()

    models, margins, distances, missing = [], [], [], np.zeros(len(rows), np.int64)
    phrases = Phrases.of(list(counts), embed) if embed else start.phrases if start else None
    if start is not None:
        if start.digest != digest:
            raise RegrowError("init: that classifier was trained on other objects, and a new descriptor needs the same")
        kept = start.design["descriptors"]
        design["descriptors"] = copy.deepcopy(kept) | {k: v for k, v in design["descriptors"].items() if k not in kept}
        models, missing = list(start.descriptor_models), start.known.missing.copy()
        margins, distances = list(start.known.margins.swapaxes(0, 1)), list(start.known.distances.swapaxes(0, 1))
    fitting = None
    for name, spec in list(design["descriptors"].items())[len(models) :]:
        if network_settings(spec) is None:
            applies, settings = np.ones(len(labels), bool), SVMSettings(**design["svm"])
            model, margin, distance = fit_descriptor_model(
                build_descriptor(spec), shapes, labels, folds, settings, design["seed"]
            )
        else:
            from regrow.classification.network.folds import NetworkFolds  # SVMs do without torch

            fitting = fitting or NetworkFolds(design, examples, shapes, labels, folds, phrases)
            model, margin, distance, applies = fitting.fit(name)
        missing |= ~applies[rows] * (1 << len(models))
        if needs := model.descriptor.needs:
            beside = [at for at, other in enumerate(models) if other.descriptor.needs != needs]
            having = missing & sum(1 << at for at in (*beside, len(models))) == 0
            experts = np.stack([*(margins[at] for at in beside), margin[rows]], axis=1)[having]
            shift = _prior_shift(experts, labels[rows][having], counts)
            model, margin = replace(model, intercepts=model.intercepts + shift), margin + shift / LOGITS
        models.append(model)
        margins.append(margin[rows].astype(np.float16))
        distances.append(distance[rows].astype(np.float16))
        on_descriptor(name, float((margin.argmax(axis=1) == labels)[applies & (folds >= 0)].mean()))
    _fill_in_costs(design, models, np.searchsorted(labels, np.arange(len(counts))), shapes)

    properties = np.array([global_properties(shapes[row]) for row in rows])
    points = np.array([len(shapes[row]) for row in rows])
    known = Known(labels[rows], properties, points, np.stack(margins, axis=1), np.stack(distances, axis=1), missing)
    if any(isinstance(model, NetworkModel) for model in models):
        weights, losses = fit_product(known.margins, known.labels, missing, LOGITS)
    else:
        weights, losses = fit_weights(known.margins.astype(np.float32), known.labels)
    classifier = Classifier(
        design,
        dict(start.trained if start else counts),
        digest,
        models,
        find_needs(models),
        weights.astype(np.float32),
        losses,
        known,
        (start.table if start else QTable.empty()).widened(len(models)),
        (start.memory if start else Memory([], [], [], [])).widened(models, shape_of),
        start.founded if start else 0,
        provenance([], {"objects": len(examples), "classes": len(counts)}),
        phrases,
    )
    _train_agent(classifier, rng, on_progress)
    return classifier


def _prior_shift(margins: np.ndarray, labels: np.ndarray, counts: Counter[str]) -> np.ndarray:
    """(C,) logits for the last of (N, D, C) experts.

    A product would count each class's frequency once for each expert. And a segmenter cuts more things of no class
    than there are among true objects.
    """
    if not len(labels):
        return np.zeros(len(counts), np.float32)
    frequencies = np.log(list(counts.values()))
    directions = np.array([frequencies - frequencies.mean(), [name == OTHER for name in counts]])
    return fit_shift(LOGITS * margins, labels, directions).astype(np.float32)


def _check_counts(counts: Counter[str], by_svms: bool) -> None:
    if not 2 <= len(counts) <= MAX_CLASSES:
        raise RegrowError(f"training needs from 2 to {MAX_CLASSES} classes with usable objects, not {len(counts)}")
    if by_svms and counts.total() > MAX_OBJECTS:
        raise RegrowError(f"training takes at most {MAX_OBJECTS:,} objects, not {counts.total():,}")
    if max(counts.values()) < 2:
        raise RegrowError("every class has a single object: calibration needs a class with at least two")


def _fill_in_costs(design: dict, models: list[DescriptorModel], class_starts: np.ndarray, shapes: list[Shape]) -> None:
    """Measure the costs that the design leaves open."""
    slots = [(design["stage_costs"], stage) for stage in STAGES]
    slots += [(spec, "cost") for spec in design["descriptors"].values()]
    if any(home.get(key) is None for home, key in slots):
        for (home, key), rates in zip(slots, measure_rates(models, class_starts, shapes).tolist(), strict=True):
            home[key] = home.get(key) or rates


def _train_agent(classifier: Classifier, rng: np.random.Generator, report: Callable[[dict[str, float]], None]) -> None:
    q_training, table = classifier.q_training, classifier.table
    total, reports = q_training.rules.random_episodes + q_training.rules.greedy_episodes, 0
    for done, reward in q_training.train(table, rng):
        if done * REPORTS // total > reports:
            reports = done * REPORTS // total
            scores = {f"val/{name}": value for name, value in q_training.score(table).items()}
            report({"step": done, "train/return": reward, "train/states": len(table.states), **scores})
