"""The pose module: masked token modelling, with one head for each codebook."""

import math

import torch
from torch import Tensor, nn

from g1_model.layout import FRAMES_PER_TOKEN
from motionbricks_training.networks.conditions import FRAME_FEATURES
from motionbricks_training.networks.config import BackboneCfg
from motionbricks_training.networks.layers import Transformer, masked_logits


class PoseModule(nn.Module):
    """Predicts every masked token from the path, the keyframes and the tokens known so far."""

    def __init__(self, cfg: BackboneCfg) -> None:
        super().__init__()
        width, self.shape = cfg.pose.width, (cfg.codebooks, cfg.codes)
        self.embed_frames = nn.Linear(FRAMES_PER_TOKEN * FRAME_FEATURES, width)
        # The last entry of each codebook's table is its mask embedding.
        self.embed_tokens = nn.Linear(cfg.codebooks * (cfg.codes + 1), width, bias=False)
        nn.init.normal_(self.embed_tokens.weight, std=0.15)
        self.transformer = Transformer(cfg.pose)
        self.heads = nn.Linear(width, cfg.codebooks * cfg.codes)

    def forward(self, condition: Tensor, choice: Tensor, valid: Tensor) -> Tensor:
        """Return logits `[B, N, K, C]`.

        Args:
            condition: `[B, N, W]` from `embed_frames`.
            choice: `[B, N, K, C]` one-hot tokens, all zero where masked.
            valid: `[B, N]` 0 or 1.
        """
        tokens = torch.cat([choice, 1 - choice.sum(dim=3, keepdim=True)], dim=3).flatten(2)
        hidden = self.transformer(condition + self.embed_tokens(tokens), valid)
        return self.heads(hidden).unflatten(2, self.shape).float()

    def generate(self, known: Tensor, valid: Tensor, noise: Tensor) -> Tensor:
        """Fill in all tokens, the most confident first; return them one-hot, `[B, N, K, C]`.

        Args:
            known: `[B, N, ...]` the tokens of `frame_features`.
            valid: `[B, N]` 0 or 1.
            noise: `[B, passes, N, K, C]` Gumbel noise times the temperature; zero for argmax.
        """
        condition, passes = self.embed_frames(known), noise.shape[1]
        choice = torch.zeros_like(noise[:, 0])
        codes = torch.arange(self.shape[1], device=noise.device)
        for step in range(passes):
            logits = self(condition, choice, valid)
            drawn = ((logits + noise[:, step]).argmax(dim=3, keepdim=True) == codes).float()
            settled = choice.sum(dim=3, keepdim=True)
            choice = choice + (1 - settled) * drawn if step else drawn
            if step < passes - 1:
                confidence = (logits.softmax(dim=3) * drawn).sum(dim=3) + settled[..., 0]
                confidence = masked_logits(confidence, valid[..., None]).flatten(1)
                rank = (confidence[:, None] > confidence[..., None]).float().sum(dim=2)
                share = 1 - math.cos(math.pi / 2 * (step + 1) / passes)
                keep = rank < share * self.shape[0] * valid.sum(dim=1, keepdim=True)
                choice = choice * keep.view_as(settled)
        return choice
