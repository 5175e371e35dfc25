"""A policy together with the rules it plays by, and the model file that holds both."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from regrow.env.actions import Action
from regrow.env.growers.base import Grower
from regrow.env.observations.base import Arrays, Observation
from regrow.env.preprocessing import Preprocessor
from regrow.env.region_preprocessing import RegionPreprocessing
from regrow.env.task import Task
from regrow.env.vector import RegionGrowingVectorEnv
from regrow.errors import RegrowError
from regrow.io.atomic import atomic_write
from regrow.networks.base import Network
from regrow.networks.heads import Head
from regrow.networks.policy import Policy
from regrow.parts import build

MODEL_NAME = "model.safetensors"  # within a run folder
BUNDLED_MODEL = Path(__file__).with_name("bundled.safetensors")
KIND, VERSION = "segmenter", 1


def build_task(design: Mapping[str, Any]) -> Task:
    """Build the rules of an episode from a design, as `Agent` describes it."""
    return Task(
        build(design["preprocessing"], Preprocessor),
        build(design["grower"], Grower),
        build(design["observation"], Observation),
        build(design["action"], Action),
        design["max_steps"],
    )


class Agent:
    """`design` is plain data: preprocessing, max_steps, and the spec of grower, observation, action, network, head."""

    def __init__(self, design: Mapping[str, Any]) -> None:
        self.design = design
        self.task = build_task(design)
        shapes = {name: entry.shape for name, entry in self.task.observation.entries().items()}
        network = build(design["network"], Network, shapes)
        self.policy = Policy(network, build(design["head"], Head, network, self.task.grower.sizes()))
        self.networks = torch.nn.ModuleDict({"policy": self.policy})
        if isinstance(self.task.preprocessing, RegionPreprocessing):
            self.networks["merger"] = self.task.preprocessing.merger

    @property
    def uses_true_labels(self) -> bool:
        return self.task.observation.uses_true_labels

    @torch.no_grad()
    def act(self, env: RegionGrowingVectorEnv, observations: Arrays) -> Any:
        """The greedy action."""
        return self.policy.head.to_environment(self.policy(self.policy.as_tensors(observations)).actions.cpu().numpy())

    def save(self, path: Path) -> None:
        weights = {name: tensor.cpu().contiguous() for name, tensor in self.networks.state_dict().items()}
        header = json.dumps({"kind": KIND, "version": VERSION, "design": self.design})
        with atomic_write(path) as file:
            file.write(safetensors.torch.save(weights, {"regrow": header}))

    @classmethod
    def load(cls, model: str | Path | None = None) -> "Agent":
        """Open a model file or a run folder. None and "bundled" name the bundled model. No code from the file runs."""
        path = BUNDLED_MODEL if model in (None, "bundled") else Path(str(model))
        if path.is_dir():
            if not (path / MODEL_NAME).exists():
                raise RegrowError(f"{path}: not a run folder with a trained model: it has no {MODEL_NAME}")
            path /= MODEL_NAME
        if not path.exists():
            raise RegrowError(f"{path}: no such model file or run folder")
        try:
            with safetensors.safe_open(path, "pt") as file:
                header = json.loads((file.metadata() or {})["regrow"])
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is not a dict)
            kind, version = header["kind"], int(header["version"])
        except (safetensors.SafetensorError, OSError, KeyError, ValueError, TypeError) as error:
            raise RegrowError(
                f"{path}: not a regrow model, or a damaged one; name a run folder or its {MODEL_NAME}"
            ) from error
        if kind != KIND:
            raise RegrowError(f"{path}: this model is a {kind}, not a {KIND}")
        if version > VERSION:
            raise RegrowError(f"{path}: model format {version} needs a newer regrow; this one reads up to {VERSION}")
        try:
            with torch.random.fork_rng(devices=[]):  # initial weights must not use up the caller's random numbers
                agent = cls(header["design"])
            agent.networks.load_state_dict(weights)
        except RegrowError as error:
            raise RegrowError(f"{path}: {error}") from error
        except (KeyError, TypeError, RuntimeError) as error:
            raise RegrowError(f"{path}: damaged model: its weights and its design do not fit together") from error
        return agent
