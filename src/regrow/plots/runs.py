"""Find and read the folders that `regrow train` writes, and group those that differ only in their seed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from regrow.errors import RegrowError, naming

# Settings that do not make another experiment.
BOOKKEEPING = ("seed", "logger", "resume", "cache_dir", "imports", "validations", "checkpoint_seconds")


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    config: Mapping[str, Any]
    metrics: pd.DataFrame  # one row per PPO iteration

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The config under dotted keys, such as `names.network`."""
        return dict(flatten(self.config))


Groups = Mapping[str, Sequence[Run]]  # from a label to one run per seed


def find_runs(folder: str | Path, where: Mapping[str, Any] | None = None) -> list[Run]:
    """Read the training runs at or below `folder`, sorted by path. `where` gives dotted keys the values they need."""
    folder = Path(folder).expanduser()
    found = (_read(path.parent) for path in sorted(folder.rglob("metrics.csv")))
    runs = [run for run in found if run is not None]
    if not runs:
        raise RegrowError(
            f"{folder.resolve()}: holds no training runs: make some with `regrow train -m seed=0,1,2`, "
            "or name another folder (in the notebooks, REGROW_RUNS)"
        )
    for key, value in (where or {}).items():
        _require_setting(runs, key)
        known = sorted({str(run.settings.get(key)) for run in runs})
        if not (runs := [run for run in runs if run.settings.get(key) == value]):
            raise RegrowError(f"{folder}: no run has {key}={value}, only {', '.join(known)}")
    return runs


def group_runs(runs: Sequence[Run], by: Sequence[str] = ()) -> dict[str, list[Run]]:
    """Group runs that differ only in their seed. Of several with one seed, the longest counts, and then the last.

    A label gives the dotted keys in `by`. If other groups share those values it adds the option names that differ
    among them, and if those are shared too, the settings that do. So different experiments are never averaged.
    """
    for key in by:
        _require_setting(runs, key)
    by_design: dict[str, dict[Any, Run]] = {}
    for run in runs:
        seeds = by_design.setdefault(repr(sorted(_design(run).items())), {})
        seed = run.config["seed"]
        if seed not in seeds or len(run.metrics) >= len(seeds[seed].metrics):
            seeds[seed] = run
    groups = [list(seeds.values()) for seeds in by_design.values()]
    designs = [_design(group[0]) for group in groups]
    return {_label(design, designs, by): group for design, group in zip(designs, groups, strict=True)}


def _read(folder: Path) -> Run | None:
    """None for the output of another command, and for a run that has logged nothing yet."""
    config_path, metrics_path = folder / "config.yaml", folder / "metrics.csv"
    if not config_path.is_file():
        return None
    with naming(config_path):
        try:
            config = yaml.safe_load(config_path.read_bytes())
        except yaml.YAMLError as error:
            raise RegrowError(f"not valid YAML: {error}") from error
    if not isinstance(config, dict) or not {"seed", "names"} <= config.keys():
        return None
    with naming(metrics_path):
        try:
            metrics = pd.read_csv(metrics_path, dtype=float)
        except pd.errors.EmptyDataError:
            return None
        except ValueError as error:
            raise RegrowError(f"not a table of numbers: {error}") from error
    return Run(folder, config, metrics) if len(metrics) else None


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the leaves of a nested config under dotted keys."""
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _design(run: Run) -> dict[str, Any]:
    """The settings that define the experiment. One that is null counts as absent."""
    settings = run.settings.items()
    return {key: value for key, value in settings if key.split(".")[0] not in BOOKKEEPING and value is not None}


def _require_setting(runs: Sequence[Run], key: str) -> None:
    if not any(key in run.settings for run in runs):
        raise RegrowError(f"no run has the setting {key!r}: use a dotted key of config.yaml, such as names.network")


def _label(design: dict[str, Any], designs: list[dict[str, Any]], by: Sequence[str]) -> str:
    keys = sorted({key for other in designs for key in other})
    shown = list(by)
    for tier in ([key for key in keys if key.startswith("names.")], keys):
        alike = [other for other in designs if all(other.get(key) == design.get(key) for key in shown)]
        shown += [key for key in tier if any(repr(other.get(key)) != repr(design.get(key)) for other in alike)]
    values = {key: _brief(design.get(key), [other.get(key) for other in designs]) for key in shown or ["names.network"]}
    return ", ".join(f"{key.removeprefix('names.')}={value}" for key, value in values.items())


def _brief(value: Any, among: list[Any]) -> Any:
    """A search draws numbers of 17 digits. Keep three, where those tell the value from the others."""
    if not isinstance(value, float):
        return value
    alike = {other for other in among if isinstance(other, float) and f"{other:.3g}" == f"{value:.3g}"}
    return float(f"{value:.3g}") if len(alike) == 1 else value
