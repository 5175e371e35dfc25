"""The groups of `regrow train`, and runs on other people's machines."""

import os
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from hydra import compose, initialize_config_module
from omegaconf import OmegaConf
from pytorch_lightning.plugins.environments import LightningEnvironment

from commands import refusal, succeed
from regrow.errors import RegrowError
from regrow.evaluation.run_config import current_config
from regrow.io import write_scene
from regrow.segmentation.agent import Agent
from regrow.training.overrides import for_hydra
from regrow.training.trainers import make_trainer
from shapes import ball_room

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pictures")]


@pytest.fixture(scope="module")
def quick(folder_of):
    scenes = folder_of(ball_room(seed, jitter=0.4) for seed in range(2))
    return ["train", f"scenes.path={scenes}", "debug=smoke", "logger=csv"]


def observation_of(*overrides):
    with initialize_config_module("regrow.conf", version_base="1.3"):
        config = compose("train", for_hydra(["scenes.path=.", *overrides]), return_hydra_config=True)
    groups = {
        name: OmegaConf.to_container(config[name], resolve=True) for name in ("env", "network", "observation", "algo")
    }
    return current_config(groups | {"names": {"observation": config.hydra.runtime.choices.observation}})["observation"]


@pytest.mark.parametrize(
    ("overrides", "name", "count"),
    [
        *((f"network={net}", "free_points", 128) for net in ("pointnet", "ldgcnn", "voxel3d", "point_transformer")),
        ("network=pointnet_paper", "paper_points", 1024),
        ("network=pointnet_paper observation.count=64", "paper_points", 64),
        ("network=pointnet_paper observation=free_points", "free_points", 128),
        ("network=voxel3d_paper", "voxels", 128),
        ("network.observation.count=32", "free_points", 32),
        ("experiment=finetune network=pointnet", "candidate_regions", 8),
        ("experiment=finetune network=ldgcnn_paper", "candidate_regions", 8),
    ],
)
def test_a_network_changes_the_observation_only_if_it_names_one_and_nothing_else_does(overrides, name, count):
    observation = observation_of(*overrides.split())
    assert (observation["_target_"], observation["count"]) == (name, count)


@pytest.mark.slow
@pytest.mark.parametrize("network", ["pointnet", "ldgcnn", "voxel3d", "point_transformer"])
def test_every_small_network_runs_on_regions(quick, tmp_path, network):
    succeed(*quick, "experiment=finetune", "merger.total_steps=0", f"network={network}", f"hydra.run.dir={tmp_path}")
    design = Agent.load(tmp_path).design
    assert (design["network"]["_target_"], design["observation"]) == (network, Agent.load().design["observation"])


@pytest.mark.parametrize("algo", ["a2c", "grpo"])
def test_other_algorithms_resume_as_if_unbroken(quick, tmp_path, algo):
    settings = [*quick, f"algo={algo}", "algo.anneal=false"]
    succeed(*settings, f"hydra.run.dir={tmp_path / 'whole'}")
    succeed(*settings, "algo.total_steps=8", f"hydra.run.dir={tmp_path / 'broken'}")
    succeed("train", f"resume={tmp_path / 'broken'}", "algo.total_steps=64")
    whole, broken = (Agent.load(tmp_path / name).policy.state_dict().values() for name in ("whole", "broken"))
    assert all(map(torch.equal, whole, broken))
    assert "minibatch_size" not in yaml.safe_load((tmp_path / "whole" / "config.yaml").read_text())["algo"]


def test_settings_that_do_not_suit_an_algorithm_are_named(quick, tmp_path):
    run = [*quick, f"hydra.run.dir={tmp_path / 'run'}"]
    assert "algo=a2c has no setting epochs" in refusal(*run, "algo=a2c", "algo.epochs=2")
    assert "must divide env.num_envs" in refusal(*run, "algo=grpo", "algo.group_size=3")
    assert not list(tmp_path.iterdir())


OWN_PARTS = """
import pytorch_lightning as pl
from torch import nn
from regrow.networks.pointnet import PointNet

class Noisy(PointNet):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.noise = nn.Sequential(nn.BatchNorm1d(128), nn.Dropout(0.5))

    def forward(self, observations, candidates=True):
        return super().forward({"points": self.noise(observations["points"])}, candidates)

class Notes(pl.Callback):
    def __init__(self, path):
        self.path = path

    def on_train_epoch_end(self, trainer, module):
        with open(self.path, "a") as file:
            print(float(trainer.callback_metrics["train/entropy"]), file=file)
"""


