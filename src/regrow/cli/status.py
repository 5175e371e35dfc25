"""What a command says on the side, on standard error: progress, warnings and errors."""

import logging
import shutil
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from regrow.errors import RegrowError
from regrow.progress import LOGGER

QUIET_SECONDS = 5.0  # between two lines of progress in a log


class Status(logging.Handler):
    """On a terminal the stage stands in one line that is rewritten. A log gets a line every few seconds."""

    def __init__(self) -> None:
        super().__init__()
        self.subject: str | None = None  # stages show only while there is one
        self.started = self.shown = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        now = time.monotonic()
        if record.levelno > logging.DEBUG:
            say(record.getMessage())
        elif self.subject is not None:
            line = f"{self.subject}{record.getMessage()} ({now - self.started:.0f} s)"
            if sys.stderr.isatty():
                width = shutil.get_terminal_size().columns - 1  # a line that wraps cannot be rewritten
                print(f"\r\x1b[K{line[-width:]}", end="", file=sys.stderr, flush=True)
            elif now - self.shown > QUIET_SECONDS:
                self.shown = now
                say(line)


_STATUS = Status()


def listen() -> None:
    """Show the library's notices from now on."""
    LOGGER.addHandler(_STATUS)
    LOGGER.setLevel(logging.DEBUG)
    LOGGER.propagate = False


@contextmanager
def showing_progress(subject: str = "") -> Iterator[None]:
    """Show the stages of the work inside the block, and each warning as one line."""
    _STATUS.subject, _STATUS.started, _STATUS.shown = subject, time.monotonic(), time.monotonic()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: say(f"{subject}warning: {message}")
            yield
    finally:
        _STATUS.subject = None
        _clear()


def say(line: str) -> None:
    _clear()
    print(f"regrow: {line}", file=sys.stderr, flush=True)


def one_line(error: RegrowError) -> str:
    return f"error: {' '.join(line.strip() for line in str(error).splitlines())}"


def _clear() -> None:
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
