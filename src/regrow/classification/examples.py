"""Labelled objects: one folder for each class, and folds that keep the views of one instance together."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regrow.classification.objects import Source, make_shape
from regrow.errors import RegrowError, naming, require_count
from regrow.io.formats import readable_files


class Example(NamedTuple):
    source: Source
    label: str
    instance: str | None = None  # shared by the views of one physical object
    vectors: Mapping[str, np.ndarray] | None = None  # by descriptor, for an object whose room is no longer at hand
    held_out: bool = False  # if any example is, those are the one fold


def find_examples(folder: str | Path, most: int | None = None) -> list[Example]:
    """The files of `folder`/<class>/, evenly thinned, largest classes first, to at most `most`.

    A subfolder of a class is an instance, as in the Washington RGB-D layout, apple/apple_1/apple_1_2_34.pcd.
    Files with such names need no subfolder.
    """
    folder, classes = Path(folder).expanduser(), {}
    with naming(folder):
        for home in sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".")):
            # The Washington set keeps each crop's position in the image beside it.
            visible = [file for file in readable_files(home) if not file.name.endswith("_loc.txt")]
            if visible:
                classes[home.name] = [Example(home / file, home.name, _instance(home.name, file)) for file in visible]
        if not classes:
            raise RegrowError("holds no objects: it needs one folder for each class, with files that regrow reads")
    if most is not None:
        require_count("data.max_objects", most, len(classes))
        for done, name in enumerate(sorted(classes, key=lambda name: len(classes[name]))):
            count = min(len(classes[name]), most // (len(classes) - done))
            classes[name] = [classes[name][at * len(classes[name]) // count] for at in range(count)]
            most -= count
    return [example for examples in classes.values() for example in examples]


def _instance(label: str, file: Path) -> str | None:
    if len(file.parts) > 1:
        return file.parts[0]
    view = re.fullmatch(rf"({re.escape(label)}_\d+)_\d+_\d+", file.stem)
    return view[1] if view else None


def load_example(example: Example, settings: Mapping[str, Any], skip: Callable[[RegrowError], None]) -> Example | None:
    """The example with a `Shape` as its source. If it has none, `skip` is told why."""
    try:
        shape = make_shape(example.source, settings)
        with naming(example.source if isinstance(example.source, Path) else example.label, "classified"):
            _ = shape.resolution  # refuses an absurd scale
    except RegrowError as error:
        skip(error)
        return None
    return example._replace(source=shape)


def assign_folds(examples: Sequence[Example], folds: int, seed: int) -> np.ndarray:
    """(N,) folds, dealt class by class and instance by instance, so that leaving one out leaves every class in.

    A class with a single instance is split by view. One with a single object gets -1: it cannot be left out.
    """
    require_count("folds", folds, 2)
    if any(example.held_out for example in examples):
        return np.array([0 if example.held_out else -1 for example in examples])
    rng, result, dealt = np.random.default_rng(seed), np.full(len(examples), -1), 0
    for label in dict.fromkeys(example.label for example in examples):
        rows = [row for row, example in enumerate(examples) if example.label == label]
        instances: dict[object, list[int]] = {}
        for row in rows:
            instances.setdefault(examples[row].instance or row, []).append(row)
        groups = list(instances.values()) if len(instances) > 1 else [[row] for row in rows]
        for group in rng.permutation(len(groups)) if len(groups) > 1 else ():
            result[groups[group]] = dealt % folds
            dealt += 1
    return result
