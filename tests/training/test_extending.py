import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import torch

import regrow
from commands import succeed
from regrow.segmentation.agent import Agent
from shapes import ball_room

TESTS = Path(__file__).parents[1]


def test_the_manuals_new_network_trains_and_segments(tmp_path, monkeypatch):
    page = (TESTS.parent / "docs" / "extending.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    command = shlex.split(re.search(r"PYTHONPATH=\. regrow (.*)", page)[1])
    succeed(*command, "debug=smoke", "logger=csv", "scenes.points=1000", "hydra.run.dir=run")
    assert type(Agent.load("run").policy.network).__name__ == "MeanNet"
    assert regrow.segment(ball_room().cloud.xyz, model="run").segments > 0


def test_a_run_of_format_1_segments_as_it_did_and_resumes(tmp_path):
    run = shutil.copytree(TESTS / "fixtures" / "run_v1", tmp_path / "run")
    scene = ball_room()
    labels = regrow.segment(scene.cloud.xyz, scene.cloud.normals, run).labels
    assert pd.Series(labels).value_counts().sort_index().tolist() == [150, 150, 150, 150, 150, 150, 120]
    succeed("train", f"resume={run}", "algo.total_steps=96")
    assert pd.read_csv(run / "metrics.csv")["step"].tolist() == [32, 64, 96]


def test_a_region_model_of_format_1_opens_and_resumes(tmp_path):
    run = shutil.copytree(TESTS / "fixtures" / "regions_v1", tmp_path / "run")
    scene, before = ball_room(), Agent.load(run).networks
    assert regrow.segment(scene.cloud.xyz, scene.cloud.normals, run).segments > 0
    succeed("train", f"resume={run}", "algo.total_steps=96")
    after = Agent.load(run).networks
    assert pd.read_csv(run / "metrics.csv")["step"].tolist() == [32, 64, 96]
    assert all(map(torch.equal, before["merger"].parameters(), after["merger"].parameters()))
    assert not all(map(torch.equal, before["policy"].parameters(), after["policy"].parameters()))
