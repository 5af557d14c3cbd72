"""The pieces that the three modules share. B is the batch, T frames, and N = T / 4 tokens.

In the exported graph, a small operation costs about the same whatever its size. So the code round
the transformers prefers one operation with a constant table to several slices.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from g1_model.layout import FRAMES_PER_TOKEN, MAX_FRAMES, MAX_TOKENS
from motionbricks_training.networks.config import StackCfg

_EXCLUDED = -1e4  # Minus infinity would not survive FP16.


def masked_logits(logits: Tensor, allowed: Tensor) -> Tensor:
    """Logits that a softmax or argmax ignores where `allowed` is 0."""
    return logits + (1 - allowed) * _EXCLUDED


def to_tokens(frames: Tensor) -> Tensor:
    """`[B, T, C]` to `[B, N, 4 C]`."""
    return frames.reshape(frames.shape[0], -1, FRAMES_PER_TOKEN * frames.shape[2])


def previous(frames: Tensor, count: int | None = None) -> Tensor:
    """`[B, T, C]` each frame's predecessor, for `count` frames if given. The first is its own."""
    return frames[:, [0, *range((count or frames.shape[1]) - 1)]]


def turn(x: Tensor, y: Tensor, yaw: Tensor) -> tuple[Tensor, Tensor]:
    """Horizontal vectors turned by `yaw` rad."""
    cos, sin = yaw.cos(), yaw.sin()
    return cos * x - sin * y, sin * x + cos * y


def exact_product(left: Tensor, right: Tensor) -> Tensor:
    """A matrix product that stays in FP32 when training in mixed precision."""
    with torch.autocast(left.device.type, enabled=False):
        return left @ right


def turn_columns(values: Tensor, yaw: Tensor, xs: Sequence[int], scale: Sequence[float]) -> Tensor:
    """`[B, T, C]` times `scale`, with the vectors that begin at columns `xs` turned by `yaw`."""
    quarter = np.zeros((len(scale), len(scale)))
    for x in xs:
        quarter[x, x + 1], quarter[x + 1, x] = 1, -1
    planar = abs(quarter).sum(axis=0) * scale
    along = values.new_tensor(scale - planar) + values.new_tensor(planar) * yaw.cos()
    return values * along + exact_product(values, values.new_tensor(quarter * scale)) * yaw.sin()


