"""Constraints and the root's path as network inputs, with learned stand-ins for what is absent."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from g1_model import layout
from g1_model.layout import COLUMNS, GROUP_OF_COLUMN, GROUPS
from motionbricks_training.networks.layers import previous, turn

# Typical sizes, which bring inputs and outputs near 1: height, tilt, legs, waist and arms.
BODY_MEAN = [0.74, 0, 0.05, *[-0.35, 0, 0, 0.7, -0.3, 0] * 2, 0, 0, 0, *[0, 0, 0, 0.7, 0, 0, 0] * 2]
BODY_SCALE = [0.05, 0.1, 0.15, *[0.3, 0.15, 0.2, 0.35, 0.2, 0.12] * 2, 0.2, 0.12, 0.12, *[0.5] * 14]
_LIMB_MEAN = [0, 0, 0.06] * 2 + [0, 0, 0.8] * 2
_LIMB_SCALE = [0.15, 0.12, 0.04] * 2 + [0.25] * 6


class Constraints(NamedTuple):
    """`values` `[B, T, 74]`, and for each group whether it is `given` `[B, T, 10]`, as 0 or 1."""

    values: Tensor
    given: Tensor

    def group(self, name: str) -> tuple[Tensor, Tensor]:
        """One group's values `[B, T, C]` and mask `[B, T, 1]`."""
        index = GROUPS[name]
        return self.values[..., COLUMNS[name]], self.given[..., index : index + 1]


def relative_to(path: Tensor, constraints: Constraints) -> Tensor:
    """Constraint values, with each position seen from the `path` `[B, T, 3]` at its frame."""
    values = constraints.values
    batch, frames, _ = values.shape
    grounds = values[..., :6].reshape(batch, frames, 2, 3)
    limbs = values[..., layout.LIMB_COLUMNS].reshape(batch, frames, 4, 3)
    x, y, third = torch.cat([grounds, limbs], dim=2).unbind(dim=3)  # [B, T, 6]
    path_x, path_y, yaw = path.split(1, dim=2)
    is_ground = values.new_tensor([1, 1, 0, 0, 0, 0])
    local = torch.stack([*turn(x - path_x, y - path_y, -yaw), third - yaw * is_ground], dim=3)
    local = local.flatten(2) * values.new_tensor([15, 15, 6] * 2 + [1] * 12)
    return torch.cat(
        [local[..., :6], values[..., 6 : layout.LIMB_COLUMNS.start], local[..., 6:]], 2
    )


class ConstraintFeatures(nn.Module):
    """Scales constraints, adds their rates of change, and masks what is not given."""

    SIZE = 2 * layout.CONSTRAINT_SIZE - len(layout.POSTURE_COLUMNS) - 4 + len(GROUPS)

    mean: Tensor
    scale: Tensor
    spread: Tensor
    moving: Tensor

    def __init__(self, limb_scale: float = 1.0) -> None:
        super().__init__()
        mean, scale = torch.tensor(BODY_MEAN), torch.tensor(BODY_SCALE)
        posture = layout.POSTURE_COLUMNS
        limbs = torch.tensor(_LIMB_SCALE) * torch.tensor([limb_scale, limb_scale, 1] * 4)
        buffers = {
            "mean": torch.cat(
                [torch.zeros(9), torch.tensor([0.5]), mean, mean[posture], torch.tensor(_LIMB_MEAN)]
            ),
            "scale": torch.cat([torch.full([10], 0.6), scale, scale[posture], limbs]),
            "spread": torch.eye(len(GROUPS))[:, GROUP_OF_COLUMN],
            "moving": torch.tensor(
                [
                    column
                    for column, group in enumerate(GROUP_OF_COLUMN)
                    if group not in (GROUPS["velocity"], GROUPS["stepping"], GROUPS["posture"])
                ]
            ),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)
        self.mask_embedding = nn.Parameter(torch.zeros(layout.CONSTRAINT_SIZE))

    def forward(self, values: Tensor, given: Tensor, rate_gain: float = 5.0) -> Tensor:
        """`[B, T, SIZE]` of values `[B, T, 74]` and masks `[B, T, 10]`."""
        with torch.autocast(values.device.type, enabled=False):
            mask = given @ self.spread
        scaled = (values - self.mean) / self.scale
        rates = (scaled - previous(scaled)) * (mask * previous(mask) * rate_gain)
        shown = self.mask_embedding + mask * (scaled - self.mask_embedding)
        return torch.cat([shown, rates[..., self.moving], given], dim=2).clamp(-8, 8)


def path_features(path: Tensor) -> Tensor:
    """`[B, T, 6]` a path `[B, T, 3]` as the global root, and its velocity as the local root."""
    steps = path[:, 1:] - path[:, :-1]
    x, y, yaw_step = torch.cat([steps[:, :1], steps], dim=1).unbind(dim=2)
    local = torch.stack([*turn(x, y, -path[..., 2]), yaw_step], dim=2)
    return torch.cat([0.5 * path, local * path.new_tensor([70, 120, 50])], dim=2)


def frame_features(
    features: ConstraintFeatures, path: Tensor, constraints: Constraints, valid: Tensor
) -> Tensor:
    """`[B, T, FRAME_FEATURES]` what the pose module and the decoder know of each valid frame."""
    known = features(relative_to(path, constraints), constraints.given)
    return (
        torch.cat([known, path_features(path), torch.ones_like(known[..., :1])], 2)
        * valid[..., None]
    )


FRAME_FEATURES = ConstraintFeatures.SIZE + 7
