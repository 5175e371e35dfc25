"""Settings that every research command treats alike."""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from regrow.errors import RegrowError

Config = Mapping[str, Any]
SCENE_PATHS = ("path", "catalogue", "heights", "splits")  # the keys of the `scenes` options that name files


def import_modules(config: Config) -> None:
    """Import the user's own modules, so that specs may name their classes."""
    for module in config["imports"]:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise RegrowError(f"imports: {error}; is its folder on PYTHONPATH?") from error


def absolute(path: object) -> str:
    return str(Path(str(path)).expanduser().resolve())
