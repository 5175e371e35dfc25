"""Keep an Optuna study across calls, and print its best overrides."""

import shlex
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig, read_write

from regrow.errors import import_extra


class Study(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        """Hydra's sweeper runs `n_trials` more on every call. Make that the total instead."""
        optuna = import_extra("optuna", "sweeps")
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sweeper = config.hydra.sweeper
        Path(config.hydra.sweep.dir).mkdir(parents=True, exist_ok=True)
        self.study = optuna.create_study(
            study_name=sweeper.study_name,
            storage=sweeper.storage,
            direction="maximize",
            load_if_exists=True,
        )
        self.overrides = sorted(config.hydra.overrides.task)
        done = sum(trial.value is not None for trial in self.study.trials)
        earlier = self.study.user_attrs.get("overrides")
        if done and earlier != self.overrides:
            # Hydra turns an Exception from a callback into a warning and carries on.
            raise SystemExit(
                f"regrow: error: the study in {config.hydra.sweep.dir} searched with {' '.join(earlier)}:"
                " give this search its own hydra.sweeper.study_name"
            )
        self.study.set_user_attr("overrides", self.overrides)
        with read_write(sweeper):
            sweeper.n_trials = max(0, sweeper.n_trials - done)

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        best = self.study.best_trial
        fixed = [word for word in self.overrides if word.partition("=")[0] not in {"search", *best.params}]
        found = [f"{key}={value}" for key, value in best.params.items()]
        print(f"Best validation reward {best.value:.4f}, in trial {best.number}:")
        print(shlex.join(["regrow", "train", *fixed, *found]))
