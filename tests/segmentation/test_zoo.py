import numpy as np
import pandas as pd
import pytest
import torch

from commands import refusal, succeed
from regrow.evaluation.scoring import play_scenes, score_table
from regrow.io import write_scene
from regrow.preprocessing.dataset import prepare
from regrow.scenes.datasets.folder import Folder
from regrow.segmentation.agent import Agent
from shapes import ball_room

NAMES = ("pointnet", "ldgcnn", "voxel3d", "point_transformer")


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_model_trained_on_generated_rooms_segments_the_papers(data, name):
    agent = Agent.load(f"zoo/{name}")
    assert (agent.design["network"]["_target_"], agent.provenance["data"]["scenes"]["_target_"]) == (name, "generated")
    scenes = [prepare(entry.load(), agent.task.preprocessing) for entry in Folder(data / "tiator").entries("test")]
    assert score_table(play_scenes(agent, scenes), clustering=False)["reward"].mean() >= 0.85


def test_segment_takes_a_name_unless_the_user_has_a_file_of_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("room.npy", ball_room().cloud.xyz)
    segment = "segment", "room.npy", "-o", "out.npz", "--model"
    succeed(*segment, "zoo/pointnet")
    assert np.load("out.npz")["segment"].max() >= 3
    assert ", ".join(f"zoo/{name}" for name in sorted(NAMES)) in refusal(*segment, "zoo/resnet")
    (tmp_path / "zoo" / "pointnet").mkdir(parents=True)
    assert "not a run folder" in refusal(*segment, "zoo/pointnet")


@pytest.mark.slow
def test_init_brings_its_network_and_weights(tmp_path):
    write_scene(tmp_path / "room.npz", ball_room())
    scenes = f"scenes.path={tmp_path / 'room.npz'}", "scenes.validation_share=0"
    quick = "debug=smoke", "logger=csv", "algo.learning_rate=0", f"hydra.run.dir={tmp_path / 'run'}"
    succeed("train", "init=zoo/point_transformer", *scenes, *quick)
    ours, theirs = (Agent.load(model) for model in (tmp_path / "run", "zoo/point_transformer"))
    assert all(map(torch.equal, ours.policy.parameters(), theirs.policy.parameters()))
    assert ours.provenance["data"]["init"] == "zoo/point_transformer"
    assert pd.read_csv(tmp_path / "run" / "metrics.csv")["step"].iloc[0] == 0
