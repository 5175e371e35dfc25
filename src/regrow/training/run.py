"""One training run, from its config to its folder."""

import logging
import warnings
from functools import partial
from pathlib import Path

import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from rich.console import Console

from regrow.env.dataset import Prepared, load_graphs, prepare
from regrow.env.rewards.base import Reward
from regrow.env.vector import RegionGrowingVectorEnv
from regrow.errors import RegrowError, require_count
from regrow.evaluation.scoring import play_scenes, score_table, write_scores
from regrow.parallel import thread_map
from regrow.parts import build
from regrow.plots.picture import save_picture
from regrow.segmentation.agent import Agent
from regrow.training.assembly import Config, agent_design, import_modules, scene_entries
from regrow.training.checkpoints import AtomicCheckpointIO, Checkpoints
from regrow.training.imitation import imitate_search
from regrow.training.ppo import PPO, PPOSettings
from regrow.training.reporting import Metrics, TerminalProgress
from regrow.training.run_folder import RunFolder
from regrow.training.terminal import progress_bar
from regrow.training.validation import Validation
from regrow.training.wandb_run import log_results, wandb_logger


def train(config: Config, run: RunFolder, console: Console) -> float:
    """Train, or go on from the folder's checkpoint. Return the final mean reward on the validation scenes."""
    run.check_same_run(config)
    resuming = run.checkpoint.exists()
    import_modules(config)
    require_count("seed", config["seed"], 0)
    require_count("validations", config["validations"])
    torch.manual_seed(config["seed"])
    agent = Agent(agent_design(config))
    settings, reward = build(config["algo"], PPOSettings), build(config["reward"], Reward)
    trainer = make_trainer(config["trainer"], run.path)
    console.quiet = not trainer.is_global_zero

    training = scene_entries(config["scenes"], "train", config["max_scenes"])
    held_out = scene_entries(config["validation_scenes"] or config["scenes"], "validation", config["max_scenes"])
    cache_dir = Path(config["cache_dir"]).expanduser() if config["cache_dir"] else None
    with progress_bar(console) as bar:
        preprocessing = agent.task.preprocessing
        tick = partial(bar.advance, bar.add_task("preparing scenes", total=len(training)))
        graph, truth = load_graphs(training, preprocessing, cache_dir, tick)
        validation = list(thread_map(lambda entry: prepare(entry.load(), preprocessing), held_out))
        env = RegionGrowingVectorEnv(agent.task, graph, truth, reward, config["env"]["num_envs"])
        if config["imitation"]["episodes"] and not resuming:
            tick = partial(bar.advance, bar.add_task("searching", total=config["imitation"]["episodes"]))
            imitate_search(agent, graph, truth, reward, settings.gamma, config["seed"], tick, **config["imitation"])

    verb = "Resuming" if resuming else "Training"
    console.print(f"{verb} on {len(training)} scenes, validating on {len(validation)}, in {run.path}")
    if trainer.is_global_zero:
        run.write_config(config)
    trainer.callbacks[:0] = [  # type: ignore[attr-defined]
        Validation(agent, validation, config["validations"]),
        Metrics(run.metrics),
        TerminalProgress(console),
        Checkpoints(run, agent, config["checkpoint_seconds"]),
    ]
    with wandb_logger(run.path, config, trainer.is_global_zero) as logger, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")  # advice on data loaders
        trainer.logger = logger
        trainer.fit(PPO(agent.policy, env, settings, config["seed"]), ckpt_path=run.checkpoint if resuming else None)
        return _report(run, validation, logger, console) if trainer.is_global_zero else float("nan")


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
