"""What a model records, and runs and models of each released format."""

import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import regrow
from commands import refusal, succeed
from regrow.segmentation.agent import Agent
from shapes import ball_room, furnished_room

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parents[1] / "fixtures"
TINY = ["experiment=objects", "scenes=rooms", "scenes.points=400", "debug=smoke", "max_scenes=1", "logger=csv"]
TINY += ["merger.total_steps=2", "merger.updates=1", "env.preprocessing.width=4", "env.preprocessing.layers=1"]


def steps(run):
    return pd.read_csv(run / "metrics.csv")["step"].tolist()


def test_models_of_format_1_answer_as_they_did():
    answers, cloud = np.load(FIXTURES / "answers_v1.npz"), ball_room().cloud
    assert np.array_equal(regrow.segment(cloud.xyz, cloud.normals, FIXTURES / "run_v1").labels, answers["points"])
    result = regrow.segment(
        furnished_room(density=100).cloud.xyz, None, FIXTURES / "bundled_v1.safetensors", up="z", unit="m"
    )
    assert np.array_equal(result.labels, answers["regions"])
    assert result.confidences == pytest.approx(answers["confidences"], abs=1e-3)


@pytest.mark.parametrize("name", ["run_v1", "regions_v1", "regions_v2"])
def test_a_run_opens_and_resumes(tmp_path, name):
    run = shutil.copytree(FIXTURES / name, tmp_path / "run")
    cloud, before = ball_room().cloud, Agent.load(run).networks
    assert regrow.segment(cloud.xyz, cloud.normals, run).labels.shape == (len(cloud),)
    succeed("train", f"resume={run}", "algo.total_steps=96")
    after = Agent.load(run).networks
    assert steps(run) == [32, 64, 96]
    for network in before:
        assert all(map(torch.equal, before[network].parameters(), after[network].parameters())) == (network == "merger")


def test_a_run_of_format_1_that_was_stopped_while_its_merger_learned_goes_on(tmp_path):
    run = shutil.copytree(FIXTURES / "merging_v1", tmp_path / "run")
    succeed("train", f"resume={run}")
    assert steps(run / "merger") == [2, 4] and steps(run) == [32, 64]
    assert "regrow." not in (run / "config.yaml").read_text()


def test_fine_tuning_takes_the_preprocessing_of_the_model_that_it_starts_from(tmp_path):
    start = [word for word in TINY if not word.startswith("env.")] + [f"init={FIXTURES / 'regions_v1'}"]
    succeed("train", *start, "env.preprocessing.merging.adopt=0.5", f"hydra.run.dir={tmp_path}")
    settings = Agent.load(tmp_path).design["preprocessing"]
    assert (settings["width"], settings["features"], settings["merging"]["adopt"]) == (4, ["box"], 0.5)


def test_the_experiment_finetune_keeps_the_policy_whatever_its_parts(tmp_path, folder_of):
    succeed("train", *TINY, "grower=affinity", "observation.count=5", "policy.width=8", f"hydra.run.dir={tmp_path}")
    run = ["experiment=finetune", "debug=smoke", "logger=csv", f"scenes.path={folder_of([furnished_room(density=40)])}"]
    succeed("train", *run, f"init={tmp_path}", "observation.count=6", f"hydra.run.dir={tmp_path / 'tuned'}")
    first, tuned = Agent.load(tmp_path), Agent.load(tmp_path / "tuned")
    assert tuned.design == first.design | {"observation": first.design["observation"] | {"count": 6}}
    for before, after in zip(first.policy.parameters(), tuned.policy.parameters(), strict=True):
        assert (before - after).abs().max() < 0.01


def test_a_model_carries_its_preprocessing_and_says_how_it_was_made(tmp_path):
    settings = [
        "merging.thresholds=[0.9,0.5,0.3]",
        "merging.proposals=[planes]",
        "merging.sure_rounds=1",
        "oversegmentation.voxel_sizes=[0.2,0.2]",
    ]
    command = ["train", *TINY, *(f"env.preprocessing.{setting}" for setting in settings)]
    succeed(*command, f"hydra.run.dir={tmp_path}")
    succeed("train", f"resume={tmp_path}", "algo.total_steps=96")
    agent, cloud = Agent.load(tmp_path / "model.safetensors"), ball_room().cloud
    nodes = agent.task.preprocessing(cloud)
    assert nodes.voxel_size == pytest.approx(0.2) and nodes.graph.ancestors.shape[1] == 4
    made = agent.provenance
    assert made["regrow"] == version("regrow") and made["data"]["scenes"]["points"] == 400
    first, second = made["commands"]
    assert first.startswith("regrow train experiment=objects scenes=rooms") and "algo.total_steps=96" in second


@pytest.mark.parametrize(
    "setting",
    ["merging.sure_rounds=13", "merging.thresholds=[2]", "oversegmentation.patch_points=[9,3]", "merging.adopt=-1"],
)
def test_a_bad_setting_is_named(tmp_path, setting):
    line = refusal("train", *TINY, f"env.preprocessing.{setting}", f"hydra.run.dir={tmp_path}")
    assert setting.split(".")[1].split("=")[0] in line
