"""Score the greedy policy on fixed scenes while it trains."""

from collections.abc import Sequence
from typing import Any

import pytorch_lightning as pl

from regrow.env.dataset import Prepared
from regrow.evaluation.scoring import play_scenes, score_table
from regrow.segmentation.agent import Agent


class Validation(pl.Callback):
    """Adds the mean scores to the epoch's metrics, `count` times in the run and at its end."""

    def __init__(self, agent: Agent, scenes: Sequence[Prepared], count: int) -> None:
        self.agent, self.scenes, self.count = agent, scenes, count

    def on_train_epoch_start(self, trainer: pl.Trainer, ppo: Any) -> None:
        self.part = self._part(ppo)

    def on_train_epoch_end(self, trainer: pl.Trainer, ppo: Any) -> None:
        if trainer.is_global_zero and (trainer.should_stop or self._part(ppo) > self.part):
            scores = score_table(play_scenes(self.agent, self.scenes), clustering=False)
            ppo.metrics |= {f"val/{name}": float(value) for name, value in scores.mean().items()}

    def _part(self, ppo: Any) -> int:
        return int(ppo.steps * self.count // ppo.settings.total_steps)
