"""The table from suffix to format, and the functions that go through it.

A format is a module with `read(path)` and, where the table says so, `write_result(file, cloud, segment)` and
`write_scene(file, scene)`. It is imported on first use, and its errors leave the file's name to `naming`.
"""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regrow.cloud import Cloud, Scene
from regrow.errors import RegrowError, naming
from regrow.io.atomic import atomic_write
from regrow.io.columns import check_count
from regrow.io.labels import labelled_scene, without_result


class Format(NamedTuple):
    module: str
    abilities: tuple[str, ...] = ("read",)


FORMATS = {
    ".ply": Format("ply", ("read", "write_result")),
    ".pcd": Format("pcd"),
    ".npz": Format("npz", ("read", "write_result", "write_scene")),
    ".csv": Format("text", ("read", "write_scene")),
    ".txt": Format("text"),
    ".xyz": Format("text"),
}


def is_readable(path: Path) -> bool:
    """Whether the suffix is that of a format we read."""
    return path.suffix.lower() in FORMATS


def read(path: str | Path) -> Cloud:
    """Read a point cloud or mesh, in file order and world coordinates."""
    path = Path(path)
    with naming(path):
        if path.is_dir():
            raise RegrowError("is a folder, not a file")
        if path.stat().st_size == 0:
            raise RegrowError("the file is empty")
        cloud = _function(path, "read")(path)
        check_count(len(cloud))
    return cloud


def read_scene(path: str | Path) -> Scene:
    """Read a cloud with its true segments. The scene is named after the file."""
    path = Path(path)
    cloud = read(path)
    with naming(path):
        return labelled_scene(path.stem, cloud, is_table=FORMATS[path.suffix.lower()].module == "text")


def check_writable(path: str | Path) -> None:
    """Refuse a path that `write` would refuse, before the work is done."""
    _writer(Path(path), "write_result")


def write(path: str | Path, cloud: Cloud, segment: np.ndarray) -> None:
    """Write the cloud with its (N,) segment labels, -1 for none."""
    path = Path(path)
    writer = _writer(path, "write_result")
    with atomic_write(path) as file, naming(path, "written"):
        segment = np.asarray(segment)
        if segment.shape != (len(cloud),) or segment.dtype.kind not in "iu":
            raise RegrowError(f"{len(cloud)} points need one integer label each, not {segment.dtype} {segment.shape}")
        writer(file, without_result(cloud), segment)


def write_scene(path: str | Path, scene: Scene) -> None:
    """Write a labelled scene."""
    path = Path(path)
    writer = _writer(path, "write_scene")
    with atomic_write(path) as file, naming(path, "written"):
        writer(file, scene)


@contextmanager
def parsing(path: Path, expected: str) -> Iterator[None]:
    """As `naming`, around a library's parser: its complaints become a line that says what was expected."""
    with naming(path):
        try:
            yield
        except RegrowError:
            raise
        except (ValueError, LookupError, TypeError) as error:
            raise RegrowError(f"is cut short or damaged: expected {expected} ({error})") from error


def _writer(path: Path, ability: str) -> Callable[..., None]:
    with naming(path, "written"):
        if path.is_dir():
            raise RegrowError("is a folder: give the name of a file to write")
        if blocker := next((parent for parent in path.parents if parent.is_file()), None):
            raise RegrowError(f"cannot be written: {blocker} is a file, not a folder")
        return _function(path, ability)


def _function(path: Path, ability: str) -> Callable[..., Any]:
    known = [suffix for suffix, entry in FORMATS.items() if ability in entry.abilities]
    if (suffix := path.suffix.lower()) not in known:
        raise RegrowError(f"to {ability.replace('_', ' a ')}, the suffix must be one of {', '.join(known)}")
    return getattr(importlib.import_module(f"regrow.io.{FORMATS[suffix].module}"), ability)