class Block(nn.Module):
    """A pre-norm transformer layer."""

    def __init__(self, cfg: StackCfg) -> None:
        super().__init__()
        self.heads = cfg.heads
        self.attention_norm, self.mlp_norm = nn.LayerNorm(cfg.width), nn.LayerNorm(cfg.width)
        self.qkv = nn.Linear(cfg.width, 3 * cfg.width, bias=False)
        self.mix = nn.Linear(cfg.width, cfg.width, bias=False)
        self.expand = nn.Linear(cfg.width, cfg.hidden)
        self.contract = nn.Linear(cfg.hidden, cfg.width, bias=False)
        # Heads begin by looking near, at different ranges.
        distance = torch.arange(1 - MAX_TOKENS, MAX_TOKENS).abs()
        self.offset_bias = nn.Parameter(-(torch.linspace(0, 1, cfg.heads)[:, None] ** 2) * distance)

    def forward(self, tokens: Tensor, key_bias: Tensor) -> Tensor:
        """Update tokens `[B, N, W]`; `key_bias` `[B, 1, 1, N]` hides some from attention."""
        batch, count, width = tokens.shape
        qkv = self.qkv(self.attention_norm(tokens)).view(batch, count, 3 * self.heads, -1)
        query, key, value = qkv.transpose(1, 2).split(self.heads, dim=1)  # [B, heads, N, size]
        slots = torch.arange(count, device=tokens.device)
        bias = self.offset_bias[:, slots[:, None] - slots + MAX_TOKENS - 1] + key_bias
        scores = query @ key.transpose(2, 3) * (width // self.heads) ** -0.5 + bias
        attended = scores.softmax(dim=-1).to(value.dtype) @ value
        tokens = tokens + self.mix(attended.transpose(1, 2).reshape(batch, count, width))
        return tokens + self.contract(functional.relu(self.expand(self.mlp_norm(tokens))))


class Transformer(nn.Module):
    """Learned frame-slot embeddings, and layers over the tokens that are `valid` `[B, N]`."""

    def __init__(self, cfg: StackCfg) -> None:
        super().__init__()
        self.slots = nn.Parameter(0.1 * torch.randn(MAX_TOKENS, cfg.width))
        self.blocks = nn.ModuleList(Block(cfg) for _ in range(cfg.layers))
        self.norm = nn.LayerNorm(cfg.width)

    def forward(self, tokens: Tensor, valid: Tensor) -> Tensor:
        """`[B, N, W]` from tokens of that shape, or from one token `[B, 1, W]` for every slot."""
        key_bias = ((1 - valid) * _EXCLUDED)[:, None, None]
        tokens = tokens + self.slots[: valid.shape[1]]
        for block in self.blocks:
            tokens = block(tokens, key_bias)
        return self.norm(tokens)


class FrameHead(nn.Module):
    """Tokens to frames. Each token writes eight overlapping frames, so none has a seam."""

    window: Tensor

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        span = 2 * FRAMES_PER_TOKEN
        self.linear = nn.Linear(width, span * channels)
        nn.init.normal_(self.linear.weight, std=0.2 / width**0.5)
        nn.init.zeros_(self.linear.bias)
        offsets = torch.arange(span)
        frames = (FRAMES_PER_TOKEN * torch.arange(MAX_TOKENS)[:, None] + offsets - 2).flatten()
        weights = ((offsets + 0.5) * math.pi / span).sin().square().repeat(MAX_TOKENS)
        window = (torch.arange(MAX_FRAMES)[:, None] == frames) * weights  # [64, 16 x 8]
        self.register_buffer("window", window, persistent=False)

    def forward(self, tokens: Tensor, valid: Tensor) -> Tensor:
        """`[B, T, C]` from tokens `[B, N, W]`."""
        batch, count, _ = tokens.shape
        span = 2 * FRAMES_PER_TOKEN
        window = self.window[: FRAMES_PER_TOKEN * count, : span * count]
        with torch.autocast(tokens.device.type, enabled=False):  # bf16 would add jitter.
            parts = self.linear(tokens.float()) * valid[..., None]
            cover = window.view(-1, count, span).sum(dim=2) @ valid[..., None]
            return window @ parts.view(batch, span * count, -1) / (cover + 1e-6)


def pin_weights(given: Tensor, fades: Sequence[float]) -> tuple[Tensor, ...]:
    """For each of M masks in `given` `[B, T, M]`, the `[B, T, T]` weights of `pin`.

    A correction is linear between two given frames. After the last it dies away over about so many
    frames as its entry of `fades`, so that errors do not add up. Infinity holds it.
    """
    count = int(given.shape[1])
    lead = np.subtract.outer(np.arange(count), np.arange(count))  # Of each frame over each key.
    # Weighing the nearest key on either side by its inverse distance is linear interpolation.
    closeness = given.new_tensor(np.array([lead >= 0, lead <= 0]) / (abs(lead) + 1e-6))
    keys = closeness * given.transpose(1, 2).reshape(-1, len(fades), 1, 1, count)
    nearest = keys.amax(dim=4, keepdim=True)  # [B, M, side, T, 1]; 0 where a side has none
    before, after = nearest.split(1, dim=2)
    shares = nearest / (before + after + 1e-12)
    if min(fades) < math.inf:
        rates = given.new_tensor([-(fade**-2) for fade in fades]).view(-1, 1, 1, 1)
        shares = shares * torch.exp((after == 0).float() * rates / (before * before + 1e-12))
    return ((keys == nearest).float() * shares).sum(dim=2).flatten(1, 2).split(count, dim=1)


def pin(values: Tensor, keys: Tensor, weights: Tensor) -> Tensor:
    """Bend `values` `[B, T, C]` through `keys`, at the frames that `weights` were made for."""
    return values + exact_product(weights, keys - values)
