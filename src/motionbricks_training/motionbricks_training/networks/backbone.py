"""The whole backbone, and one plan through it with fixed shapes."""

import torch
from torch import Tensor, nn

from g1_model.layout import END_FRAMES, FRAMES_PER_TOKEN, MAX_FRAMES
from motionbricks_training.networks.conditions import (
    ConstraintFeatures,
    Constraints,
    frame_features,
)
from motionbricks_training.networks.config import BackboneCfg
from motionbricks_training.networks.layers import masked_logits, to_tokens
from motionbricks_training.networks.pose import PoseModule
from motionbricks_training.networks.quantiser import Quantiser
from motionbricks_training.networks.root import RootModule
from motionbricks_training.networks.tokenizer import Decoder, Encoder


class BackboneNet(nn.Module):
    """Tokenizer, root module and pose module."""

    def __init__(self, cfg: BackboneCfg) -> None:
        super().__init__()
        self.cfg = cfg
        self.encoder = Encoder(cfg)
        self.quantiser = Quantiser(cfg.codebooks, cfg.codes, cfg.code_size, cfg.quantiser)
        self.decoder = Decoder(cfg)
        self.root = RootModule(cfg)
        self.pose = PoseModule(cfg)
        self.features = ConstraintFeatures()

    def known(self, path: Tensor, constraints: Constraints, valid_frames: Tensor) -> Tensor:
        """`[B, N, ...]` the path and keyframes, as pose module and decoder read them."""
        return to_tokens(frame_features(self.features, path, constraints, valid_frames))

    def forward(
        self, constraints: Tensor, given: Tensor, allowed: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """Make one plan. No shape and no branch depends on the data.

        Args:
            constraints: `[B, 68, 74]` 64 frames from the start, then the target's four.
            given: `[B, 68, 10]` 1 for each group that is given.
            allowed: `[B, 64]` 1 where a length of index + 1 frames is allowed.
            noise: `[B, passes, 16, K, C]` as in `PoseModule.generate`.

        Returns:
            Ground poses `[B, 64, 3]`, bodies `[B, 64, 32]`, contact logits `[B, 64, 4]`, the
            number of frames that count `[B]`, and the tokens `[B, 16, K]`.
        """
        context = Constraints(constraints[:, :END_FRAMES], given[:, :END_FRAMES])
        target = Constraints(constraints[:, MAX_FRAMES:], given[:, MAX_FRAMES:])
        logits, slots = self.root.durations(context, target)
        frames = torch.arange(MAX_FRAMES, device=logits.device)
        # Within a token, the longest allowed length wins.
        scores = logits[:, frames // FRAMES_PER_TOKEN] + 0.01 * (frames % FRAMES_PER_TOKEN).float()
        last = masked_logits(scores, allowed).argmax(dim=1, keepdim=True).float()
        valid_frames = (frames.float() <= last).float()
        valid = valid_frames[:, ::FRAMES_PER_TOKEN]

        # The target's rows take the place of the last four frames' rows, group by group.
        rows = frames[:, None] - frames[:END_FRAMES] + END_FRAMES - 1
        place = (rows.float() == last[..., None]).float()  # [B, 64, 4]
        at_end = place @ target.given
        values = constraints[:, :MAX_FRAMES]
        values = values + (at_end @ self.features.spread) * (place @ target.values - values)
        merged = Constraints(
            values, torch.maximum(given[:, :MAX_FRAMES], at_end) * valid_frames[..., None]
        )

        path = self.root.path(slots, merged, valid)
        known = self.known(path, merged, valid_frames)
        choice = self.pose.generate(known, valid, noise)
        ground, body, contacts = self.decoder(
            self.quantiser.lookup(choice), path, known, merged, valid
        )
        return ground, body, contacts, last[:, 0].int() + 1, choice.argmax(dim=3).int()
