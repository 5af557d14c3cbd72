"""The actor and the critic. They are symmetric by construction, so each step teaches both legs."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from motionbricks_training.tracker import symmetry
from motionbricks_training.tracker.symmetry import Mirror

MAX_INPUT = 8.0  # Standard deviations at which a normalised input is clipped.
_HIDDEN = (256, 128, 128)
_MIN_SPREAD = 0.01

Layers = list[tuple[Tensor, Tensor]]


class SymmetricMlp(nn.Module):
    """A perceptron whose output for a mirrored input is its output, mirrored.

    Each hidden unit has a twin with mirrored weights, so only half of them are parameters.
    """

    def __init__(self, inputs: Mirror, outputs: Mirror) -> None:
        super().__init__()
        mirrors = [inputs, *map(symmetry.swap, _HIDDEN), outputs]
        self._mirrors = [_tensors(mirror) for mirror in mirrors]
        sizes = pairwise([len(inputs.order), *_HIDDEN])
        self.halves = [nn.Linear(before, after // 2) for before, after in sizes]
        self.hidden = nn.ModuleList(self.halves)
        self.head = nn.Linear(_HIDDEN[-1], len(outputs.order))
        for layer in self.halves:
            nn.init.orthogonal_(layer.weight, 1.2)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def layers(self) -> Layers:
        """The weights and biases of the plain perceptron that this one equals."""
        layers = []
        for layer, (order, signs) in zip(self.halves, self._mirrors, strict=False):
            twin = layer.weight.index_select(1, order) * signs
            layers.append((torch.cat([layer.weight, twin]), layer.bias.repeat(2)))
        (swap, _), (order, signs) = self._mirrors[-2:]
        weight, bias = self.head.weight, self.head.bias
        twin = weight[order].index_select(1, swap) * signs[:, None]
        return [*layers, ((weight + twin) / 2, (bias + bias[order] * signs) / 2)]


def evaluate(layers: Layers, inputs: Tensor) -> Tensor:
    """`[N, O]` in FP32 for normalised inputs `[N, I]`, whose type the hidden layers work in."""
    for weight, bias in layers[:-1]:
        linear = functional.linear(inputs, weight.to(inputs.dtype), bias.to(inputs.dtype))
        inputs = functional.silu(linear)
    return functional.linear(inputs.float(), *layers[-1])


class Agent(nn.Module):
    """The policy, its critic, and the statistics that normalise their inputs.

    Attributes:
        mean: `[S]` of the environment's states, like `spread`.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.actor = SymmetricMlp(symmetry.OBSERVATION, symmetry.ACTION)
        self.critic = SymmetricMlp(symmetry.STATE, symmetry.VALUE)
        self.register_buffer("mean", torch.zeros(len(symmetry.STATE.order)))
        self.register_buffer("spread", torch.ones(len(symmetry.STATE.order)))

    def normalised(self, states: Tensor) -> Tensor:
        """States `[N, S]` as the networks take them."""
        return ((states - self.mean) / self.spread).clamp_(-MAX_INPUT, MAX_INPUT)

    def adapt(self, states: Tensor, share: float) -> None:
        """Move the statistics by `share` towards those of `states` and their mirror images."""
        order, signs = _tensors(symmetry.STATE)
        both = torch.cat([states, states[:, order] * signs])
        self.mean.lerp_(both.mean(dim=0), share)
        self.spread.lerp_(both.std(dim=0).clamp(min=_MIN_SPREAD), share)


def _tensors(mirror: Mirror) -> tuple[Tensor, Tensor]:
    return torch.tensor(mirror.order), torch.tensor(mirror.signs, dtype=torch.float32)
