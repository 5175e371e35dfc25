"""The hidden files that `atomic_write` leaves when its process is killed."""

import time
from contextlib import suppress
from pathlib import Path


def remove_leftovers(folder: Path, idle_seconds: float = -float("inf")) -> None:
    """Where other processes may be writing, `idle_seconds` spares the files that changed more recently."""
    with suppress(OSError):  # another process is at it too, or the folder is not ours
        for path in folder.glob(".regrow-*.partial"):
            if time.time() - path.stat().st_mtime > idle_seconds:
                path.unlink()
