"""The tokenizer: pose without the root in, and pose, root detail and contacts out."""

import torch
from torch import Tensor, nn

from g1_model.layout import BODY_SIZE, FRAMES_PER_TOKEN, POSTURE_COLUMNS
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
    pin,
    previous,
    to_tokens,
    turn,
)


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
        x, y, yaw = (sway * sway.new_tensor([0.04, 0.04, 0.1])).unbind(dim=2)
        ground = path + torch.stack([*turn(x, y, path[..., 2]), yaw], dim=2)
        body = body * body.new_tensor(BODY_SCALE) + body.new_tensor(BODY_MEAN)
        # Where there are posture keyframes, the networks only add the motion round them.
        posture, has_posture = constraints.group("posture")
        posture = posture - body.new_tensor(BODY_MEAN)[POSTURE_COLUMNS]
        posture = pin(torch.zeros_like(posture), posture, has_posture)
        body = body + torch.cat([posture[..., :3], 0 * body[..., 3:15], posture[..., 3:]], dim=2)
        return (
            pin(ground, *constraints.group("root"), fade=12),
            pin(body, *constraints.group("body"), fade=12),
            4 * contacts,
        )
