"""Networks in the place of SVMs, their fusion, and descriptors that do not always apply."""

import numpy as np
import pytest
from toys import FIXTURE, KINDS, toy, toy_examples

from regrow import RegrowError
from regrow.classification.classifier import Classifier
from regrow.classification.descriptors.summaries import Size
from regrow.classification.fitting import train
from regrow.classification.network.fitting import fit_network
from regrow.classification.network.model import LOGITS
from regrow.classification.settings import NetworkSettings
from regrow.classification.svm.fusion import fit_product, fit_shift, softmax
from regrow.training.classifier_run import compose_design

QUICK = "agent.random_episodes=200", "agent.greedy_episodes=0", "folds=2"


def test_a_hidden_layer_learns_what_no_line_can():
    vectors = np.random.default_rng(0).normal(0, 1, (600, 6)).astype(np.float32)
    labels, vectors = (vectors[:, 0] * vectors[:, 1] > 0).astype(np.int64), 50 * vectors + 700
    settings = NetworkSettings(epochs=40, hidden=16, members=2, learning_rate=0.03)
    model = fit_network(Size(), vectors[:400], labels[:400], np.zeros((6, 2), np.float32), settings, 0)
    assert (model.outputs(vectors[400:]).argmax(axis=1) == labels[400:]).mean() > 0.85


def test_without_epochs_the_descriptors_own_word_stands():
    vectors, untrained = np.eye(6, dtype=np.float32), np.arange(12, dtype=np.float32).reshape(6, 2)
    model = fit_network(Size(), vectors, np.arange(6) % 2, untrained, NetworkSettings(), 0)
    assert LOGITS * model.outputs(vectors) == pytest.approx(untrained)


def test_a_product_recovers_the_true_weights_from_the_objects_that_have_the_descriptors():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 3, 5))
    labels = (softmax(1.5 * logits[:, 0] + 0.5 * logits[:, 1]).cumsum(axis=1) < rng.random((4000, 1))).sum(axis=1)
    missing = np.arange(4000) % 2 * 0b110
    logits[missing > 0, 1:] = 0
    weights = fit_product(logits / 4, labels, missing, 4)[0] / 4
    assert weights[0b111] == pytest.approx([1.5, 0.5, 0], abs=0.1)
    assert 1 < weights[0b001, 0] < 1.45  # alone it is less sure


def test_a_shift_restores_the_frequency_that_an_expert_lacks():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 1, 3))
    labels = (softmax(0.5 * (logits[:, 0] + (3, 0, 0))).cumsum(axis=1) < rng.random((4000, 1))).sum(axis=1)
    assert fit_shift(logits, labels, np.eye(3)[:2]) == pytest.approx([3, 0, 0], abs=0.3)


@pytest.mark.slow
def test_networks_and_svms_are_trained_saved_and_learn_together(tmp_path):
    network = "+descriptors.size.network={epochs:60,hidden:8,learning_rate:0.03,exemplars:4}"
    trained = train(toy_examples(8), compose_design("descriptors=[size,profile]", network, *QUICK))
    loaded = Classifier.load(trained.save(tmp_path))
    for kind in KINDS:
        found = loaded.classify(toy(kind, 50), first=[0])
        assert found.label == kind and found.probabilities == trained.classify(toy(kind, 50), first=[0]).probabilities
    assert loaded.learn(toy("rod", 0)).label == loaded.classify(toy("rod", 0)[:180]).label == "new_01"


def test_a_descriptor_of_rooms_is_refused_for_objects_without_one():
    with pytest.raises(RegrowError, match="context needs each object's room"):
        train(toy_examples(2), compose_design("descriptors=[context]", *QUICK))


def test_format_3_gives_its_answers():
    classifier = Classifier.load(FIXTURE.with_name("classifier_v3.safetensors"))
    assert [classifier.classify(toy(kind, 50), first=[0]).label for kind in KINDS] == list(KINDS)
