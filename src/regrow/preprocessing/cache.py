"""Preprocess many scenes at once, and keep what comes out under a hash of all that went in."""

import hashlib
import os
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from regrow.cloud import Scene
from regrow.errors import RegrowError
from regrow.geometry.frame.network import WEIGHTS as FRAME_WEIGHTS
from regrow.io.atomic import atomic_write
from regrow.parallel import thread_count, thread_map
from regrow.progress import LOGGER
from regrow.scenes.sources import SceneEntry

MANY_SCENES = 300  # from here on processes pay for their start: reading and generating hold the GIL
LATER_LAYERS = ("networks", "env", "classification", "segmentation", "evaluation", "plots", "viewer", "training", "cli")

Arrays = dict[str, np.ndarray]
Maker = Callable[[Scene, Any], Arrays]


def load_cached(
    entries: Sequence[SceneEntry], make: Maker, settings: object, cache_dir: Path | None, on_scene: Callable[[], object]
) -> Iterator[Callable[[], Arrays]]:
    """Yield, for each entry, what returns `make(scene, settings)`. The text of `settings` is part of the key.

    What the cache holds is read at each call, so thousands of scenes need no memory.
    """
    warnings.filterwarnings("ignore", "A worker stopped")  # joblib replaces those that hold much furniture
    fill = partial(_unless_stored, make=make, settings=settings, cache_dir=cache_dir)
    if len(entries) > MANY_SCENES and thread_count() > 1:
        results = joblib.Parallel(thread_count(), return_as="generator")(map(joblib.delayed(fill), entries))
    else:
        results = thread_map(fill, entries)
    for entry, arrays in zip(entries, results, strict=True):
        on_scene()
        yield partial(_load, entry, make, settings, cache_dir) if arrays is None else arrays.copy


def _unless_stored(entry: SceneEntry, make: Maker, settings: object, cache_dir: Path | None) -> Arrays | None:
    path = _path(entry, settings, cache_dir)
    if path is not None and os.access(path, os.R_OK):
        return None
    arrays = _load(entry, make, settings, cache_dir)
    return None if path is not None and os.access(path, os.R_OK) else arrays


def _path(entry: SceneEntry, settings: object, cache_dir: Path | None) -> Path | None:
    return cache_dir / f"{_key(entry, settings)}.npz" if cache_dir and (entry.files or entry.options) else None


def _load(entry: SceneEntry, make: Maker, settings: object, cache_dir: Path | None) -> Arrays:
    if (path := _path(entry, settings, cache_dir)) is None:
        return make(entry.load(), settings)
    try:
        with path.open("rb") as saved, np.load(saved) as stored:
            return dict(stored)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        pass
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):
        LOGGER.warning("%s is damaged and is made again", path)
    arrays = make(entry.load(), settings)
    try:
        with atomic_write(path) as file:
            np.savez(file, allow_pickle=False, **arrays)
    except RegrowError:
        _warn_unwritable(path.parent)
    return arrays


@cache  # once for all scenes
def _warn_unwritable(cache_dir: Path) -> None:
    LOGGER.warning("%s cannot be written, so scenes are not cached: cache_dir= names another folder", cache_dir)


def _key(entry: SceneEntry, settings: object) -> str:
    digest = hashlib.sha256(f"{_code_hash()} {settings} {entry.options}".encode())
    for path in entry.files:
        digest.update(path.name.encode(errors="surrogateescape"))  # some layouts keep the class in the name
        try:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise RegrowError(f"{path}: {error.strerror}") from error
    return digest.hexdigest()[:32]


@cache
def _code_hash() -> str:
    """The code is an input too. All of it counts but the layers above this one, so a new or moved file is covered."""
    root = Path(__file__).parents[1]
    sources = sorted(path for path in root.rglob("*.py") if path.relative_to(root).parts[0] not in LATER_LAYERS)
    return hashlib.sha256(b"".join(path.read_bytes() for path in (*sources, FRAME_WEIGHTS))).hexdigest()
