from types import SimpleNamespace

import pytest
import torch
from torch.distributions import Categorical, Normal

from regrow.networks.base import Encoding
from regrow.networks.heads import GaussianHead, PointerHead

NETWORK = SimpleNamespace(scene_width=6, candidate_width=4)


def decided(head):
    """With weights large enough to prefer something."""
    torch.manual_seed(0)
    for weight in head.parameters():
        weight.data.normal_(0, 0.3)
    return head, Encoding(torch.randn(500, 6), torch.randn(500, 5, 4)), torch.Generator().manual_seed(0)


def test_the_gaussian_head_agrees_with_torch_distributions():
    head, encoding, generator = decided(GaussianHead(NETWORK, [3]))
    normal = Normal(head(encoding, {}, None, None).actions, head.gaussian.log_deviation.exp())
    drawn = head(encoding, {}, None, generator)
    assert torch.allclose(drawn.log_probabilities, normal.log_prob(drawn.actions).sum(1), atol=1e-5)
    assert torch.allclose(drawn.entropies, normal.entropy().sum(1))
    assert ((drawn.actions - normal.loc) / normal.scale).std().item() == pytest.approx(1, abs=0.05)


def test_the_pointer_head_agrees_with_torch_distributions():
    head, encoding, generator = decided(PointerHead(NETWORK, [3]))
    drawn = head(encoding, {}, None, generator)
    rows = drawn.actions[:, 0].long()
    choice = Categorical(logits=torch.cat([head.score(encoding.candidates)[..., 0], head.stop(encoding.scene)], 1))
    chosen = encoding.candidates[torch.arange(500), rows.clamp(max=4)]
    normal = Normal(head.mean(head.hidden(torch.cat([encoding.scene, chosen], 1))), head.gaussian.log_deviation.exp())
    expected = choice.log_prob(rows) + torch.where(rows == 5, 0, normal.log_prob(drawn.actions[:, 2:]).sum(1))
    assert set(rows.tolist()) == set(range(6))
    assert torch.allclose(drawn.log_probabilities, expected, atol=1e-5)
    assert torch.allclose(drawn.entropies, choice.entropy() + normal.entropy().sum(1), atol=1e-5)
    assert torch.equal(head(encoding, {}, drawn.actions, None).log_probabilities, drawn.log_probabilities)


@pytest.mark.parametrize(("mask", "allowed"), [([0, 1, 0, 0, 0], {1, 5}), ([0] * 5, {5})])
def test_masked_candidates_are_never_chosen(mask, allowed):
    head, encoding, generator = decided(PointerHead(NETWORK, [3]))
    for source in (generator, None):
        decision = head(encoding, {"mask": torch.tensor([mask] * 500)}, None, source)
        assert set(decision.actions[:, 0].tolist()) <= allowed and decision.entropies.isfinite().all()


def test_only_the_chosen_growers_parameters_count():
    head, encoding, generator = decided(PointerHead(NETWORK, [1, 2]))
    drawn = head(encoding, {}, None, generator)
    moved = drawn.actions + torch.tensor([0, 0, 1.0, 0, 0])
    changed = head(encoding, {}, moved, None).log_probabilities != drawn.log_probabilities
    assert torch.equal(changed, (drawn.actions[:, 0] < 5) & (drawn.actions[:, 1] == 0)) and 0 < changed.sum() < 400
    assert (
        head.from_environment(head.to_environment(drawn.actions.detach().numpy())) == drawn.actions.detach().numpy()
    ).all()
