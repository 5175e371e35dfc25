"""Outputs appear whole or not at all."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from regrow.errors import RegrowError


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` once the block ends without an error."""
    with _beside(path) as partial:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path`, and of all in it, once the block ends without an error."""
    path = path.resolve()
    with _beside(path) as partial:
        new, earlier = partial / "new", partial / "earlier"
        new.mkdir(parents=True)
        try:
            yield new
        except RegrowError as error:
            raise RegrowError(str(error).replace(str(new), str(path))) from error
        try:
            if path.exists():
                path.rename(earlier)
            new.rename(path)
        finally:
            if earlier.exists() and not path.exists():
                earlier.rename(path)


def remove_leftovers(folder: Path, idle_seconds: float = -float("inf")) -> None:
    """Remove the hidden files that `atomic_write` leaves when its process is killed.

    Where other processes may be writing, `idle_seconds` spares the files that changed more recently.
    """
    with suppress(OSError):  # another process is at it too, or the folder is not ours
        for path in folder.glob(".regrow-*.partial"):
            if time.time() - path.stat().st_mtime > idle_seconds:
                path.unlink()


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    """Yield an unused name in the folder of `path`, and afterwards remove whatever has that name."""
    partial = path.with_name(f".regrow-{secrets.token_hex(6)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
        finally:
            shutil.rmtree(partial) if partial.is_dir() else partial.unlink(missing_ok=True)
    except OSError as error:
        raise RegrowError(f"{path}: cannot be written: {error.strerror or error}") from error
