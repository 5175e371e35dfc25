"""Training the merger and the agent over its regions."""

import numpy as np
import pandas as pd
import pytest

import regrow
from commands import refusal, succeed
from regrow.evaluation.metrics import overlap_metrics
from shapes import furnished_room

pytestmark = pytest.mark.slow

SMALL = ["logger=csv", "validations=2", "env.num_envs=8", "algo.total_steps=256"]


@pytest.fixture(scope="module")
def rooms(folder_of):
    return folder_of(furnished_room(seed, density=60) for seed in range(3))


def test_a_new_merger_learns_and_the_run_resumes(rooms, tmp_path):
    run = ["experiment=objects", "scenes=folder", f"scenes.path={rooms}", *SMALL, f"hydra.run.dir={tmp_path}"]
    succeed(
        "train",
        *run,
        "merger.total_steps=80",
        "merger.updates=4",
        "merger.dropout=0",
        "merger.batch_pairs=500",
        "env.preprocessing.width=16",
        "env.preprocessing.layers=1",
    )
    merger = pd.read_csv(tmp_path / "merger" / "metrics.csv")
    assert merger["step"].tolist() == [20, 40, 60, 80]
    assert merger["train/loss"].min() < merger["train/loss"].iloc[0] / 2 and merger["val/reward"].iloc[-1] > 0.6

    succeed("train", f"resume={tmp_path}", "algo.total_steps=512")
    assert pd.read_csv(tmp_path / "merger" / "metrics.csv").equals(merger)
    assert pd.read_csv(tmp_path / "metrics.csv")["step"].tolist() == [256, 512]


def test_fine_tuning_starts_from_the_bundled_model_and_segment_reproduces_it(rooms, tmp_path, capsys):
    run = ["experiment=finetune", f"scenes.path={rooms}", *SMALL, "merger.total_steps=20", "merger.batch_pairs=500"]
    succeed("train", *run, f"hydra.run.dir={tmp_path}")
    [(name, scores)] = pd.read_csv(tmp_path / "validation.csv", index_col="scene").iterrows()
    scene = furnished_room(int(name[-1]), density=60)
    tuned, bundled = (regrow.segment(scene.cloud.xyz, scene.cloud.normals, model) for model in (tmp_path, None))
    assert overlap_metrics(scene, tuned.labels)["reward"] == pytest.approx(scores["reward"]) and scores["reward"] > 0.75
    assert not np.array_equal(tuned.confidences, bundled.confidences)
    [gain] = pd.read_csv(tmp_path / "gain.csv").to_dict("records")
    before, after = (overlap_metrics(scene, result.labels)["object_pq"] for result in (bundled, tuned))
    assert (gain["object_pq_before"], gain["object_pq_after"]) == pytest.approx((before, after), abs=1e-4)
    assert f"Object PQ {before:.3f} to {after:.3f}" in capsys.readouterr().out


def test_parts_that_do_not_fit_are_named(tmp_path):
    run = ["train", "debug=smoke", "logger=csv", "scenes.points=1000", f"hydra.run.dir={tmp_path / 'run'}"]
    assert "env=regions" in refusal(*run, "grower=plane")
    assert "merger=learn" in refusal(*run, "env=regions")
    assert "other networks" in refusal(*run, "init=bundled")
