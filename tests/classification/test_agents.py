from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plain.classification import paper_episode
from regrow.classification.agent.costs import Costs
from regrow.classification.agent.episodes import Recorded, Rules, SelectionEpisodes
from regrow.classification.agent.naming_rule import NamingRule
from regrow.classification.agent.q_training import QTraining
from regrow.classification.agent.qtable import QTable
from regrow.classification.svm.fusion import fit_weights, members
from regrow.classification.svm.known import Known

PAPER = Rules("reject", 0.1, 1, 1, 20_000, 0, 1.0, 0)
ADAPTIVE = Rules("accumulate", 0.1, 1, 6, 10_000, 20_000, 0.25, 0)


def plain_costs(milliseconds):
    return Costs(np.column_stack([milliseconds, np.zeros(len(milliseconds))]), np.eye(len(milliseconds), dtype=bool))


def learned(rules, margins, labels, milliseconds, properties=None):
    properties = np.zeros((len(labels), 8)) if properties is None else properties
    known = Known(
        labels, properties, np.ones(len(labels), int), margins, np.ones_like(margins), np.zeros(len(labels), int)
    )
    q_training = QTraining(rules, fit_weights(margins, labels)[0].astype(np.float32), plain_costs(milliseconds), known)
    table = QTable.empty().widened(margins.shape[1])
    list(q_training.train(table, np.random.default_rng(0)))
    return table, q_training.exploit(table)[0]


@pytest.mark.slow
@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 5), st.integers(2, 6))
def test_the_papers_episodes_end_and_pay_as_the_plain_ones(seed, descriptors, classes):
    rng = np.random.default_rng(seed)
    margins, labels = rng.integers(-1, 3, (20, descriptors, classes)), rng.integers(classes, size=20)
    milliseconds, order = rng.uniform(5, 60, descriptors), rng.permutation(descriptors)
    costs, weights = plain_costs(milliseconds), members(np.arange(2**descriptors), descriptors).astype(np.float32)
    objects = Recorded(margins, np.zeros(20, int), np.ones(20), costs)
    played = SelectionEpisodes(PAPER, weights, costs, objects, classes)
    played.play(lambda state: 1 + order[state.allowed[:, 1 + order].argmax(axis=1)])
    plain = [paper_episode(m, milliseconds / 1000, order, 0.1, label) for m, label in zip(margins, labels, strict=True)]
    assert played.used.tolist() == [sum(1 << index for index in used) for used, _ in plain]
    assert np.allclose(played.rewards(np.eye(classes)[labels]), [reward for _, reward in plain])


def test_shared_work_is_paid_for_once():
    costs = Costs(np.array([[1, 2], [4, 0], [8, 0]]), np.array([[1, 1, 0], [1, 0, 1]], bool))
    sets, seconds = np.arange(4), costs.modelled(np.full(4, 500))
    assert np.allclose(1000 * costs.total(sets, seconds), (0, 6, 10, 14))
    assert np.allclose(1000 * costs.further(sets, seconds), [(6, 10), (0, 8), (4, 0), (0, 0)])


