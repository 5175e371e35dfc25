"""One training run, from its config to its folder."""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import cache, partial
from pathlib import Path

import pandas as pd
import pytorch_lightning as pl
import torch
from pytorch_lightning.loggers import WandbLogger
from rich.console import Console

from regrow.env.rewards.base import Reward
from regrow.env.vector import RegionGrowingVectorEnv
from regrow.errors import require_count
from regrow.evaluation.scoring import play_scenes, score_table, write_scores
from regrow.evaluation.seen_scenes import fingerprints
from regrow.io.model_file import provenance
from regrow.parallel import thread_map
from regrow.parts import build
from regrow.plots.picture import save_picture
from regrow.preprocessing.dataset import Oversegmented, Prepared, load_graphs, load_patches
from regrow.preprocessing.regions.preprocessing import RegionPreprocessing
from regrow.segmentation.agent import Agent
from regrow.training.algorithms.base import Algorithm
from regrow.training.assembly import make_agent, scene_entries, training_data
from regrow.training.fitting import fit
from regrow.training.gain import report_gain
from regrow.training.imitation import imitate_search
from regrow.training.learner import Learner
from regrow.training.merger_stage import fit_merger
from regrow.training.run_folder import RunFolder
from regrow.training.settings import Config
from regrow.training.terminal import counting
from regrow.training.trainers import make_trainer
from regrow.training.validation import means
from regrow.training.wandb_run import log_model, log_results, wandb_run


def train(config: Config, run: RunFolder, console: Console) -> bool:
    """Train, or go on from the folder's checkpoint. Return whether this is the process that wrote the results."""
    trainer = make_trainer(config["trainer"], run.path)
    console.quiet = not trainer.is_global_zero
    with run.claimed() if trainer.is_global_zero else nullcontext(), ExitStack() as stack:
        run.check_same_run(config)

        @cache  # opened when the first stage begins, so that a job that is refused leaves nothing behind
        def logger() -> WandbLogger | None:
            opened = stack.enter_context(wandb_run(run.path, config, "train")) if trainer.is_global_zero else None
            return None if opened is None else WandbLogger(experiment=opened)

        _train(trainer, config, run, console, logger)
    return trainer.is_global_zero


def _train(
    trainer: pl.Trainer, config: Config, run: RunFolder, console: Console, logger: Callable[[], WandbLogger | None]
) -> None:
    require_count("validations", config["validations"])
    if config["max_scenes"] is not None:
        require_count("max_scenes", config["max_scenes"])
    torch.manual_seed(config["seed"])
    start = run.model if run.model.exists() else config["init"]
    agent = make_agent(config, start)
    algorithm, reward = build(config["algo"], Algorithm), build(config["reward"], Reward)

    training = scene_entries(config["scenes"], "train", config["max_scenes"])
    held_out = scene_entries(config["validation_scenes"] or config["scenes"], "validation", config["max_scenes"])
    cache_dir = Path(config["cache_dir"]).expanduser() if config["cache_dir"] else None
    preprocessing = agent.task.preprocessing
    verb = "Resuming" if run.checkpoint.exists() or run.merger.checkpoint.exists() else "Training"
    console.print(f"{verb} in {run.path}. Scenes: {len(training)} to train on, {len(held_out)} to validate on")
    scenes = list(thread_map(lambda entry: Oversegmented(entry.load(), preprocessing), held_out))
    before = None
    if config["init"] is not None and trainer.is_global_zero and not run.checkpoint.exists():
        before = score_table(play_scenes(agent, (scene.prepare() for scene in scenes)), clustering=False)
    if isinstance(preprocessing, RegionPreprocessing):
        with counting(console, "oversegmenting scenes", len(training)) as tick:
            patches = load_patches(training, preprocessing.oversegmentation, cache_dir, tick)
        graph, truth = fit_merger(preprocessing, patches, scenes, config, run, console, logger)
    else:
        with counting(console, "preparing scenes", len(training)) as tick:
            graph, truth = load_graphs(training, preprocessing, cache_dir, tick)
    validation = [scene.prepare() for scene in scenes]
    env = RegionGrowingVectorEnv(agent.task, graph, truth, reward, config["env"]["num_envs"])
    algorithm.check(env)
    if config["imitation"]["episodes"] and not run.checkpoint.exists():
        gamma = getattr(algorithm, "gamma", 1.0)
        with counting(console, "searching", config["imitation"]["episodes"]) as tick:
            imitate_search(agent, graph, truth, reward, gamma, config["seed"], tick, **config["imitation"])

    if trainer.is_global_zero:
        run.write_config(config)
        if before is not None:
            write_scores(run.scores_before, before)
        agent.provenance = provenance(run.commands(), training_data(config, training, start))
    trainer.logger = logger()
    learner = Learner(agent.policy, env, algorithm, config["seed"])
    fit(
        trainer,
        learner,
        partial(play_scenes, agent, validation),
        config,
        run,
        console,
        agent,
        None if before is None else means(before),
    )
    if trainer.is_global_zero:
        scores = _report(run, validation, logger(), console)
        if run.scores_before.exists():
            learned = set(agent.provenance["data"]["fingerprints"])
            seen = [own in learned for own in fingerprints(held_out, config["validation_scenes"] or config["scenes"])]
            console.print(report_gain(run, scores, seen))


def _report(run: RunFolder, scenes: list[Prepared], logger: WandbLogger | None, console: Console) -> pd.DataFrame:
    """Score the exported model, just as `regrow evaluate` would, and draw its first validation scene."""
    outcomes = list(play_scenes(Agent.load(run.model), scenes))
    scores = score_table(outcomes)
    write_scores(run.validation, scores)
    (scene, labels), picture = outcomes[0], run.path / "validation.png"
    save_picture(picture, scene.cloud.xyz, labels, f"{scene.name}: reward {scores['reward'].iloc[0]:.2f}")
    if logger is not None:
        log_results(logger.experiment, scores, outcomes)
        log_model(logger.experiment, run.model)
    console.print(f"Validation reward {scores['reward'].mean():.4f}\nModel: {run.model}\nPicture: {picture}")
    return scores
