"""A Lightning trainer, with the callbacks that every stage of a run shares."""

import logging
import signal
import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import pytorch_lightning as pl
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException
from rich.console import Console

from regrow.errors import RegrowError
from regrow.evaluation.scoring import Outcome
from regrow.segmentation.agent import Agent
from regrow.training.assembly import Config
from regrow.training.checkpoints import AtomicCheckpointIO, Checkpoints
from regrow.training.reporting import Metrics, TerminalProgress
from regrow.training.run_folder import RunFolder
from regrow.training.validation import Validation


def make_trainer(options: Config, folder: Path) -> pl.Trainer:
    """A quiet Lightning trainer that runs until the module stops it."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    try:
        return pl.Trainer(
            **options,
            max_epochs=-1,
            default_root_dir=folder,
            plugins=[AtomicCheckpointIO()],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise RegrowError(f"trainer: {error}") from error


def spawns_processes(options: Config) -> bool:
    """Whether a trainer with these options would start its other processes by repeating the command."""
    trainer = make_trainer(options, Path())
    environment = getattr(trainer.strategy, "cluster_environment", None)
    return trainer.num_devices > 1 and environment is not None and not environment.creates_processes_externally


def fit(
    trainer: pl.Trainer,
    module: pl.LightningModule,
    play: Callable[[], Iterable[Outcome]],
    config: Config,
    run: RunFolder,
    console: Console,
    export: Agent | None = None,
) -> None:
    """Train `module` in `run`, or go on from its checkpoint. `play` gives the outcomes on the validation scenes."""
    trainer.callbacks += [  # type: ignore[attr-defined]
        Validation(play, config["validations"]),
        Metrics(run.metrics),
        TerminalProgress(console),
        Checkpoints(run, export, config["checkpoint_seconds"]),
    ]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")  # advice on data loaders
        try:
            trainer.fit(module, ckpt_path=run.checkpoint if run.checkpoint.exists() else None)
        except SIGTERMException:  # its exit status of 0 would tell a scheduler that the run is done
            sys.exit(128 + signal.SIGTERM)
        except SystemExit as stop:
            if isinstance(stop.__context__, KeyboardInterrupt):  # which Lightning turns into a silent failure
                raise KeyboardInterrupt from stop
            raise
