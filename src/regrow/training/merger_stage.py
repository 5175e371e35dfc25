"""The first stage of a run with `env=regions`."""

from collections.abc import Iterable

from rich.console import Console

from regrow.env.cutting import Patches
from regrow.env.dataset import CutScene
from regrow.env.graph import Truth
from regrow.env.region_preprocessing import RegionPreprocessing
from regrow.errors import RegrowError
from regrow.evaluation.merge_cuts import cut_at_threshold
from regrow.evaluation.scoring import Outcome
from regrow.parts import build
from regrow.training.assembly import Config
from regrow.training.fitting import fit, make_trainer
from regrow.training.merger_training import MergerSettings, MergerTraining
from regrow.training.run_folder import RunFolder


def fit_merger(
    preprocessing: RegionPreprocessing,
    patches: list[tuple[Patches, Truth]],
    scenes: list[CutScene],
    config: Config,
    run: RunFolder,
    console: Console,
) -> list[tuple[Patches, Truth]]:
    """Train the merger in the run's subfolder, and return the scenes that are left for the policy."""
    if "merger" not in config:
        raise RegrowError("env=regions needs merger=learn, with merger.total_steps=0 to keep that of init=")
    settings = build(config["merger"], MergerSettings)
    if not settings.total_steps and config["init"] is None:
        raise RegrowError("merger.total_steps=0 needs init= to name a model with a trained merger")
    kept = int(len(patches) * settings.agent_share)
    if settings.total_steps:
        trainer = make_trainer(config["trainer"] | {"max_time": None}, run.path)
        if trainer.world_size > 1:
            raise RegrowError(
                "the merger trains in one process: train it first, then pass init= and merger.total_steps=0"
            )
        run.write_config(config)
        module = MergerTraining(preprocessing.merger, patches[kept:], settings, config["seed"], config["init"] is None)

        def play() -> Iterable[Outcome]:
            return (Outcome(each.scene, cut_at_threshold(preprocessing.nodes_of(each.cuts[0]))) for each in scenes)

        fit(trainer, module, play, config, run.merger, console)
    return patches[:kept] or patches
