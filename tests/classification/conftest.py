import pytest
from toys import toy_examples

from regrow.classification.classifier import Classifier
from regrow.classification.fitting import train
from regrow.training.classifier_run import compose_design


@pytest.fixture(scope="session")
def design():
    quick = "agent.random_episodes=2000", "agent.greedy_episodes=4000", "svm.words=8", "agent.time_limit=60"
    return compose_design("descriptors=[size,profile,occupancy,views,shot]", *quick)


@pytest.fixture(scope="session")
def model_file(design, tmp_path_factory):
    return train(toy_examples(12), design).save(tmp_path_factory.mktemp("classifier"))


@pytest.fixture
def classifier(model_file):
    return Classifier.load(model_file)
