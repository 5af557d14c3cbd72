"""The tokenizer: pose without the root in, and pose, root detail and contacts out."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from g1_model.layout import BODY_SIZE, COLUMNS, FRAMES_PER_TOKEN, GROUPS, POSTURE_COLUMNS
from motionbricks_training.networks.conditions import (
    BODY_MEAN,
    BODY_SCALE,
    FRAME_FEATURES,
    Constraints,
)
from motionbricks_training.networks.config import BackboneCfg
from motionbricks_training.networks.layers import (
    FrameHead,
    Transformer,
    exact_product,
    pin,
    pin_weights,
    previous,
    to_tokens,
    turn_columns,
)

_PINNED = ("posture", "root", "body")
_FADES = (math.inf, 12, 12)  # frames


class Encoder(nn.Module):
    """Four frames of pose to one latent. It never sees where the root goes."""

    def __init__(self, cfg: BackboneCfg) -> None:
        super().__init__()
        self.embed = nn.Linear(FRAMES_PER_TOKEN * (2 * (BODY_SIZE + 6) + 4), cfg.encoder.width)
        self.transformer = Transformer(cfg.encoder)
        self.project = nn.Linear(cfg.encoder.width, cfg.codebooks * cfg.code_size)

    def forward(self, body: Tensor, feet: Tensor, contacts: Tensor, valid: Tensor) -> Tensor:
        """Return latents `[B, N, K D]`.

        Args:
            body: `[B, T, 32]`.
            feet: `[B, T, 6]` the ankles in the pelvis's ground pose, m.
            contacts: `[B, T, 4]` 0 or 1.
            valid: `[B, N]` 0 or 1.
        """
        body = (body - body.new_tensor(BODY_MEAN)) / body.new_tensor(BODY_SCALE)
        pose = torch.cat([body, feet * feet.new_tensor([7, 7, 20] * 2)], dim=2)
        frames = torch.cat([pose, 4 * (pose - previous(pose)), 2 * contacts - 1], dim=2)
        return self.project(self.transformer(self.embed(to_tokens(frames)), valid))


class Decoder(nn.Module):
    """Tokens, the root's path and keyframes to motion."""

    def __init__(self, cfg: BackboneCfg) -> None:
        super().__init__()
        self.embed_codes = nn.Linear(cfg.codebooks * cfg.code_size, cfg.decoder.width, bias=False)
        self.embed_frames = nn.Linear(FRAMES_PER_TOKEN * FRAME_FEATURES, cfg.decoder.width)
        self.transformer = Transformer(cfg.decoder)
        self.head = FrameHead(cfg.decoder.width, 3 + BODY_SIZE + 4)

    def forward(
        self, codes: Tensor, path: Tensor, known: Tensor, constraints: Constraints, valid: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return ground poses `[B, T, 3]`, bodies `[B, T, 32]` and contact logits `[B, T, 4]`.

        Ground poses and bodies pass exactly through their keyframes.

        Args:
            codes: `[B, N, K D]` quantised latents.
            path: `[B, T, 3]` the root's path.
            known: `[B, N, ...]` the tokens of `frame_features`.
            constraints: The keyframes.
            valid: `[B, N]` 0 or 1.
        """
        hidden = self.transformer(self.embed_codes(codes) + self.embed_frames(known), valid)
        sway, body, contacts = self.head(hidden, valid).split([3, BODY_SIZE, 4], dim=2)
        ground = path + turn_columns(
            sway * sway.new_tensor([0.04, 0.04, 0.1]), path[..., 2:], [0], [1] * 3
        )
        body = body * body.new_tensor(BODY_SCALE) + body.new_tensor(BODY_MEAN)
        posture, root_keys, body_keys = (constraints.values[..., COLUMNS[name]] for name in _PINNED)
        given = constraints.given[..., [GROUPS[name] for name in _PINNED]]
        by_posture, by_root, by_body = pin_weights(given, _FADES)
        # Where there are posture keyframes, the networks only add the motion round them.
        posture = exact_product(by_posture, posture - body.new_tensor(BODY_MEAN)[POSTURE_COLUMNS])
        body = body + exact_product(posture, body.new_tensor(np.eye(BODY_SIZE)[POSTURE_COLUMNS]))
        return pin(ground, root_keys, by_root), pin(body, body_keys, by_body), 4 * contacts
