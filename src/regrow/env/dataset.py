"""Labelled scenes as graphs, cached by a hash of their inputs."""

import hashlib
import logging
import zipfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regrow.cloud import Scene
from regrow.env.graph import Graph, Truth, pack, tally_truth
from regrow.env.preprocessing import Nodes, Preprocessing
from regrow.errors import RegrowError
from regrow.io.atomic import atomic_write
from regrow.parallel import thread_map
from regrow.scenes.sources import SceneEntry


class Prepared(NamedTuple):
    """A labelled scene with its graph."""

    scene: Scene
    nodes: Nodes
    truth: Truth


def prepare(scene: Scene, preprocessing: Preprocessing) -> Prepared:
    try:
        nodes = preprocessing(scene.cloud.xyz, scene.cloud.normals)
    except RegrowError as error:
        raise RegrowError(f"{scene.name}: {error}") from error
    return Prepared(scene, nodes, tally_truth(scene, nodes.of_point, len(nodes.graph.xyz)))


def load_graphs(
    entries: Sequence[SceneEntry],
    preprocessing: Preprocessing,
    cache_dir: Path | None = None,
    on_scene: Callable[[], object] = lambda: None,
) -> tuple[Graph, Truth]:
    """Preprocess scenes across threads and pack them for the environment. Only the graphs stay in memory."""
    graphs, truths = [], []
    for graph, truth in thread_map(partial(_load, preprocessing=preprocessing, cache_dir=cache_dir), entries):
        graphs.append(graph)
        truths.append(truth)
        on_scene()
    return pack(graphs), pack(truths)


def _load(entry: SceneEntry, preprocessing: Preprocessing, cache_dir: Path | None) -> tuple[Graph, Truth]:
    path = cache_dir / f"{_key(entry, preprocessing)}.npz" if cache_dir is not None and entry.files else None
    if path is not None and path.exists():
        try:
            with np.load(path) as stored:
                return Graph(*(stored[name] for name in Graph._fields)), Truth(
                    *(stored[name] for name in Truth._fields)
                )
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
            logging.getLogger(__name__).warning("%s is damaged and is made again", path)
    _, nodes, truth = prepare(entry.load(), preprocessing)
    if path is not None:
        with atomic_write(path) as file:
            np.savez(file, **nodes.graph._asdict(), **truth._asdict())
    return nodes.graph, truth


def _key(entry: SceneEntry, preprocessing: Preprocessing) -> str:
    digest = hashlib.sha256(f"{_code_hash()} {preprocessing} {entry.options}".encode())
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
    """The code that reads and preprocesses is an input too, so editing it never leaves a stale graph."""
    root = Path(__file__).parents[1]
    patterns = ("geometry/*.py", "io/*.py", "scenes/*.py", "env/graph.py", "env/preprocessing.py")
    sources = sorted(path for pattern in patterns for path in root.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
