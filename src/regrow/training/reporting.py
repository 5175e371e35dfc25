"""Where each epoch's metrics go: metrics.csv, Lightning's loggers, and the terminal."""

import time
from pathlib import Path
from typing import Any

import pandas as pd
import pytorch_lightning as pl
from rich.console import Console

from regrow.io.atomic import atomic_write
from regrow.training.terminal import progress_bar


class Metrics(pl.Callback):
    """One row per epoch. The rows are part of the checkpoint, so a resumed run's file has no gap and no repeat.

    Lightning's CSVLogger would start the file afresh.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows: list[dict[str, float]] = []
        self.written = -float("inf")

    def on_train_start(self, trainer: pl.Trainer, module: Any) -> None:
        self.started = time.monotonic() - (self.rows[-1]["seconds"] if self.rows else 0)

    def on_train_epoch_end(self, trainer: pl.Trainer, module: Any) -> None:
        if not trainer.is_global_zero:
            return
        now = time.monotonic()
        self.rows.append({"step": module.steps, "seconds": round(now - self.started, 2), **module.metrics})
        for logger in trainer.loggers:
            logger.log_metrics(self.rows[-1], step=module.steps)
        if trainer.should_stop or now - self.written > 5 + len(self.rows) / 1000:  # long files less often
            with atomic_write(self.path) as file:
                pd.DataFrame(self.rows).to_csv(file, index=False)
            self.written = now

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rows = state_dict["rows"]


class TerminalProgress(pl.Callback):
    """A bar over the steps, and a line for each validation."""

    def __init__(self, console: Console) -> None:
        self.console, self.bar = console, progress_bar(console)

    def on_train_start(self, trainer: pl.Trainer, module: Any) -> None:
        self.task = self.bar.add_task("training", total=module.settings.total_steps, completed=module.steps)
        if trainer.is_global_zero and self.console.is_terminal:
            self.bar.start()

    def on_train_epoch_end(self, trainer: pl.Trainer, module: Any) -> None:
        metrics = module.metrics
        watched = "return" if "train/return" in metrics else "loss"
        status = f"{watched} {metrics[f'train/{watched}']:6.3f}  {metrics['train/steps_per_second']:6,.0f} steps/s"
        self.bar.update(self.task, completed=module.steps, description=status)
        if "val/reward" in metrics:
            scores = f"validation reward {metrics['val/reward']:.3f}  object PQ {metrics['val/object_pq']:.3f}"
            self.console.print(f"step {module.steps:9,}  {status}  {scores}")

    def teardown(self, trainer: pl.Trainer, module: Any, stage: str) -> None:
        self.bar.live.stop()

    def on_exception(self, trainer: pl.Trainer, module: Any, exception: BaseException) -> None:
        self.bar.live.stop()
