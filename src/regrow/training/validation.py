"""Score the model on fixed scenes while it trains."""

from collections.abc import Callable, Iterable
from typing import Any

import pytorch_lightning as pl

from regrow.evaluation.scoring import Outcome, score_table


class Validation(pl.Callback):
    """Adds the mean scores to the epoch's metrics, `count` times in the run and at its end."""

    def __init__(self, play: Callable[[], Iterable[Outcome]], count: int) -> None:
        self.play, self.count = play, count

    def on_train_epoch_start(self, trainer: pl.Trainer, module: Any) -> None:
        self.part = self._part(module)

    def on_train_epoch_end(self, trainer: pl.Trainer, module: Any) -> None:
        if trainer.is_global_zero and (trainer.should_stop or self._part(module) > self.part):
            scores = score_table(self.play(), clustering=False)
            module.metrics |= {f"val/{name}": float(value) for name, value in scores.mean().items()}

    def _part(self, module: Any) -> int:
        return int(module.steps * self.count // module.settings.total_steps)
