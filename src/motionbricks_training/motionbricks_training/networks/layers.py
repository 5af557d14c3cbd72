"""The pieces that the three modules share. B is the batch, T frames, and N = T / 4 tokens."""

import math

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


def previous(frames: Tensor) -> Tensor:
    """`[B, T, C]` each frame's predecessor; the first frame is its own."""
    return torch.cat([frames[:, :1], frames[:, :-1]], dim=1)


def turn(x: Tensor, y: Tensor, yaw: Tensor) -> tuple[Tensor, Tensor]:
    """Horizontal vectors turned by `yaw` rad."""
    cos, sin = yaw.cos(), yaw.sin()
    return cos * x - sin * y, sin * x + cos * y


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
            cover = valid @ window.view(-1, count, span).sum(dim=2).T
            return window @ parts.view(batch, span * count, -1) / (cover[..., None] + 1e-6)


def pin(values: Tensor, keys: Tensor, given: Tensor, fade: float | None = None) -> Tensor:
    """Bend `values` `[B, T, C]` through `keys` at the frames that are `given` `[B, T, 1]`.

    The correction is linear between two given frames. After the last it is held, or dies away over
    about `fade` frames, so that errors do not add up from plan to plan.
    """
    frames = torch.arange(values.shape[1], device=values.device, dtype=values.dtype)
    lead = frames[:, None] - frames  # [T, T]: how far each frame is after each key
    far = 1000.0
    absent = (given.transpose(1, 2) < 0.5).float() * far
    since = (
        (lead.abs() + (lead < 0).float() * far + absent).amin(dim=2, keepdim=True).clamp(max=far)
    )
    until = (
        (lead.abs() + (lead > 0).float() * far + absent).amin(dim=2, keepdim=True).clamp(max=far)
    )
    # A missing side counts as infinitely far away.
    before = (lead == since).float() * (until + 1e-6) + (lead == -until).float() * (since + 1e-6)
    weights = before / (before.sum(dim=2, keepdim=True) + 1e-12)
    if fade:
        weights = weights * torch.exp(-(until >= far).float() * (since / fade).square())
    with torch.autocast(values.device.type, enabled=False):
        return values + weights @ (keys - values)
