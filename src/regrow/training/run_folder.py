"""The folder of one training run, and the rule that a run never overwrites another."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from regrow.errors import RegrowError
from regrow.evaluation.run_config import current_config, flatten
from regrow.io.atomic import atomic_write, remove_leftovers
from regrow.io.model_file import MODEL_NAME
from regrow.training.locking import sole_writer

COMMANDS = "commands.json"
# Settings that do not change what has been learned so far.
MAY_CHANGE = (
    *("resume", "cache_dir", "validations", "checkpoint_seconds", "algo.total_steps", "names.observation"),
    *("logger.", "trainer.", "objective."),
)


@dataclass(frozen=True)
class RunFolder:
    path: Path
    command: str = ""  # that is now running in it
    stage: str = ""  # of a run, if this is that stage's subfolder

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.csv"

    @property
    def validation(self) -> Path:
        return self.path / "validation.csv"

    @property
    def scores_before(self) -> Path:
        """Those of `init` on the validation scenes."""
        return self.path / "validation_before.csv"

    @property
    def gain(self) -> Path:
        return self.path / "gain.csv"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoints" / "last.ckpt"

    @property
    def model(self) -> Path:
        return self.path / MODEL_NAME

    @property
    def merger(self) -> "RunFolder":
        """Where the merger's own metrics and checkpoint go."""
        return RunFolder(self.path / "merger", stage="merger")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other jobs out, and clear away the files that a killed one had half written."""
        with sole_writer(self.path):
            for stage in (self, self.merger):
                remove_leftovers(stage.path)
                remove_leftovers(stage.checkpoint.parent)
            yield

    def read_config(self) -> dict[str, Any]:
        try:
            return current_config(yaml.safe_load(self.config.read_bytes()))
        except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError) as error:
            raise RegrowError(f"{self.path}: not a run folder: it has no readable {self.config.name}") from error

    def check_same_run(self, config: Mapping[str, Any]) -> None:
        """Refuse to go on in a folder that holds the results of other settings."""
        if not (self.checkpoint.exists() or self.model.exists() or self.merger.checkpoint.exists()):
            return
        before, now = dict(flatten(self.read_config())), dict(flatten(current_config(config)))
        for key in before:
            if before[key] != now.get(key) and not key.startswith(MAY_CHANGE):
                raise RegrowError(
                    f"{self.path} holds a run with {key}={before[key]}, not {now.get(key)}: use a new folder"
                )
        if self.model.exists() and not self.checkpoint.exists():
            raise RegrowError(f"{self.path} holds a model but no checkpoint to go on from: use a new folder")

    def write_config(self, config: Mapping[str, Any]) -> None:
        with atomic_write(self.config) as file:
            yaml.safe_dump(dict(config), file, encoding="utf-8", allow_unicode=True, sort_keys=False)
        if self.command not in ("", *self.commands()):
            with atomic_write(self.path / COMMANDS) as file:
                file.write(json.dumps([*self.commands(), self.command], indent=1).encode())

    def commands(self) -> list[str]:
        """Those that began and resumed the run."""
        path = self.path / COMMANDS
        return json.loads(path.read_bytes()) if path.exists() else []