def test_own_callbacks_run_and_dropout_is_off_in_evaluation(quick, tmp_path, monkeypatch):
    (tmp_path / "own_parts.py").write_text(OWN_PARTS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    own = ["imports=[own_parts]", "network._target_=own_parts.Noisy", "hydra.run.dir=run"]
    succeed(*quick, *own, "+trainer.callbacks=[{_target_:own_parts.Notes,path:notes.txt}]")
    metrics = pd.read_csv("run/metrics.csv")
    assert list(map(float, Path("notes.txt").read_text().split())) == pytest.approx(metrics["train/entropy"].tolist())
    assert Agent.load("run").policy.network.noise[0].num_batches_tracked == 4  # the updates, and no other pass

    for name in "ab":
        succeed("evaluate", "model=run", quick[1], "split=validation", f"hydra.run.dir={name}")
    assert Path("a/scores.csv").read_text() == Path("b/scores.csv").read_text()
    assert pd.read_csv("a/scores.csv")["reward"].iloc[0] == pytest.approx(metrics["val/reward"].iloc[-1])


def test_scenes_that_a_model_or_its_start_trained_on_stay_out_of_the_mean(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("abc"):
        write_scene(Path(f"all/{name}.npz"), ball_room(seed, jitter=0.4))
    for name, init in ("a", "null"), ("b", "a"):
        Path(f"copy of {name}.npz").write_bytes(Path(f"all/{name}.npz").read_bytes())
        own = [f"scenes.path=copy of {name}.npz", "scenes.validation_share=0", f"init={init}"]
        succeed("train", *own, "debug=smoke", "logger=csv", f"hydra.run.dir={name}")
    Path("b/model.safetensors").rename("alone.safetensors")
    succeed("evaluate", "model=alone.safetensors", "scenes.path=all", "hydra.run.dir=scores")
    scores = pd.read_csv("scores/scores.csv", index_col="scene")
    assert scores["trained_on"].iloc[:3].tolist() == [1, 1, 0] and scores.loc["mean"].equals(
        scores.loc["c"].rename("mean")
    )
    assert "trained on 2 of these 3 scenes" in capsys.readouterr().out


def test_metrics_that_another_program_holds_do_not_end_the_run(quick, tmp_path, monkeypatch, capsys):
    replace = Path.replace

    def as_on_windows(source, target):
        if target.name == "metrics.csv":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        succeed(*quick, f"hydra.run.dir={tmp_path}")
    assert (tmp_path / "validation.csv").exists() and capsys.readouterr().err.count("Training goes on") == 1
    succeed("train", f"resume={tmp_path}")
    assert pd.read_csv(tmp_path / "metrics.csv")["step"].tolist() == [32, 64]


@pytest.fixture
def slurm(monkeypatch):
    def allocate(**variables):
        usual = {"JOB_ID": 1234, "JOB_NAME": "job", "NTASKS": 1, "NNODES": 1, "PROCID": 0, "LOCALID": 0, "NODEID": 0}
        for name, value in (usual | variables).items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))

    return allocate


def test_under_slurm_ddp_gets_its_processes_or_one_line(slurm, tmp_path):
    ddp = {"accelerator": "cpu", "devices": 2, "strategy": "ddp"}
    slurm()
    trainer = make_trainer(ddp, tmp_path)
    assert trainer.world_size == 2 and isinstance(trainer.strategy.cluster_environment, LightningEnvironment)
    slurm(NTASKS=2)
    with pytest.raises(RegrowError, match="--ntasks-per-node=2"):
        make_trainer(ddp, tmp_path)
    slurm(NTASKS=4, NTASKS_PER_NODE=4)
    with pytest.raises(RegrowError, match=r"2 processes.*job of 4.*--ntasks-per-node=2"):
        make_trainer(ddp, tmp_path)
    slurm(NTASKS=2, NTASKS_PER_NODE=2)
    assert make_trainer(ddp, tmp_path).world_size == 2


def test_a_requeued_job_resumes(slurm, quick, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    slurm()
    for seed in 0, 0, 1:
        succeed(*quick, f"seed={seed}")
    assert (
        capsys.readouterr().out.count("Resuming") == 1 and len(list(tmp_path.glob("outputs/train/slurm_1234_*"))) == 2
    )
    assert "REGROW_JOB" not in os.environ
    succeed(*quick, "hydra/launcher=submitit_slurm", "--cfg", "hydra", "--package", "hydra.launcher")
    assert yaml.safe_load(capsys.readouterr().out)["max_num_timeout"] > 100
