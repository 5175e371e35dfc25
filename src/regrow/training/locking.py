"""One job to a folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from regrow.errors import RegrowError, naming


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Refuse a folder that another job is working in. The system frees the lock of a job that was killed."""
    path = folder / ".lock"
    lock = FileLock(path)
    with naming(folder, "written"):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout as error:
            raise RegrowError("another job is running in this folder: wait for it, or use a new one") from error
    try:
        yield
    finally:
        with suppress(OSError):
            if list(folder.iterdir()) == [path]:  # a job that was refused leaves nothing behind
                path.unlink()
        lock.release()