def test_random_episodes_give_the_optimal_q_values():
    # The first two descriptors each halve the four classes, and the third decides alone but slowly.
    labels = np.arange(40) % 4
    halves = [np.arange(4) // 2 == labels[:, None] // 2, np.arange(4) % 2 == labels[:, None] % 2]
    margins = 2.0 * np.stack([*halves, np.eye(4)[labels]], axis=1) - 1
    table, played = learned(PAPER, margins, labels, (10, 20, 60))
    assert np.allclose(table.look_up(np.array([0, 0b001]))[:, 1:], [(0.7, 0.7, 0.4), (0, 0.7, 0.3)], atol=0.01)
    assert (played.used == 0b011).all() and (played.answers == labels).all()


def test_the_papers_agent_picks_by_global_properties():
    labels, large = np.arange(80) % 2, np.arange(80) >= 40
    right = 2.0 * np.eye(2)[labels] - 1
    margins = np.where(large[:, None, None], np.stack([right, -right], axis=1), np.stack([-right, right], axis=1))
    _, played = learned(replace(PAPER, property_bins=2), margins, labels, (1, 1), np.tile(large, (8, 1)).T * 1.0)
    assert played.used.tolist() == np.where(large, 0b01, 0b10).tolist()


def test_the_adaptive_agent_pays_only_when_in_doubt():
    labels, hard = np.arange(200) % 4, np.arange(200) >= 150
    right = 2.0 * np.eye(4)[labels] - 1
    noise = np.random.default_rng(0).normal(0, 0.05, (200, 3, 4))
    margins = np.stack([right * ~hard[:, None], right, 0 * right], axis=1) + noise
    _, played = learned(ADAPTIVE, margins, labels, (1, 20, 5))
    assert played.used.tolist() == np.where(hard, 0b011, 0b001).tolist()
    assert (played.answers == labels).all()


def test_an_agent_that_may_stop_starts_only_what_fits_but_always_answers():
    costs, weights = plain_costs((30, 20, 200)), members(np.arange(8), 3).astype(np.float32)
    for limit, used in ((0.001, 0b010), (0.04, 0b010), (0.1, 0b011), (1, 0b111)):
        objects = Recorded(np.zeros((1, 3, 2)), np.zeros(1, int), np.ones(1), costs)
        episode = SelectionEpisodes(replace(ADAPTIVE, time_limit=limit), weights, costs, objects, 2)
        assert episode.play(lambda state: (state.allowed * np.arange(1, 5)).argmax(axis=1)).used[0] == used


def test_a_missing_descriptor_is_never_applied():
    costs, weights = plain_costs((1, 20, 30)), members(np.arange(8), 3).astype(np.float32)
    missing = np.array([0b000, 0b010, 0b011])
    objects = Recorded(np.zeros((3, 3, 2)), np.zeros(3, int), np.ones(3), costs, missing)
    for limit, used in ((1, [0b111, 0b101, 0b100]), (1e-6, [0b001, 0b001, 0b100])):
        episode = SelectionEpisodes(replace(ADAPTIVE, time_limit=limit), weights, costs, objects, 2)
        assert episode.play(lambda state: (state.allowed * np.arange(1, 5)).argmax(axis=1)).used.tolist() == used


def test_a_used_descriptor_and_a_missing_one_are_different_states():
    costs, weights = plain_costs((1, 20, 30)), members(np.arange(8), 3).astype(np.float32)
    objects = Recorded(np.zeros((2, 3, 2)), np.zeros(2, int), np.ones(2), costs, np.array([0b000, 0b010]))
    episode = SelectionEpisodes(ADAPTIVE, weights, costs, objects, 2)
    episode.apply(np.arange(2), np.zeros(2, int))
    episode.apply(np.array([0]), np.array([1]))
    assert len(set(episode.state(np.arange(2)).keys)) == 2


def test_an_agent_that_is_paid_for_names_looks_again_where_the_likeliest_class_is_not_sure_enough():
    labels, faint = 1 + np.arange(200) % 2, np.arange(200) >= 150
    right = np.eye(3, dtype=np.float32)[labels]
    margins = np.stack([right * np.where(faint, 1, 6)[:, None], 6 * right], axis=1)
    known = Known(labels, np.zeros((200, 8)), np.ones(200, int), margins, margins, np.zeros(200, int))
    weights = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], np.float32)
    rules, table = replace(ADAPTIVE, confidence_bins=4, time_limit=0.3), QTable.empty().widened(2)
    training = QTraining(rules, weights, plain_costs((1, 20)), known, partial(NamingRule(0.7, 1).worth, other=0))
    list(training.train(table, np.random.default_rng(0)))
    played = training.exploit(table)[0]
    assert played.used.tolist() == np.where(faint, 0b11, 0b01).tolist() and (played.answers == labels).all()
