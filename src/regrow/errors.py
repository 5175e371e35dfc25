"""The one exception that the command line reports as a single line."""

import importlib
from types import ModuleType


class RegrowError(ValueError):
    """Something the user can put right: a file, an option, a model. The message is one line that names the cause."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise RegrowError(f"this needs {module}: run pip install '.[{extra}]' in the regrow checkout") from error
