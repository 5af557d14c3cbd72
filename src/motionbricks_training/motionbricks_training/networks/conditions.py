"""Constraints and the root's path as network inputs, with learned stand-ins for what is absent."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from g1_model import layout
from g1_model.layout import COLUMNS, GROUP_OF_COLUMN, GROUPS
from motionbricks_training.networks.layers import exact_product, previous, turn_columns

# Typical sizes, which bring inputs and outputs near 1: height, tilt, legs, waist and arms.
BODY_MEAN = [0.74, 0, 0.05, *[-0.35, 0, 0, 0.7, -0.3, 0] * 2, 0, 0, 0, *[0, 0, 0, 0.7, 0, 0, 0] * 2]
BODY_SCALE = [0.05, 0.1, 0.15, *[0.3, 0.15, 0.2, 0.35, 0.2, 0.12] * 2, 0.2, 0.12, 0.12, *[0.5] * 14]
_LIMB_MEAN = [0, 0, 0.06] * 2 + [0, 0, 0.8] * 2
_LIMB_SCALE = [0.15, 0.12, 0.04] * 2 + [0.25] * 6
_GROUND_XS = [COLUMNS[name].start for name in ("root", "path")]
_LIMB_XS = [COLUMNS[name].start for name in layout.LIMBS]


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
    origins = np.zeros((3, layout.CONSTRAINT_SIZE))  # Which of the path's columns each is from.
    scale = [1.0] * layout.CONSTRAINT_SIZE
    for x in _GROUND_XS:
        origins[:, x : x + 3], scale[x : x + 3] = np.eye(3), [15, 15, 6]
    for x in _LIMB_XS:
        origins[:2, x : x + 2] = np.eye(2)
    shifted = constraints.values - exact_product(path, path.new_tensor(origins))
    return turn_columns(shifted, -path[..., 2:], _GROUND_XS + _LIMB_XS, scale)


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
        still = [GROUPS[name] for name in ("velocity", "stepping", "posture")]
        moving = ~np.isin(GROUP_OF_COLUMN, still)
        buffers = {
            "mean": torch.cat(
                [torch.zeros(9), torch.tensor([0.5]), mean, mean[posture], torch.tensor(_LIMB_MEAN)]
            ),
            "scale": torch.cat([torch.full([10], 0.6), scale, scale[posture], limbs]),
            "spread": torch.eye(len(GROUPS))[:, GROUP_OF_COLUMN],
            "moving": torch.eye(layout.CONSTRAINT_SIZE)[:, np.flatnonzero(moving)],
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)
        self.mask_embedding = nn.Parameter(torch.zeros(layout.CONSTRAINT_SIZE))

    def forward(self, values: Tensor, given: Tensor, rate_gain: float = 5.0) -> Tensor:
        """`[B, T, SIZE]` of values `[B, T, 74]` and masks `[B, T, 10]`."""
        mask = exact_product(given, self.spread)
        scaled = (values - self.mean) / self.scale
        changes = (scaled - previous(scaled)) * (mask * previous(mask))
        rates = exact_product(changes, rate_gain * self.moving)
        shown = self.mask_embedding + mask * (scaled - self.mask_embedding)
        return torch.cat([shown, rates, given], dim=2).clamp(-8, 8)


def path_features(path: Tensor) -> Tensor:
    """`[B, T, 6]` a path `[B, T, 3]` as the global root, and its velocity as the local root."""
    steps = previous(path[:, 1:] - path[:, :-1], int(path.shape[1]))
    return torch.cat([0.5 * path, turn_columns(steps, -path[..., 2:], [0], [70, 120, 50])], dim=2)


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
