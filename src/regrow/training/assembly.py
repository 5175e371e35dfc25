"""From a resolved Hydra config, as plain data, to the objects of a run."""

import importlib
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from regrow.errors import RegrowError
from regrow.parts import build
from regrow.scenes.sources import SceneEntry, SceneSource, Split
from regrow.segmentation.agent import Agent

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


def make_agent(config: Config) -> Agent:
    """A new agent, with the weights of `init` if that is given."""
    agent = Agent(agent_design(config))
    if config["init"] is not None:
        source = Agent.load(None if config["init"] == "bundled" else str(config["init"]))
        shapes = [
            {name: tensor.shape for name, tensor in each.networks.state_dict().items()} for each in (agent, source)
        ]
        if shapes[0] == shapes[1]:
            agent.networks.load_state_dict(source.networks.state_dict())
        elif "merger" in agent.networks and all(
            shapes[1].get(name) == shape for name, shape in shapes[0].items() if name.startswith("merger.")
        ):
            agent.networks["merger"].load_state_dict(source.networks["merger"].state_dict())
            logging.getLogger(__name__).warning("init: its policy has other sizes, so only its merger is used")
        else:
            raise RegrowError(f"init: {config['init']} has other networks than these settings give")
    return agent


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
