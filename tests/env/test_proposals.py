"""Regions that overlap, as an agent sees and takes them. The merger is untrained, so its trees disagree."""

import numpy as np
import pytest
import torch

from regrow.env.growers.regional import ProposalGrower
from regrow.env.observations.proposals import Proposals
from regrow.env.rewards.objects import ObjectReward
from regrow.env.task import Task
from regrow.env.vector import RegionGrowingVectorEnv
from regrow.errors import RegrowError
from regrow.preprocessing.dataset import prepare
from regrow.preprocessing.regions.preprocessing import RegionPreprocessing
from regrow.preprocessing.regions.proposals import shaken
from shapes import ball_room

MERGING = {"thresholds": [1.0, 0.6, 0.55, 0.5, 0.45], "sure_rounds": 1}
KINDS = ["planes", "smooth", "unions", "tree"]


@pytest.fixture(scope="module")
def room():
    torch.manual_seed(0)
    preprocessing = RegionPreprocessing(
        8, 1, oversegmentation={"sparse_partitions": 1}, merging=MERGING | {"proposals": KINDS}
    )
    return preprocessing, *prepare(ball_room(per_face=500, ball_points=200), preprocessing)


def test_planes_are_flat_and_unions_join_two_regions_at_most(room):
    preprocessing, _, nodes, _ = room
    graph = nodes.graph
    assert graph.ancestors.shape[1] == preprocessing.tree_levels == 3 + 2 + 5
    planes, _, unions = graph.ancestors.T[:3]
    for plane in np.argsort(-np.bincount(planes, graph.points))[:6]:
        assert np.ptp(graph.xyz[planes == plane], axis=0).min() < 0.1 and graph.points[planes == plane].sum() > 100
    below = graph.ancestors[:, 5 + preprocessing.merging.rounds_down_to(0.5)]
    assert np.bincount(np.unique([unions, below], axis=1)[0]).max() == 2


@pytest.mark.parametrize(("rivals", "points"), [(4, 1), (2, 3)])
def test_the_rows_of_a_place_differ_and_pointing_takes_just_what_is_free_of_one(room, rivals, points):
    preprocessing, _, nodes, truth = room
    task = Task(preprocessing, ProposalGrower(), Proposals(2 * rivals * points, rivals, points))
    env = RegionGrowingVectorEnv(task, nodes.graph, truth, ObjectReward(), autoreset=False)
    (seen, _), rng, ancestors = env.reset(seed=0), np.random.default_rng(0), nodes.graph.ancestors
    for step in range(4):
        shown, free = np.flatnonzero(seen["mask"][0]), env.labels() < 0
        pivots, levels = env.episodes.candidates[0], env.episodes.candidate_levels[0]
        regions = (ancestors[:, levels] == ancestors[pivots, levels]).T & free
        first = regions[shown[(shown < rivals * points) & (shown % points == 0)]]
        assert len(np.unique(first, axis=0)) == len(first) > 1 and first[:, pivots[0]].all()
        row = rng.choice(shown)
        seen = env.step({"seed": [row], "parameters": np.empty((1, 0))})[0]
        assert np.array_equal(env.labels() == step, regions[row])


def test_noise_is_on_the_logits():
    noisy = shaken(np.full(20_000, 0.8, np.float32), 0.5, np.random.default_rng(0))
    logits = np.log(noisy / (1 - noisy))
    assert (logits.mean(), logits.std()) == pytest.approx((np.log(4), 0.5), abs=0.02)


def test_the_grower_needs_its_observation(room):
    with pytest.raises(RegrowError, match="observation=proposals"):
        Task(room[0], ProposalGrower())
