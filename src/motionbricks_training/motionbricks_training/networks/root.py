"""The root module: how long the motion takes, and then where the root goes."""

import math

import torch
from torch import Tensor, nn

from g1_model.layout import END_FRAMES, FRAMES_PER_TOKEN, MAX_TOKENS
from motionbricks_training.networks.conditions import ConstraintFeatures, Constraints
from motionbricks_training.networks.config import BackboneCfg
from motionbricks_training.networks.layers import (
    FrameHead,
    Transformer,
    exact_product,
    pin,
    pin_weights,
    previous,
    to_tokens,
)


class RootModule(nn.Module):
    """Two transformers over the 16 frame slots."""

    def __init__(self, cfg: BackboneCfg) -> None:
        super().__init__()
        width, size = cfg.timing.width, FRAMES_PER_TOKEN * ConstraintFeatures.SIZE
        self.features = ConstraintFeatures(limb_scale=3.0)
        self.embed_ends = nn.Sequential(
            nn.Linear(2 * size, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, width),
        )
        self.timing = Transformer(cfg.timing)
        self.duration_head = nn.Linear(width, 1)
        self.embed_frames = nn.Linear(size + 3 * FRAMES_PER_TOKEN, width)
        self.embed_duration = nn.Linear(MAX_TOKENS, width, bias=False)
        self.trajectory = Transformer(cfg.trajectory)
        self.head = FrameHead(width, 6)

    def durations(self, context: Constraints, target: Constraints) -> tuple[Tensor, Tensor]:
        """Step 1: logits `[B, 16]` over lasting 1 to 16 tokens, and slot states `[B, 16, W]`."""
        values, given = (
            torch.cat(ends, dim=1).reshape(2 * len(context.given), END_FRAMES, -1)
            for ends in zip(context, target, strict=True)
        )
        summary = self.embed_ends(
            self.features(values, given, 15.0).view(len(context.given), 1, -1)
        )
        slots = self.timing(summary, summary.new_ones(len(summary), MAX_TOKENS))
        return self.duration_head(slots)[..., 0].float(), slots

    def path(self, slots: Tensor, constraints: Constraints, valid: Tensor) -> Tensor:
        """Step 2: the path `[B, T, 3]`, given all constraints and the valid tokens `[B, N]`."""
        (root, has_root), (keys, has_path) = constraints.group("root"), constraints.group("path")
        keys, given = root + has_path * (keys - root), torch.maximum(has_root, has_path)
        time = torch.arange(given.shape[1], device=given.device)
        # Only the last context frame anchors the path, because the others sway round it.
        counted = torch.stack([time >= 0, time >= END_FRAMES - 1], dim=1).float()
        by_all, by_anchors = pin_weights(given * counted, [math.inf] * 2)
        straight = exact_product(by_all, keys)
        known = self.features(constraints.values, constraints.given, 15.0)
        frames = torch.cat([known, 50 * (straight - previous(straight))], dim=2)
        count = valid.shape[1]
        lengths = torch.arange(1, MAX_TOKENS + 1, device=valid.device)
        duration = self.embed_duration((valid.sum(dim=1, keepdim=True) == lengths).float())
        tokens = slots[:, :count] + self.embed_frames(to_tokens(frames)) + duration[:, None]
        steps, sway = (0.03 * self.head(self.trajectory(tokens, valid), valid)).split(3, dim=2)
        # TensorRT would turn a cumulative sum into a loop, which a CUDA graph cannot replay.
        travelled = exact_product((time[:, None] >= time).float(), steps)
        return pin(travelled, keys, by_anchors) + sway
