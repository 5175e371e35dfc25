"""One W&B run per training run: config, curves, a per-scene table and 3-D segmentations."""

import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from regrow.errors import RegrowError, require_choice
from regrow.io.palette import segment_colours

if TYPE_CHECKING:  # both import torch, which training a classifier does without
    from pytorch_lightning.loggers import WandbLogger

    from regrow.evaluation.scoring import Outcome

SHOWN_SCENES, SHOWN_POINTS = 4, 20_000


@contextmanager
def wandb_logger(folder: Path, config: Mapping[str, Any], first_process: bool) -> Iterator["WandbLogger | None"]:
    """`wandb_run` as a Lightning logger, in the first process alone."""
    from pytorch_lightning.loggers import WandbLogger

    with wandb_run(folder, config) if first_process else nullcontext() as run:
        yield None if run is None else WandbLogger(experiment=run)


@contextmanager
def wandb_run(folder: Path, config: Mapping[str, Any]) -> Iterator[Any]:
    """Yield the run that `config` asks for, or None, and close it so that the next job of a sweep gets its own."""
    options = config["logger"]["wandb"]
    if options is None:
        yield None
        return
    require_choice("logger.wandb.mode", options["mode"], ("offline", "online", "disabled"))
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # on by default, even offline
    os.environ.setdefault("WANDB_SILENT", str(options["mode"] != "online").lower())
    if not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111 (pathlib's raises where there is no home)
        for name in ("WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR"):
            os.environ.setdefault(name, str(folder / "wandb"))
    import wandb

    # The id lives in the folder, so that a resumed run continues its curves.
    defaults = {"name": "/".join(folder.parts[-2:]), "id": _run_id(folder), "config": dict(config), "dir": folder}
    try:
        run = wandb.init(**defaults | options, resume="allow" if options["mode"] == "online" else None)
    except wandb.errors.Error as error:
        raise RegrowError(f"W&B: {error}") from error
    failed = True
    try:
        run.define_metric("*", step_metric="step")
        yield run
        failed = False
    finally:
        run.finish(exit_code=int(failed))


def _run_id(folder: Path) -> str:
    earlier = sorted(folder.glob("wandb/*run-*/run-*.wandb"))
    return earlier[0].stem.removeprefix("run-") if earlier else secrets.token_hex(6)


def log_results(logger: "WandbLogger", scores: pd.DataFrame, outcomes: Sequence["Outcome"]) -> None:
    import wandb

    media: dict[str, Any] = {"val/scenes": wandb.Table(dataframe=scores.reset_index())}
    for index, (scene, labels) in enumerate(outcomes[:SHOWN_SCENES]):
        rows = np.flatnonzero(np.isfinite(scene.cloud.xyz).all(axis=1))
        rows = rows[:: 1 + len(rows) // SHOWN_POINTS]
        xyz = scene.cloud.xyz[rows] - np.median(scene.cloud.xyz[rows], axis=0)
        points = np.column_stack([xyz.round(4), segment_colours(labels[rows])])
        media[f"val/segmentation_{index}"] = wandb.Object3D(points, caption=scene.name)
    logger.experiment.log(media)
