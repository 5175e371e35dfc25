"""Build a network, grower or other swappable part from plain data."""

import importlib
import sys
from collections.abc import Mapping
from typing import Any

from regrow.errors import RegrowError

Spec = Mapping[str, Any]  # "_target_" names a class; the other entries are its keyword arguments


def build(spec: Spec, kind: type, *arguments: object) -> Any:
    """Construct the subclass of `kind` that `spec` names.

    Specs also come from model files, which must not run code. So only regrow's own modules are imported
    here, and a class from elsewhere must have been imported by the caller.
    """
    options = dict(spec)
    target = str(options.pop("_target_", ""))
    module, _, name = target.rpartition(".")
    if module.startswith("regrow.") and not module.endswith("__main__"):
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            if not str(error.name).startswith("regrow."):
                raise RegrowError(f"{target!r} needs {error.name}, which is not installed") from error
            raise RegrowError(f"{target!r} is not part of this version of regrow") from error
    if module not in sys.modules:
        raise RegrowError(f"{target!r} is not part of regrow: import its module first, or pass imports=[{module}]")
    part = vars(sys.modules[module]).get(name)
    if not (isinstance(part, type) and issubclass(part, kind)):
        raise RegrowError(f"{target!r} is not a {kind.__name__}")
    try:
        return part(*arguments, **options)
    except RegrowError:
        raise
    except (TypeError, ValueError) as error:
        raise RegrowError(f"wrong settings for {name}: {error}") from error
