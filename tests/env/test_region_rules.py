"""Merging, the growers over regions and the object reward, with a merger that knows the answers."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from regrow.env.growers.choice import GrowerChoice
from regrow.env.observations.candidate_regions import CandidateRegions
from regrow.env.registered import RegionGrowingEnv, make_vector_env
from regrow.env.rewards.objects import ObjectReward
from regrow.env.task import Task
from regrow.env.vector import RegionGrowingVectorEnv
from regrow.errors import RegrowError
from regrow.evaluation.metrics import overlap_metrics
from regrow.evaluation.without_agent import merge_perfectly
from regrow.preprocessing.dataset import LabelledPatches, Oversegmented, prepare
from regrow.preprocessing.regions import nodes as nodes_module
from regrow.preprocessing.regions import preprocessing as region_preprocessing
from regrow.preprocessing.regions.merging import Agglomeration, Merging, Probabilities
from regrow.preprocessing.truth import dominant_segments, tally_truth
from regrow.training.merger_samples import merger_sample
from shapes import ball_room

SCENE = ball_room(per_face=500, ball_points=200)
GROWERS = GrowerChoice({name: {"_target_": name} for name in ("affinity", "plane", "proximity", "smooth")})
TASK = Task(
    region_preprocessing.RegionPreprocessing(8, 1, oversegmentation={"sparse_partitions": 1}),
    GROWERS,
    CandidateRegions(),
)
[PARTITION] = Oversegmented(SCENE, TASK.preprocessing).parts
TRUTH = tally_truth(SCENE, PARTITION.of_point, len(PARTITION.patches.regions.sums))
LABELLED = LabelledPatches(PARTITION.patches, TRUTH, np.bincount(PARTITION.of_point), np.full(7, ""), False)


def knowing(sureness):
    def predictor(graph, of_patch):
        answers = merger_sample(graph, LABELLED, of_patch)
        return Probabilities(sureness * answers.same.numpy(), answers.iou.numpy(), answers.structure.numpy())

    return predictor


@pytest.fixture
def game(monkeypatch):
    """The merger is right but only 0.8 sure, so nodes are patches and the tree holds the true segments."""
    monkeypatch.setattr(region_preprocessing, "Agglomeration", lambda *given: Agglomeration(*given[:2], knowing(0.8)))
    _, nodes, truth = prepare(SCENE, TASK.preprocessing)
    env = RegionGrowingVectorEnv(TASK, nodes.graph, truth, ObjectReward(), autoreset=False)
    env.reset(seed=0)
    return env, nodes


def step(env, grower, parameters):
    return env.step({"seed": [0], "grower": [grower], "parameters": [parameters]})[1][0]


def test_right_answers_merge_to_the_true_segments():
    *_, last = Agglomeration(PARTITION.patches, TASK.preprocessing.merger, knowing(1.0)).levels(
        TASK.preprocessing.merging.thresholds
    )
    assert len(last.regions.sums) == 7 and last.probabilities.iou.min() > 0.9
    assert overlap_metrics(SCENE, last.of_patch[PARTITION.of_point]) == overlap_metrics(
        SCENE, merge_perfectly(SCENE, PARTITION)
    )


def test_dominant_segments_agree_with_counting():
    segment, own, labelled = dominant_segments(TRUTH)
    counts = np.array(
        [np.bincount(SCENE.instance[PARTITION.of_point == patch], minlength=7) for patch in range(len(own))]
    )
    assert np.array_equal(segment, counts.argmax(axis=1))
    assert np.array_equal(own, counts.max(axis=1)) and np.array_equal(labelled, counts.sum(axis=1))


@pytest.mark.slow
def test_affinity_earns_the_whole_reward(game):
    env, nodes = game
    score = sum(step(env, 0, [0, 0, 0, 0, 0, 0, 0]) for _ in range(7))
    labels = nodes.point_labels(env.labels())
    overlap = np.bincount(7 * labels + SCENE.instance).reshape(7, 7)
    iou = (overlap / (overlap.sum(axis=0) + overlap.sum(axis=1, keepdims=True) - overlap)).max(axis=1)
    expected = 0.7 * (iou.mean() - 0.35) / 0.65 + 0.3 * overlap_metrics(SCENE, labels)["reward_without_penalty"]
    assert env.episodes.done[0] and score == pytest.approx(expected) and score > 0.95


def test_leaning_to_small_regions_gives_a_crumb_which_costs(game):
    env, _ = game
    assert step(env, 0, [-1, 0, 0, 0, 0, 0, 0]) < 0 and env.episodes.region_size[0] == 1


def test_loose_nodes_go_to_the_segment_that_they_belong_to(game, monkeypatch):
    env, nodes = game
    whole = dominant_segments(env.truth)[0]
    labels = np.where(nodes.graph.points < 10, -1, whole)
    monkeypatch.setattr(nodes_module, "Agglomeration", lambda *given: Agglomeration(*given, knowing(0.5)))
    finished = nodes.finish(labels)
    assert (finished < 0).sum() < (labels < 0).sum() / 4 and np.array_equal(
        finished[finished >= 0], whole[finished >= 0]
    )


def test_large_regions_that_the_agent_left_become_segments(game):
    env, nodes = game
    nodes, whole = replace(nodes, merging=Merging(keep_area=4.0, adopt=1.0)), dominant_segments(env.truth)[0]
    finished = nodes.finish(np.where(whole == 0, 0, -1))
    assert (finished[whole == 6] == -1).all() and len(np.unique([finished, whole], axis=1).T) == 7
    assert np.unique(finished).tolist() == list(range(-1, 6))


def test_a_region_pays_for_its_share_of_other_segments(game):
    env, nodes = game
    rewards = []
    for spoil in (0.0, 0.5):
        env = RegionGrowingVectorEnv(
            TASK, nodes.graph, env.truth, ObjectReward(0, 0, spoil_cost=spoil), autoreset=False
        )
        env.reset(seed=0)
        rewards.append(step(env, 2, [0, 0, 0, 1, 0, 0, 0]))
    taken = np.bincount(SCENE.instance, nodes.point_labels(env.labels()) == 0)
    shares = np.delete(taken / np.bincount(SCENE.instance), taken.argmax())
    assert shares.sum() > 1 and rewards[0] - rewards[1] == pytest.approx(0.5 * shares.sum() / 7)


@pytest.mark.slow
@pytest.mark.parametrize(("grower", "values"), [(1, (0, -0.5, 0)), (1, (-1, 1, 0)), (2, (0, 0, -0.7)), (2, (0, 0, 1))])
def test_plane_and_proximity_are_connected_components(game, grower, values):
    env, _ = game
    graph, seed, action = env.graph, env.episodes.candidates[0, 0], np.array([0, *values, 0, 0, 0])
    step(env, grower, action)
    _, plane_reach, distance, reach, *_ = GROWERS.parameters(action) * graph.spacing[seed]
    source, target = np.repeat(np.arange(len(graph.xyz)), np.diff(graph.edge_start)), graph.neighbours
    allowed = graph.gaps < (reach if grower == 2 else plane_reach)
    if grower == 1:
        normal = graph.normals[seed]
        flat = (np.abs((graph.xyz - graph.xyz[seed]) @ normal) < distance) & (np.abs(graph.normals @ normal) > 0.9)
        allowed &= flat[source] & flat[target]
    links = csr_array((np.ones(allowed.sum()), (source[allowed], target[allowed])), shape=(len(graph.xyz),) * 2)
    component = connected_components(links)[1]
    assert np.array_equal(env.labels() == 0, component == component[seed])


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
def test_gymnasiums_checker_with_several_growers():
    env = RegionGrowingEnv(scenes=[SCENE], task=TASK, reward=ObjectReward())
    check_env(env, skip_render_check=True)
    assert env.action_space["grower"].n == 4 and env.action_space["parameters"].shape == (7,)


def test_region_parts_refuse_a_graph_of_points():
    with pytest.raises(RegrowError, match="env=regions"):
        make_vector_env([SCENE], Task(grower=GROWERS))
