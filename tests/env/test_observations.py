from dataclasses import replace

import numpy as np
import pytest

from plain import environment as plain
from regrow.env.observations.free_points import FreePoints
from regrow.env.observations.paper_points import PaperPoints
from regrow.env.observations.voxels import Voxels
from regrow.env.registered import make_vector_env
from regrow.env.task import Task
from shapes import ball_room

GROW = {"seed": [0], "parameters": [[1, -0.5, 1]]}


def after_two_steps(observation, scene=None):
    env = make_vector_env([scene or ball_room()], Task(observation=observation), autoreset=False)
    env.reset(seed=0)
    env.step(GROW)
    row = np.flatnonzero(env.labels()[env.episodes.candidates[0]] < 0)[0]
    return env, {name: array[0] for name, array in env.step(GROW | {"seed": [row]})[0].items()}


def test_free_points_are_distinct_unsegmented_and_described_as_the_plain_version_does():
    env, seen = after_two_steps(FreePoints(64))
    rows, graph = env.episodes.candidates[0], env.graph
    assert (env.labels()[rows] == -1).all() and len(set(rows)) > 60
    low, high = graph.bounds[0]
    assert np.allclose(seen["points"][:, :3], 2 * (graph.xyz[rows] - low) / (high - low) - 1, atol=1e-5)
    assert np.allclose(seen["points"][:, 3:6], graph.normals[rows])
    expected = plain.changing_features(env.labels(), rows, plain.neighbour_table(graph.xyz), graph.normals)
    assert np.allclose(seen["points"][:, 10:], expected, atol=1e-5)


@pytest.mark.parametrize("observation", [FreePoints(), PaperPoints(256), Voxels(8)])
def test_true_labels_do_not_change_what_is_seen(observation):
    scene = ball_room()
    scrambled = replace(scene, instance=scene.instance[::-1], structure=~scene.structure)
    first, second = after_two_steps(observation, scene)[1], after_two_steps(observation, scrambled)[1]
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_paper_points_stay_for_the_episode_and_mark_the_segmented():
    env, seen = after_two_steps(PaperPoints(256))
    rows, xyz = env.episodes.candidates[0].copy(), env.graph.xyz
    assert len(set(rows)) == 256
    assert np.allclose(seen["points"][:, :3], ((xyz - xyz.mean(axis=0)) / xyz.std(axis=0))[rows], atol=1e-4)
    assert np.array_equal(seen["points"][:, 7], np.where(env.labels()[rows] >= 0, 1, -1))
    assert np.array_equal(seen["mask"], env.labels()[rows] < 0)
    env.reset(seed=0)
    assert np.array_equal(env.episodes.candidates[0], rows)
    env.reset()
    assert not np.array_equal(env.episodes.candidates[0], rows)


@pytest.mark.parametrize(("count", "on_ball"), [(100, 70), (500, 120), (2040, 240)])
def test_the_wall_share(count, on_ball):
    """The ball has 120 of the room's 1,020 points: walls fill a larger sample, and a still larger one repeats."""
    env, _ = after_two_steps(PaperPoints(count, wall_share=0.3))
    from_centre = np.linalg.norm(env.graph.xyz[env.episodes.candidates[0]] - env.graph.bounds[0].mean(axis=0), axis=1)
    assert (from_centre < 0.3).sum() == on_ball


def test_voxels_agree_with_a_dense_grid():
    env, seen = after_two_steps(Voxels(resolution=10, count=32))
    graph, (low, high) = env.graph, env.graph.bounds[0]
    cell = np.minimum((graph.xyz - low) / (high - low) * 10, 9).astype(int) @ (100, 10, 1)
    expected, dense = np.zeros((1000, 5)), np.zeros((1001, 5))
    for index in set(cell) - set(cell[env.labels() >= 0]):
        expected[index] = 1, *graph.normals[cell == index].mean(axis=0), graph.curvature[cell == index].mean()
    dense[seen["cells"]] = seen["voxels"]
    assert np.allclose(dense[:1000], expected, atol=1e-6)
    assert np.array_equal(seen["candidate_cells"], cell[env.episodes.candidates[0]])
