"""What is slow to make for `room_examples`, kept on disk: the pictures' embeddings, and each scene's examples."""

import hashlib
import zipfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from regrow.classification.examples import Example
from regrow.classification.objects import make_shape
from regrow.classification.vision.picture_model import REVISION, PictureModel
from regrow.errors import naming
from regrow.io.atomic import atomic_write
from regrow.scenes.sources import SceneEntry

# The code that examples are made by. That of the generators is left out: a scan by an older one is as good.
SOURCES = (
    "classification/descriptors/*.py",
    "classification/vision/*.py",
    "classification/room.py",
    "classification/shape.py",
    "segmentation/rooms.py",
    "training/room_examples.py",
)
FEW = 32  # points that are kept of an object to train on, whose vectors say all

Arrays = dict[str, np.ndarray]


def _stored(path: Path | None, make: Callable[[], Arrays]) -> Arrays:
    if path is None:
        return make()
    with suppress(OSError, EOFError, ValueError, zipfile.BadZipFile), path.open("rb") as file, np.load(file) as arrays:
        return dict(arrays)
    made = make()
    with atomic_write(path) as staged:
        np.savez(staged, allow_pickle=False, **made)
    return made


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:32]


class CachedPictures(PictureModel):
    """Keeps each picture's vector in `cache_dir`, under a hash of its pixels."""

    def __init__(self, folder: str | Path | None, cache_dir: Path | None) -> None:
        super().__init__(folder)
        self.folder_of_vectors = cache_dir and cache_dir / "pictures" / REVISION

    def describe(self, picture: np.ndarray) -> np.ndarray:
        path, describe = (
            self.folder_of_vectors and self.folder_of_vectors / _digest(picture.tobytes()),
            super().describe,
        )
        return _stored(path, lambda: {"vector": describe(picture).astype(np.float16)})["vector"].astype(np.float32)

    def embed(self, words: Iterable[str]) -> np.ndarray:
        words, embed = list(words), super().embed
        path = self.folder_of_vectors and self.folder_of_vectors / _digest(ascii(words).encode())
        return _stored(path, lambda: {"vectors": embed(words)})["vectors"]


class ExampleCache:
    """For the descriptors and shapes of one `design`."""

    def __init__(self, cache_dir: Path | None, design: Mapping[str, Any]) -> None:
        root, self.settings = Path(__file__).parents[1], design["shape"]
        code = (path.read_bytes() for pattern in SOURCES for path in sorted(root.glob(pattern)))
        specs = {name: spec | {"cost": None, "network": None} for name, spec in design["descriptors"].items()}
        self.folder = cache_dir and cache_dir / "examples" / _digest(ascii((specs, self.settings)).encode(), *code)

    def examples(
        self, entry: SceneEntry, options: str, held_out: bool, make: Callable[[], Iterable[Example]]
    ) -> list[Example]:
        """`options` are all that `make` depends on, beside the entry and the design. Its examples have `vectors`."""
        path = None
        if self.folder is not None and (entry.files or entry.options):
            with naming(entry.name):
                files = [file.read_bytes() for file in entry.files]
            path = self.folder / _digest(ascii((entry.name, entry.options, options, held_out)).encode(), *files)
        arrays = _stored(path, lambda: _packed(list(make()), held_out))
        vectors: list[Arrays] = [{} for _ in arrays["labels"]]
        for name in arrays["descriptors"].tolist():
            for row, vector in zip(arrays[f"rows {name}"], arrays[f"vectors {name}"], strict=True):
                vectors[row][name] = vector
        points = np.split(arrays["xyz"], np.cumsum(arrays["sizes"]))
        return [
            Example(make_shape(xyz, self.settings), label, vectors=own, held_out=held_out)
            for label, xyz, own in zip(arrays["labels"].tolist(), points, vectors, strict=False)
        ]


def _packed(examples: list[Any], whole: bool) -> Arrays:
    points = [(example.source.xyz + example.source.origin)[: None if whole else FEW] for example in examples]
    names = sorted({name for example in examples for name in example.vectors})
    arrays = {"labels": np.array([example.label for example in examples], str), "descriptors": np.array(names, str)}
    arrays |= {"xyz": np.vstack([np.empty((0, 3)), *points]), "sizes": np.array([len(xyz) for xyz in points], int)}
    for name in names:
        rows = arrays[f"rows {name}"] = np.flatnonzero([name in example.vectors for example in examples])
        arrays[f"vectors {name}"] = np.array([examples[row].vectors[name] for row in rows], np.float16)
    return arrays
