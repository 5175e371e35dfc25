"""Accuracy of the classifier on objects that no part of it has seen, and how well it notices new classes.

    python scripts/benchmarks/classification.py accuracy|methods|novelty TRAIN [--test TEST] [--set OVERRIDE ...]

Without --test, each fold of TRAIN is held out in turn.
"""

import argparse
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation
from sklearn.metrics import roc_auc_score

from regrow.classification.classifier import Classifier
from regrow.classification.examples import Example, assign_folds, find_examples
from regrow.classification.fitting import train
from regrow.classification.objects import make_shape, unused
from regrow.evaluation.classification import compare_methods
from regrow.training.classifier_run import compose_design

Split = tuple[list[Example], list[Example]]


def splits(options: argparse.Namespace, design: dict) -> Iterator[Split]:
    def read(folder: str) -> list[Example]:
        return [found._replace(source=make_shape(found.source, design["shape"])) for found in find_examples(folder)]

    examples = read(options.train)
    if options.test:
        yield examples, read(options.test)
        return
    folds = assign_folds(examples, options.folds, seed=1)
    for fold in range(options.folds):
        yield tuple([examples[row] for row in np.flatnonzero(side)] for side in (folds != fold, folds == fold))


def accuracy(parts: list[Split], design: dict) -> pd.DataFrame:
    """Also with each test object turned about z, turned anyhow, and in another unit."""
    rng, rows = np.random.default_rng(0), []
    changes = {
        "turned about z": lambda xyz: Rotation.from_rotvec((0, 0, rng.uniform(0, 2 * np.pi))).apply(xyz),
        "turned anyhow": lambda xyz: Rotation.from_quat(rng.normal(size=4)).apply(xyz),
        "scaled by 1000": lambda xyz: xyz * 1000,
    }
    for training, test in parts:
        started = time.process_time()
        classifier = train(training, design)
        print(f"trained on {len(training)} objects in {time.process_time() - started:.0f} s of CPU time")
        for shape, label, _ in test:
            versions = {"as given": unused(shape)} | {
                name: change(shape.xyz + shape.origin) for name, change in changes.items()
            }
            for name, source in versions.items():
                result = classifier.classify(source)
                rows.append((name, result.label == label, result.confidence, result.new, len(result.descriptors)))
    table = pd.DataFrame(rows, columns=["objects", "accuracy", "confidence", "flagged new", "descriptors"])
    return table.groupby("objects", sort=False).mean()


def methods(parts: list[Split], design: dict) -> pd.DataFrame:
    """The table of `regrow evaluate-classifier` for the design's own agent and time limit, as means over the parts."""
    tables = []
    for training, test in parts:
        classifier = train(training, design)
        tables.append(compare_methods(classifier, test, [{"trained": classifier.rules}]))
    return pd.concat(tables).groupby("method", sort=False).mean()


def novelty(parts: list[Split], design: dict) -> pd.DataFrame:
    """Withhold random pairs of classes, each class once."""
    names = np.random.default_rng(0).permutation(sorted({example.label for example in parts[0][0]})).tolist()
    rows = {}
    for number, pair in enumerate(zip(names[::2], names[1::2], strict=False)):
        training, test = parts[number % len(parts)]
        classifier = train([example for example in training if example.label not in pair], design)
        results = [classifier.classify(example.source) for example in test]
        withheld = np.array([example.label in pair for example in test])
        flagged = np.array([result.new for result in results])
        rows[" + ".join(pair)] = {
            "AUROC": roc_auc_score(withheld, [result.novelty for result in results]),
            "withheld": withheld.sum(),
            "flagged": flagged[withheld].sum(),
            "known": (~withheld).sum(),
            "flagged wrongly": flagged[~withheld].sum(),
        } | after_learning(classifier, [example for example in training if example.label in pair], test)
    table = pd.DataFrame(rows).T
    return pd.concat([table, table.mean().to_frame("mean").T])


def after_learning(classifier: Classifier, unlabelled: list[Example], test: list[Example]) -> dict[str, float]:
    """Learn from the withheld classes' training objects, shuffled, and name each new class after its first object."""
    meaning = {}
    for row in np.random.default_rng(0).permutation(len(unlabelled)):
        example = unlabelled[row]
        if (result := classifier.learn(example.source)).new:
            meaning[result.label] = example.label
    answers = [classifier.classify(example.source).label for example in test]
    right = np.array(
        [meaning.get(answer, answer) == example.label for answer, example in zip(answers, test, strict=True)]
    )
    trained = np.array([example.label in classifier.trained for example in test])
    return {
        "founded": len(meaning),
        "then withheld right": right[~trained].mean(),
        "known right": right[trained].mean(),
    }


def main() -> None:
    measures = {"accuracy": accuracy, "methods": methods, "novelty": novelty}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("train")
    parser.add_argument("--test")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--set", nargs="+", default=[], metavar="OVERRIDE", help="as for regrow train-classifier")
    options = parser.parse_args()
    design = compose_design(*options.set)
    print(measures[options.measure](list(splits(options, design)), design).round(3).to_string())


if __name__ == "__main__":
    main()
