import runpy
from dataclasses import replace

import numpy as np
import pytest

from regrow.cloud import Cloud, Scene
from regrow.env.actions import Pointer, Position
from regrow.env.task import Task
from regrow.errors import RegrowError
from regrow.evaluation.metrics import METRICS, clustering_metrics, matched_labels, overlap_metrics
from regrow.evaluation.players import RandomPlayer, RulePlayer, SearchPlayer
from regrow.evaluation.scoring import Outcome, play_scenes, score_table, write_scores
from regrow.preprocessing.dataset import prepare
from regrow.segmentation.agent import Agent
from shapes import ball_room, furnished_room


def scene_of(instance, walls, name="scene"):
    return Scene(name, Cloud(np.zeros((len(instance), 3))), instance, instance < walls)


def test_a_case_worked_by_hand():
    # A wall of 100 is found. An object of 100 is cut 75 : 25. An object of 50 is missed. 10 points have no label.
    scene = scene_of(np.repeat([0, 4, 9, -1], [100, 100, 50, 10]), walls=1)
    labels = np.repeat([7, 1, 2, -1, 3], [100, 75, 25, 50, 10])
    assert overlap_metrics(scene, labels) == pytest.approx(
        {
            "reward": (1 + 75 / 150) / 2,
            "reward_without_penalty": (1 + 75 / 150) / 2,
            "global_reward": 175 / 250,
            "object_pq": 0.75 / (1 + 1 / 2 + 1 / 2),
            "object_miou": 0.75 / 2,
            "precision": 2 / 3,
            "recall": 2 / 3,
            "segments": 3,
            "true_segments": 3,
        }
    )


def test_segments_on_unlabelled_points_change_no_score():
    scene = scene_of(np.repeat([0, 1, -1], [100, 100, 300]), walls=1)
    bare, cluttered = (np.append(scene.instance[:200], rest) for rest in (np.full(300, -1), np.repeat([1, 5, 6], 100)))
    assert overlap_metrics(scene, cluttered) == overlap_metrics(scene, bare)
    assert overlap_metrics(scene, cluttered)["object_pq"] == 1
    assert list(overlap_metrics(scene, bare) | clustering_metrics(scene, bare)) == list(METRICS)


def test_matched_segments_share_a_number_and_others_get_their_own():
    truth, found = matched_labels(np.array([7, 7, 7, 9, 9, 9, 12, -1]), np.array([5, 5, 2, 0, 0, -1, -1, 3]))
    assert truth.tolist() == [0, 0, 0, 1, 1, 1, 2, -1] and found.tolist() == [0, 0, 3, 1, 1, -1, -1, 4]


def test_clustering_metrics_in_closed_form():
    scene = scene_of(np.repeat([0, 1], 2000), walls=1)
    assert clustering_metrics(scene, 5 - scene.instance) == pytest.approx({"nmi": 1, "ami": 1, "ari": 1})
    halves = clustering_metrics(scene, np.repeat([0, 1, 2, -1], 1000))  # I = 1 bit, entropies 1 and 2
    assert halves == pytest.approx({"nmi": 2 / 3, "ami": 2 / 3, "ari": 1 / 2}, abs=1e-3)


def test_no_segments_and_no_objects():
    scores = overlap_metrics(scene_of(np.repeat([0, 1], 50), walls=2), np.full(100, -1))
    assert scores["reward"] == -0.025 and scores["precision"] == scores["recall"] == 0
    assert np.isnan(scores["object_pq"])


@pytest.mark.parametrize("seed", range(40))
def test_agreement_with_the_independent_scorer(data, seed):
    score, rng = runpy.run_path(str(data.parent / "score.py"))["score"], np.random.default_rng(seed)
    instance = np.repeat(np.arange(-1, 12), rng.integers(1, 120, 13))
    labels = np.roll(rng.permutation(13)[instance] // rng.integers(1, 3), rng.integers(30))
    labels = np.where(rng.random(len(labels)) < rng.random() / 2, rng.integers(-1, 16, len(labels)), labels)
    scene = scene_of(instance, walls=rng.integers(13))
    expected, ours = score(instance, scene.structure, labels), overlap_metrics(scene, labels)
    assert {name: ours[name] for name in expected} == pytest.approx(expected, nan_ok=True)


@pytest.mark.slow
@pytest.mark.parametrize("action", [Pointer(), Position()])
def test_the_search_solves_what_can_be_solved_and_random_does_not(action):
    task = Task(action=action)
    scenes = [prepare(ball_room(seed, jitter=0.4), task.preprocessing) for seed in range(3)]
    search, random = (score_table(play_scenes(player, scenes)) for player in (SearchPlayer(task), RandomPlayer(task)))
    assert search["reward"].min() > 0.97 and search["segments"].tolist() == [7, 7, 7]
    assert random["reward"].mean() < 0.9
    assert random.equals(score_table(play_scenes(RandomPlayer(task), scenes)))


def test_the_rule_takes_the_best_regions_until_they_are_too_poor():
    task = Agent.load().task
    task.preprocessing.merging = replace(task.preprocessing.merging, keep_area=None)
    scenes = [prepare(furnished_room(density=300), task.preprocessing)]
    usual, choosy = (score_table(play_scenes(RulePlayer(task, least), scenes)).iloc[0] for least in (0.35, 1.0))
    assert usual["object_pq"] > 0.85 and usual["segments"] == 9 and choosy["segments"] == 0
    with pytest.raises(RegrowError, match="env=regions"):
        RulePlayer(Task())


def test_a_scene_name_stays_text_in_a_spreadsheet(tmp_path):
    scene = scene_of(np.repeat([0, 1], 50), walls=1, name="=1+1")
    write_scores(tmp_path / "scores.csv", score_table([Outcome(scene, scene.instance)]))
    assert (tmp_path / "scores.csv").read_text().splitlines()[1].startswith("'=1+1,1.0,")
