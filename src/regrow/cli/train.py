"""`regrow train`."""

import hashlib
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import OmegaConf

from regrow.cli.research import command_line, in_wandb_group, run_with_hydra
from regrow.errors import DivergedError, RegrowError
from regrow.io.model_file import is_built_in
from regrow.training.terminal import terminal

if TYPE_CHECKING:
    from regrow.training.run_folder import RunFolder


def main(arguments: list[str]) -> None:
    keys = dict(word.partition("=")[::2] for word in arguments)
    if re.fullmatch(r"zoo/\w+", keys.get("init", "")) and is_built_in(keys["init"]) and "network" not in keys:
        arguments.insert(arguments.index(f"init={keys['init']}"), f"network={keys['init'].removeprefix('zoo/')}")
    with _slurm_job_name(arguments):
        run_with_hydra("train", job, arguments)


@contextmanager
def _slurm_job_name(arguments: list[str]) -> Iterator[None]:
    """Name the default folder by the job and the command, not the time: a requeued job then finds it, and resumes."""
    named = "SLURM_JOB_ID" in os.environ and "REGROW_JOB" not in os.environ
    if named:
        command = hashlib.sha256(ascii(arguments).encode()).hexdigest()[:8]
        os.environ["REGROW_JOB"] = f"slurm_{os.environ['SLURM_JOB_ID']}_{command}"
    try:
        yield
    finally:
        if named:
            del os.environ["REGROW_JOB"]


def job(config: dict[str, Any], folder: Path) -> float:
    """Train a run for each of the objective's seeds, and return the mean of its metric."""
    from regrow.evaluation.run_config import current_config
    from regrow.parts import import_modules
    from regrow.training.assembly import with_absolute_paths
    from regrow.training.objective import final_value, objective_metric, seed_folders
    from regrow.training.run import train
    from regrow.training.run_folder import RunFolder
    from regrow.training.search import WORST_SCORES
    from regrow.training.trainers import spawns_processes

    console, sweeping = terminal(), HydraConfig.get().mode == RunMode.MULTIRUN
    if resumed := config["resume"] is not None:
        folder = Path(str(config["resume"])).resolve()
        config = _saved_config(RunFolder(folder))
    import_modules(config["imports"])
    whole = config.pop("keep_design", False)
    if config["init"] is not None and not resumed:
        config = _with_design_of_init(config, whole)
    config = with_absolute_paths(in_wandb_group(_without_foreign_settings(current_config(config))))
    metric, folders = objective_metric(config), seed_folders(config, folder)
    if (sweeping or len(folders) > 1) and spawns_processes(config["trainer"]):
        raise RegrowError("a sweep cannot start DDP itself, as the processes would get different settings: use Slurm")
    worst, values = WORST_SCORES["min" in str(HydraConfig.get().sweeper.get("direction")).lower()], []
    for seed, path in folders.items():
        run = RunFolder(path, command_line("train"))
        try:
            wrote = train(config | {"seed": seed, "objective": config["objective"] | {"seeds": 1}}, run, console)
        except DivergedError as error:
            if not sweeping:
                raise
            console.print(f"{path}: {error}")
            return worst
        values.append(final_value(run, metric) if wrote and sweeping else math.nan)
    return worst if math.isnan(sum(values)) else sum(values) / len(values)


def _without_foreign_settings(config: dict[str, Any]) -> dict[str, Any]:
    """An experiment or debug=smoke may set what only another built-in algorithm has. The command line may not."""
    from regrow.parts import find_class
    from regrow.training.algorithms.base import Algorithm

    def settings(target: str) -> set[str]:
        return {field.name for field in fields(find_class(target, Algorithm))}

    foreign = set().union(*map(settings, ("ppo", "a2c", "grpo"))) - settings(config["algo"]["_target_"])
    for override in HydraConfig.get().overrides.task:
        group, _, key = override.partition("=")[0].lstrip("+").partition(".")
        if group == "algo" and key in foreign:
            raise RegrowError(f"algo={config['names']['algo']} has no setting {key}")
    return config | {"algo": {key: value for key, value in config["algo"].items() if key not in foreign}}


def _with_design_of_init(config: dict[str, Any], whole: bool) -> dict[str, Any]:
    """A merger needs the sizes and features that it was trained with, and for the `whole` model so does the policy.

    Parts and settings on the command line still hold.
    """
    from regrow.part_names import stable_name
    from regrow.segmentation.agent import Agent

    design = Agent.load(config["init"]).design
    if {stable_name(own["preprocessing"]["_target_"]) for own in (config["env"], design)} != {"region_graph"}:
        return config
    typed = [word.lstrip("+") for word in HydraConfig.get().overrides.task]
    parts = {name: design[name] for name in ("grower", "observation", "network")}
    parts["policy"] = design["head"] | {"action": design["action"]}
    parts = {name: own for name, own in parts.items() if whole and not any(w.startswith(f"{name}=") for w in typed)}
    names = {name: own["_target_"] for name, own in parts.items() if own["_target_"] != config[name]["_target_"]}
    starts = ("env.preprocessing.", *(f"{name}." for name in parts))
    merged = OmegaConf.merge(
        parts | {"env": config["env"] | {"preprocessing": design["preprocessing"]}, "names": config["names"] | names},
        OmegaConf.from_dotlist([word for word in typed if word.startswith(starts)]),
    )
    return config | {str(key): OmegaConf.to_container(own) for key, own in merged.items()}


def _saved_config(run: "RunFolder") -> dict[str, Any]:
    """The run's own config, with the values given on this command line."""
    config = run.read_config()
    for override in OverridesParser.create().parse_overrides(list(HydraConfig.get().overrides.task)):
        *groups, key = override.key_or_group.split(".")
        section = config
        for group in groups:
            section = section.get(group) or {}
        if key not in section or isinstance(section[key], dict):
            raise RegrowError(f"a resumed run keeps its {override.key_or_group}: change single values only")
        if key != "resume":
            section[key] = override.value()
    return config
