"""The networks' structure, whatever their weights."""

import numpy as np
import pytest
import torch

from g1_model.layout import COLUMNS, GROUP_OF_COLUMN, GROUPS
from motionbricks_planner import Backbone
from motionbricks_training.export import export, sample_request
from motionbricks_training.networks.backbone import BackboneNet
from motionbricks_training.networks.config import PRESETS, RELEASED_SIZE
from motionbricks_training.networks.layers import pin, pin_weights
from motionbricks_training.networks.quantiser import Quantiser


def millions(*modules):
    """Their parameters."""
    return sum(weights.numel() for module in modules for weights in module.parameters()) / 1e6


def plan(net, request):
    """The outputs for a request of NumPy arrays."""
    with torch.no_grad():
        return net.eval()(*map(torch.from_numpy, request.values()))


def test_the_methods_worked_example():
    """Two heads of three codes give the tokens (0, 0), and a wrong token spoils only its half."""
    quantiser = Quantiser(heads=2, codes=3, size=2).eval()
    quantiser.codebooks[:] = torch.tensor(
        [[[1, 0], [0, 1], [-1, 0]], [[-0.5, 0], [0, -0.5], [0.5, 0.5]]]
    )
    codes, tokens, commitment = quantiser(torch.tensor([0.9, 0.2, -0.6, 0.1]))
    assert tokens.tolist() == [0, 0]
    assert codes.tolist() == pytest.approx([1, 0, -0.5, 0])
    assert 4 * commitment.item() == pytest.approx(0.05 + 0.02)
    assert quantiser.lookup(quantiser.one_hot(torch.tensor([2, 0]))).tolist() == [-1, 0, -0.5, 0]


def test_codes_follow_the_running_mean():
    """They settle on the data's clusters, even from far away."""
    torch.manual_seed(0)
    quantiser, centres = Quantiser(heads=1, codes=2, size=1), torch.tensor([[5.0], [9.0]])
    for _ in range(400):
        quantiser((centres.repeat(32, 1) + 0.1 * torch.randn(64, 1)).requires_grad_())
    assert sorted(quantiser.codebooks.flatten().tolist()) == pytest.approx([5, 9], abs=0.05)


def test_fsq_rounds_to_a_fixed_grid():
    """Four levels a number, with a gradient that passes through."""
    latent = torch.tensor([9.0, -0.1], requires_grad=True)
    codes, _, _ = Quantiser(heads=1, codes=16, size=2, kind="fsq")(latent)
    assert codes.tolist() == pytest.approx([0.75, -0.25])
    codes.sum().backward()
    assert latent.grad[1] > 0.9


def test_the_presets_have_the_papers_sizes():
    """23.5 M, 50 M and 150 M; and the baseline has the release's 183 M at inference."""
    with torch.device("meta"):
        paper, released = BackboneNet(PRESETS["paper"]), BackboneNet(RELEASED_SIZE)
    sizes = millions(paper.encoder, paper.decoder), millions(paper.root), millions(paper.pose)
    assert sizes == pytest.approx((23.5, 50, 150), rel=0.01)
    assert millions(released.decoder, released.root, released.pose) == pytest.approx(183, rel=0.01)


def test_pin_is_linear_between_keyframes_and_held_outside():
    """With no keyframe it changes nothing."""
    given, keys = torch.zeros(1, 8, 1), torch.arange(8.0)[None, :, None] ** 2
    assert not pin(torch.zeros(1, 8, 1), keys, *pin_weights(given, [np.inf])).any()
    given[0, [2, 5]] = 1
    held, fading = (
        pin(torch.zeros(1, 8, 1), keys, weights).flatten().tolist()
        for weights in pin_weights(given.repeat(1, 1, 2), [np.inf, 2])
    )
    assert held == pytest.approx([4, 4, 4, 11, 18, 25, 25, 25], abs=1e-4)
    assert fading == pytest.approx([*held[:6], *25 * np.exp([-1 / 4, -1])], abs=1e-4)


def test_masked_values_have_no_effect(tiny_net):
    """What is not given is replaced by its mask embedding."""
    net = tiny_net()
    request = sample_request(net, 2, 1, 0)
    noisy = request | {
        "constraints": request["constraints"] + 3 * (1 - request["given"][..., GROUP_OF_COLUMN])
    }
    for clean, changed in zip(plan(net, request), plan(net, noisy), strict=True):
        np.testing.assert_allclose(clean, changed, atol=1e-4)


@pytest.mark.parametrize("frames", [12, 30, 64])
def test_the_target_lands_on_the_allowed_length(tiny_net, frames):
    """The mask of durations is obeyed, and the last four frames are the target's."""
    net = tiny_net()
    request = sample_request(net, 3, 1, 1)
    request["allowed"][:] = np.arange(1, 65) == frames
    request["given"][:, 64:, GROUPS["body"]] = 1
    _, body, _, count, _ = plan(net, request)
    assert count.item() == frames
    np.testing.assert_allclose(
        body[0, frames - 4 : frames], request["constraints"][0, 64:, COLUMNS["body"]], atol=1e-5
    )


def test_each_pass_keeps_the_confident_tokens(tiny_net):
    """Passes see ever more tokens, and never change one that was kept."""
    net, seen = tiny_net(), []
    net.pose.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[1]))
    tokens = plan(net, sample_request(net, 4, 1, 2))[4]
    counts = [choice.sum().item() for choice in seen]
    assert 0 == counts[0] < counts[1] < counts[2] < counts[3]
    for choice in seen:
        assert (choice <= net.quantiser.one_hot(tokens)).all()


def test_the_export_agrees_with_torch_and_loads(tiny_net, tmp_path):
    """Its shapes are fixed, with the noise as an input."""
    assert export(tiny_net(), tmp_path / "backbone.onnx", passes=3) < 1e-4
    assert Backbone.load(tmp_path).engine.input_shapes["noise"] == (1, 3, 16, 4, 8)
