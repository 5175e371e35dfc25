"""How the research commands write to the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


def terminal() -> Console:
    """Paths and scene names stay text, and are never broken across lines."""
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def counting(console: Console, description: str, total: int) -> Iterator[Callable[[], None]]:
    """Show a bar, and yield what moves it on by one."""
    with progress_bar(console) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total))


def progress_bar(console: Console) -> Progress:
    """A bar that leaves nothing behind, and that stays silent where the output is not a terminal."""
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
