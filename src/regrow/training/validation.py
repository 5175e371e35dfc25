"""Score the model on fixed scenes while it trains."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
import pytorch_lightning as pl

from regrow.evaluation.scoring import Outcome, score_table


def mean_scores(outcomes: Iterable[Outcome]) -> dict[str, float]:
    return means(score_table(outcomes, clustering=False))


def means(scores: pd.DataFrame) -> dict[str, float]:
    return {f"val/{name}": float(value) for name, value in scores.mean().items()}


class Validation(pl.Callback):
    """Adds the mean scores to the epoch's metrics, `count` times in the run and at its end."""

    def __init__(self, play: Callable[[], Iterable[Outcome]], count: int) -> None:
        self.play, self.count = play, count

    def on_train_epoch_start(self, trainer: pl.Trainer, module: Any) -> None:
        self.part = self._part(module)

    def on_train_epoch_end(self, trainer: pl.Trainer, module: Any) -> None:
        if trainer.is_global_zero and (trainer.should_stop or self._part(module) > self.part):
            module.metrics |= mean_scores(self.play())

    def _part(self, module: Any) -> int:
        return int(module.steps * self.count // module.settings.total_steps)
