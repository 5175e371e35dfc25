"""How the research commands write to the terminal."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


def terminal() -> Console:
    """Paths and scene names stay text, and are never broken across lines."""
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def progress_bar(console: Console) -> Progress:
    """A bar that leaves nothing behind, and that stays silent where the output is not a terminal."""
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
