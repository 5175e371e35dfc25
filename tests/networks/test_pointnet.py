import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from plain.networks import assert_runs_everywhere, assert_twins_agree, twins
from regrow.errors import RegrowError
from regrow.networks.cpu_mlp import find_winners
from regrow.networks.layers import Affine, mlp

SHAPES = {"pointnet": (128, 16), "pointnet_paper": (1024, 8)}


def observe(name, batch=2, dtype=torch.float32):
    torch.manual_seed(0)
    points = torch.randn(batch, *SHAPES[name], dtype=dtype)
    points[0] = points[0, torch.arange(points.shape[1]) % 5]  # as when few points are left
    return {"points": points}


@pytest.mark.parametrize("candidates", [True, False])
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("pointnet", {}),
        ("pointnet_paper", {}),
        ("pointnet", {"transform_widths": [12, 70, 9], "local_widths": [20]}),
        ("pointnet", {"global_widths": [30], "point_widths": [9, 7, 5]}),
    ],
)
def test_outputs_and_gradients_are_the_plain_networks(name, changes, candidates):
    observations = observe(name, batch=5, dtype=torch.float64)
    fast, plain = (network.double() for network in twins(name, observations, **changes))
    for transform in filter(None, [fast.input_transform, fast.feature_transform]):
        torch.nn.init.normal_(transform.matrix.weight, std=0.02)
    plain.load_state_dict(fast.state_dict())
    expected = assert_twins_agree(fast, plain, observations, candidates)
    assert all(value.any() for value in expected.values())


def test_the_paper_preset_has_the_layers_of_figure_5_and_table_4():
    network, _ = twins("pointnet_paper", observe("pointnet_paper"))
    layers = [(layer.in_features, layer.out_features) for layer in network.modules() if hasattr(layer, "in_features")]
    assert layers == [
        *[(8, 64), (64, 128), (128, 256), (256, 8 * 8)],
        (8, 64),
        *[(64, 64), (64, 128), (128, 256), (256, 64 * 64)],
        *[(64, 64), (64, 128)],
        *[(192, 64), (64, 16)],
        *[(1024, 128), (16, 1)],
    ]


def test_a_transform_net_starts_as_the_identity():
    observations = observe("pointnet_paper")
    network, _ = twins("pointnet_paper", observations)
    assert torch.equal(network.input_transform(observations["points"]), torch.eye(8).expand(2, 8, 8))


def test_the_small_preset_ignores_the_order_of_the_points_but_not_their_company():
    points = observe("pointnet")["points"][1:]
    network, _ = twins("pointnet", {"points": points})
    original, flipped = network({"points": points}), network({"points": points.flip(1)})
    torch.testing.assert_close(flipped.scene, original.scene)
    torch.testing.assert_close(flipped.candidates.flip(1), original.candidates)
    assert not torch.allclose(network({"points": points[:, :8]}).candidates, original.candidates[:, :8], atol=1e-3)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(widths=st.lists(st.integers(1, 140), min_size=4, max_size=4), count=st.integers(1, 50), own=st.booleans())
def test_the_winners_hold_the_maxima(widths, count, own):
    torch.manual_seed(0)
    samples = [(3,) if own else (), (), ()]
    layers = [
        Affine(torch.randn(*lead, *widths[i : i + 2]).double(), torch.randn(*lead, 1, widths[i + 1]).double())
        for i, lead in enumerate(samples)
    ]
    points = torch.randn(3, count, widths[0]).double()
    features = layers[-1](mlp(points, layers[:-1]))
    torch.testing.assert_close(features.gather(1, find_winners(points, layers)[:, None])[:, 0], features.amax(1))


@pytest.mark.parametrize("name", SHAPES)
def test_it_runs_everywhere(name):
    observations = observe(name)
    assert_runs_everywhere(twins(name, observations)[0], observations)


@pytest.mark.parametrize(
    "changes", [{"local_widths": []}, {"point_widths": 48}, {"global_widths": [0]}, {"transform_widths": [64]}]
)
def test_wrong_widths_are_named(changes):
    with pytest.raises(RegrowError, match=next(iter(changes))):
        twins("pointnet", observe("pointnet"), **changes)


def test_the_wrong_observation_is_named():
    with pytest.raises(RegrowError, match="reads 'points', but its observation gives only voxels"):
        twins("pointnet", {"voxels": torch.zeros(1, 4, 5)})
