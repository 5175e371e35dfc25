"""From a resolved Hydra config, as plain data, to the objects of a run."""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from regrow.errors import RegrowError
from regrow.parts import build
from regrow.scenes.sources import SceneEntry, SceneSource, Split

Config = Mapping[str, Any]
PATH_KEYS = ("path", "catalogue", "heights")  # of the `scenes` options


def import_modules(config: Config) -> None:
    """Import the user's own modules, so that specs may name their classes."""
    for module in config["imports"]:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise RegrowError(f"imports: {error}; is its folder on PYTHONPATH?") from error


def agent_design(config: Config) -> dict[str, Any]:
    """A network's YAML names its observation, and a head's its action."""
    network, head = dict(config["network"]), dict(config["policy"])
    parts = {"observation": network.pop("observation"), "action": head.pop("action"), "network": network, "head": head}
    env = config["env"]
    return {"preprocessing": env["preprocessing"], "max_steps": env["max_steps"], "grower": config["grower"], **parts}


def scene_entries(spec: Config, split: Split, most: int | None = None) -> list[SceneEntry]:
    return list(build(spec, SceneSource).entries(split)[:most])


def with_absolute_paths(config: Config) -> dict[str, Any]:
    """A run's saved config must find its scenes from any working folder."""
    result = dict(config)
    for group in ("scenes", "validation_scenes"):
        if config.get(group):
            result[group] = {
                key: str(Path(str(value)).expanduser().resolve()) if key in PATH_KEYS and value is not None else value
                for key, value in config[group].items()
            }
    return result
