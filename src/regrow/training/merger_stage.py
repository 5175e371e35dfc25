"""The first stage of a run with `env=regions`."""

from collections.abc import Callable, Iterable

from pytorch_lightning.loggers import Logger
from rich.console import Console

from regrow.errors import RegrowError
from regrow.evaluation.scoring import Outcome
from regrow.evaluation.without_agent import cut_at_threshold
from regrow.parts import build
from regrow.preprocessing.dataset import Oversegmented, StoredPatches
from regrow.preprocessing.framing import ScanOptions
from regrow.preprocessing.graph import Graph, pack
from regrow.preprocessing.regions.preprocessing import RegionPreprocessing
from regrow.preprocessing.truth import Truth, regroup_truth
from regrow.training.assembly import Config
from regrow.training.fitting import fit
from regrow.training.merger_augmentation import varied
from regrow.training.merger_calibration import calibrate
from regrow.training.merger_training import MergerSettings, MergerTraining
from regrow.training.run_folder import RunFolder
from regrow.training.terminal import counting
from regrow.training.trainers import make_trainer


def fit_merger(
    preprocessing: RegionPreprocessing,
    patches: list[StoredPatches],
    scenes: list[Oversegmented],
    config: Config,
    run: RunFolder,
    console: Console,
    logger: Callable[[], Logger | None],
) -> tuple[Graph, Truth]:
    """Train the merger in the run's subfolder, and return the scenes that are left for the policy, merged."""
    if "merger" not in config:
        raise RegrowError("env=regions needs merger=learn, with merger.total_steps=0 to keep that of init=")
    settings = build(config["merger"], MergerSettings)
    if not settings.total_steps and config["init"] is None:
        raise RegrowError("merger.total_steps=0 needs init= to name a model with a trained merger")
    kept = int(len(patches) * settings.agent_share)
    if settings.total_steps:
        options = config["trainer"] | {"max_time": None}
        if str(options.get("precision")).startswith("16"):  # its update would clip the scaled gradient
            options["precision"] = "32-true"
        trainer = make_trainer(options, run.path)
        if trainer.world_size > 1:
            raise RegrowError(
                "the merger trains in one process: train it first, then pass init= and merger.total_steps=0"
            )
        run.write_config(config)
        module = MergerTraining(preprocessing, patches[kept:], settings, config["seed"], config["init"] is None)

        def play() -> Iterable[Outcome]:
            for each in scenes:
                yield Outcome(each.scene, cut_at_threshold(preprocessing.merge(each.parts[:1], ScanOptions())))

        trainer.logger = logger()
        fit(trainer, module, play, config, run.merger, console)
        if settings.calibrate:
            with counting(console, "calibrating", kept) as tick:
                calibrate(preprocessing, (stored.load() for stored in patches[:kept]), config["seed"], tick)
    graphs, truths, left = [], [], patches[:kept] or patches
    with counting(console, "merging scenes", len(left)) as tick:
        for scene in (stored.load() for stored in left):
            graph, base = preprocessing.merge_patches(varied(scene.patches))
            graphs.append(graph)
            truths.append(regroup_truth(scene.truth, base.of_patch))
            tick()
    return pack(graphs), pack(truths)
