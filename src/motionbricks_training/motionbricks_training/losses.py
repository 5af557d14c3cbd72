"""What the backbone is trained to do, in two stages.

First the tokenizer learns its codes. Then they are frozen, the pose module learns to predict
them, and the decoder learns to live with its mistakes. The root module learns throughout.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from g1_model.layout import END_FRAMES, FRAMES_PER_TOKEN, GROUPS
from motionbricks_training.data.batches import Batch
from motionbricks_training.limbs import SOLES, Limbs
from motionbricks_training.networks.backbone import BackboneNet
from motionbricks_training.networks.conditions import Constraints


class Objective(nn.Module):
    """Maps a batch to named, weighted losses."""

    def __init__(self, net: BackboneNet, limbs: Limbs) -> None:
        super().__init__()
        self.net, self.limbs = net, limbs

    def forward(self, batch: Batch, codes_frozen: bool) -> dict[str, Tensor]:
        """The losses of the first stage, or with `codes_frozen` of the second."""
        net, constraints, frames = self.net, batch.constraints, batch.valid_frames
        valid = frames[:, ::FRAMES_PER_TOKEN]
        context = Constraints(*(part[:, :END_FRAMES] for part in constraints))
        logits, slots = net.root.durations(context, batch.target)
        path = net.root.path(slots, constraints, valid)
        miss = (path - batch.path) * path.new_tensor([1, 1, 0.4])
        losses = {
            "duration": 0.02
            * functional.cross_entropy(logits, (batch.lengths - 1) // FRAMES_PER_TOKEN),
            "path": _smooth_error(miss, frames, (3, 20, 60)),
        }
        # The later modules get the predicted path, drawn in to where it still fits the motion.
        worst = (miss.detach().abs().sum(dim=2) * frames).amax(dim=1)[:, None, None]
        path = torch.lerp(batch.path, path.detach(), (0.06 / (worst + 1e-6)).clamp(max=1))
        known = net.known(path, constraints, frames)

        with torch.set_grad_enabled(torch.is_grad_enabled() and not codes_frozen):
            latent = net.encoder(batch.plain_body, batch.feet, batch.contacts, valid)
            codes, tokens, commitment = net.quantiser(latent)
        if codes_frozen:
            losses["tokens"], codes = self._predict_tokens(known, tokens, valid)
        else:
            losses["commitment"] = 0.05 * commitment
        return losses | self._motion_losses(
            batch, *net.decoder(codes, path, known, constraints, valid)
        )

    def _predict_tokens(
        self, known: Tensor, tokens: Tensor, valid: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The masked-token loss, and the codes that the decoder trains on."""
        pose, quantiser = self.net.pose, self.net.quantiser
        count, device = len(tokens), tokens.device
        truth = quantiser.one_hot(tokens)
        # Half the examples hide every token. The others show early ones more often, as the
        # confident passes do.
        share = (2 * torch.rand(count, 1, 1, device=device) - 1).clamp(min=0) ** 1.5
        time = torch.linspace(0, 1, tokens.shape[1], device=device)[:, None]
        order = torch.lerp(torch.rand(tokens.shape, device=device), time, torch.rand_like(share))
        shown = (order < share).float()
        logits = pose(pose.embed_frames(known), truth * shown[..., None], valid)
        hidden = (1 - shown) * valid[..., None]
        loss = -((logits.log_softmax(dim=3) * truth).sum(dim=3) * hidden).sum() / hidden.sum()

        # A guess that is another motion altogether would teach the decoder to ignore tokens,
        # so only the nearer guesses replace the truth.
        true_codes = quantiser.lookup(truth)
        guess = quantiser.lookup(
            quantiser.one_hot(torch.where(shown > 0, tokens, logits.argmax(dim=3)))
        )
        distance = ((guess - true_codes).square().mean(dim=2) * valid).sum(dim=1) / valid.sum(dim=1)
        near = distance <= distance.quantile(0.8)
        return 0.3 * loss, torch.where(near[:, None, None], guess, true_codes)

    def _motion_losses(
        self, batch: Batch, ground: Tensor, body: Tensor, contacts: Tensor
    ) -> dict[str, Tensor]:
        # The first frames after the context are the ones that the robot gets to play.
        time = torch.arange(body.shape[1], device=body.device)
        frames = batch.valid_frames * (0.8 + torch.exp(-time / 12))
        miss = self.limbs.points(ground, body) - batch.points
        angles = torch.cat([ground - batch.ground, body - batch.body], dim=2)
        angles = angles * angles.new_tensor([12, 12, 3, 20, 3, 3] + [1.5] * 15 + [0.6] * 14)
        # Each sole point is down when its foot's toe, toe or heel is.
        down = batch.contacts[..., [1, 3, 1, 3, 0, 2]][:, 1:, :, None]
        slip = miss[:, :, SOLES].diff(dim=1).abs() * down
        keyed = batch.constraints.given[..., GROUPS["left_foot"] :, None]
        contact = functional.binary_cross_entropy_with_logits(
            contacts, batch.contacts, reduction="none"
        )
        return {
            "pose": _smooth_error(angles, frames, (1.5, 3, 3)),
            "points": _smooth_error(miss.flatten(2), frames, (8, 25, 25)),
            "slip": 30 * _mean(slip.flatten(2), frames[:, 1:]),
            "keyframes": 100 * (miss[:, :, :4].abs() * keyed).mean(),
            "contacts": 0.5 * _mean(contact, frames),
        }


def _mean(errors: Tensor, weights: Tensor) -> Tensor:
    return (errors.mean(dim=2) * weights).sum() / weights.sum()


def _smooth_error(miss: Tensor, weights: Tensor, gains: tuple[float, ...]) -> Tensor:
    """L1 on an error `[B, T, C]` and its first and second differences."""
    total = gains[0] * _mean(miss.abs(), weights)
    for order, gain in enumerate(gains[1:], 1):
        miss = miss[:, 1:] - miss[:, :-1]
        total = total + gain * _mean(miss.abs(), weights[:, order:])
    return total
