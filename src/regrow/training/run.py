"""One training run, from its config to its folder."""

import logging
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from rich.console import Console

from regrow.cloud import Scene
from regrow.env.cutting import Patches
from regrow.env.dataset import Prepared, assemble_graphs, load_graphs, load_patches, prepare
from regrow.env.graph import Truth
from regrow.env.region_preprocessing import RegionPreprocessing
from regrow.env.rewards.base import Reward
from regrow.env.vector import RegionGrowingVectorEnv
from regrow.errors import RegrowError, require_count
from regrow.evaluation.merge_cuts import cut_at_threshold
from regrow.evaluation.scoring import Outcome, play_scenes, score_table, write_scores
from regrow.parallel import thread_map
from regrow.parts import build
from regrow.plots.picture import save_picture
from regrow.segmentation.agent import Agent
from regrow.training.assembly import Config, import_modules, make_agent, scene_entries
from regrow.training.checkpoints import AtomicCheckpointIO, Checkpoints
from regrow.training.imitation import imitate_search
from regrow.training.merger_training import MergerSettings, MergerTraining
from regrow.training.ppo import PPO, PPOSettings
from regrow.training.reporting import Metrics, TerminalProgress
from regrow.training.run_folder import RunFolder
from regrow.training.terminal import counting
from regrow.training.validation import Validation
from regrow.training.wandb_run import log_results, wandb_logger


def train(config: Config, run: RunFolder, console: Console) -> float:
    """Train, or go on from the folder's checkpoint. Return the final mean reward on the validation scenes."""
    run.check_same_run(config)
    import_modules(config)
    require_count("seed", config["seed"], 0)
    require_count("validations", config["validations"])
    torch.manual_seed(config["seed"])
    agent = make_agent(config)
    settings, reward = build(config["algo"], PPOSettings), build(config["reward"], Reward)
    trainer = make_trainer(config["trainer"], run.path)
    console.quiet = not trainer.is_global_zero

    training = scene_entries(config["scenes"], "train", config["max_scenes"])
    held_out = scene_entries(config["validation_scenes"] or config["scenes"], "validation", config["max_scenes"])
    cache_dir = Path(config["cache_dir"]).expanduser() if config["cache_dir"] else None
    preprocessing = agent.task.preprocessing
    verb = "Resuming" if run.checkpoint.exists() else "Training"
    console.print(f"{verb} in {run.path}. Scenes: {len(training)} to train on, {len(held_out)} to validate on")
    scenes = list(thread_map(lambda entry: entry.load(), held_out))
    if isinstance(preprocessing, RegionPreprocessing):
        with counting(console, "cutting scenes", len(training)) as tick:
            patches = load_patches(training, preprocessing.cutter, cache_dir, tick)
        patches = _fit_merger(agent, patches, scenes, config, run, console)
        with counting(console, "merging scenes", len(patches)) as tick:
            graph, truth = assemble_graphs(patches, preprocessing, tick)
    else:
        with counting(console, "preparing scenes", len(training)) as tick:
            graph, truth = load_graphs(training, preprocessing, cache_dir, tick)
    validation = [prepare(scene, preprocessing) for scene in scenes]
    env = RegionGrowingVectorEnv(agent.task, graph, truth, reward, config["env"]["num_envs"])
    if config["imitation"]["episodes"] and not run.checkpoint.exists():
        with counting(console, "searching", config["imitation"]["episodes"]) as tick:
            imitate_search(agent, graph, truth, reward, settings.gamma, config["seed"], tick, **config["imitation"])

    if trainer.is_global_zero:
        run.write_config(config)
    with wandb_logger(run.path, config, trainer.is_global_zero) as logger:
        trainer.logger = logger
        ppo = PPO(agent.policy, env, settings, config["seed"])
        _fit(trainer, ppo, agent, partial(play_scenes, agent, validation), config, run, console)
        return _report(run, validation, logger, console) if trainer.is_global_zero else float("nan")


def _fit(
    trainer: pl.Trainer,
    module: pl.LightningModule,
    agent: Agent,
    play: Callable[[], Iterable[Outcome]],
    config: Config,
    run: RunFolder,
    console: Console,
) -> None:
    trainer.callbacks += [  # type: ignore[attr-defined]
        Validation(play, config["validations"]),
        Metrics(run.metrics),
        TerminalProgress(console),
        Checkpoints(run, agent, config["checkpoint_seconds"]),
    ]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")  # advice on data loaders
        trainer.fit(module, ckpt_path=run.checkpoint if run.checkpoint.exists() else None)


def _fit_merger(
    agent: Agent,
    patches: list[tuple[Patches, Truth]],
    scenes: list[Scene],
    config: Config,
    run: RunFolder,
    console: Console,
) -> list[tuple[Patches, Truth]]:
    """Train the agent's merger in the run's subfolder, and return the scenes that are left for its policy."""
    if "merger" not in config:
        raise RegrowError("env=regions needs merger=learn, with merger.total_steps=0 to keep that of init=")
    settings, preprocessing = build(config["merger"], MergerSettings), agent.task.preprocessing
    assert isinstance(preprocessing, RegionPreprocessing)
    kept = int(len(patches) * settings.agent_share)
    if settings.total_steps:
        trainer = make_trainer(config["trainer"] | {"max_time": None}, run.path)
        if trainer.world_size > 1:
            raise RegrowError(
                "the merger trains in one process: train it first, then pass init= and merger.total_steps=0"
            )
        run.write_config(config)
        cuts = [preprocessing.cutter(scene.cloud) for scene in scenes]
        module = MergerTraining(preprocessing.merger, patches[kept:], settings, config["seed"], config["init"] is None)

        def play() -> Iterable[Outcome]:
            return (
                Outcome(scene, cut_at_threshold(preprocessing, cut)) for scene, cut in zip(scenes, cuts, strict=True)
            )

        _fit(trainer, module, agent, play, config, run.merger, console)
    return patches[:kept] or patches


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


def _report(run: RunFolder, scenes: list[Prepared], logger: pl.loggers.WandbLogger | None, console: Console) -> float:
    """Score the exported model, just as `regrow evaluate` would, and draw its first validation scene."""
    outcomes = list(play_scenes(Agent.load(run.model), scenes))
    scores = score_table(outcomes)
    write_scores(run.path / "validation.csv", scores)
    (scene, labels), picture = outcomes[0], run.path / "validation.png"
    save_picture(picture, scene.cloud.xyz, labels, f"{scene.name}: reward {scores['reward'].iloc[0]:.2f}")
    if logger is not None:
        log_results(logger, scores, outcomes)
    console.print(f"Validation reward {scores['reward'].mean():.4f}\nModel: {run.model}\nPicture: {picture}")
    return float(scores["reward"].mean())
