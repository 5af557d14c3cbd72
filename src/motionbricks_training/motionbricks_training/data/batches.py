"""Training examples: a window of motion, and a random choice of keyframes from it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from g1_model import layout
from g1_model.arrays import Array
from g1_model.layout import END_FRAMES, FRAMES_PER_TOKEN, GROUPS, LIMBS, MAX_TOKENS, MIN_FRAMES
from motionbricks_training.data.frames import FrameTable
from motionbricks_training.limbs import ANKLES, Limbs
from motionbricks_training.networks.conditions import Constraints
from motionbricks_training.networks.layers import turn

_FULL = [GROUPS[name] for name in ("root", "body", *LIMBS)]
_STEERING = [GROUPS["path"], GROUPS["velocity"]]
# How often each length is drawn, from 3 to 16 tokens.
_LENGTH_ODDS = np.array([1, 1, 2, 4, 5, 6, 8, 7, 4, 4, 5, 1, 1, 2]) / 51
# How far another retargeter's height, tilt, legs, waist and arms may be from ours.
_BIAS = np.array(
    [0.02, 0.02, 0.06, *[0.06, 0.03, 0.04, 0.1, 0.06, 0.03] * 2, 0.05, 0.03, 0.08, *[0.2] * 14],
    "f4",
)


@dataclass(frozen=True, eq=False)
class Batch:
    """B windows of T frames, in the frame of their last context pose.

    Attributes:
        plain_body: `body` without the arm offsets that tokens are not meant to carry.
        points: `[B, T, 16, 3]` from `Limbs.points`.
        feet: `[B, T, 6]` the ankles in the pelvis's ground pose.
        lengths: `[B]` how many of the frames count.
        target: The constraints on each window's last four frames.
    """

    ground: Tensor
    path: Tensor
    body: Tensor
    plain_body: Tensor
    contacts: Tensor
    points: Tensor
    feet: Tensor
    lengths: Tensor
    constraints: Constraints
    target: Constraints

    @property
    def valid_frames(self) -> Tensor:
        """`[B, T]` 1 for the frames that count."""
        frames = torch.arange(self.body.shape[1], device=self.body.device)
        return (frames < self.lengths[:, None]).float()


def draw_frames(rng: np.random.Generator) -> int:
    """A batch's length in frames."""
    tokens = np.arange(MIN_FRAMES // FRAMES_PER_TOKEN, MAX_TOKENS + 1)
    return FRAMES_PER_TOKEN * int(rng.choice(tokens, p=_LENGTH_ODDS))


@torch.no_grad()
def draw_batch(
    table: FrameTable, limbs: Limbs, count: int, frames: int, rng: np.random.Generator
) -> Batch:
    """`count` random examples of at most `frames` frames, on the device of `limbs`."""
    windows = table.windows(count, frames, rng)
    warped = windows.pop("warped")
    biased = ~warped & (rng.random(count) < 0.3)
    bias = rng.standard_normal((count, 1, layout.BODY_SIZE), "f4") * _BIAS * biased[:, None, None]
    bias[..., 9:15] = bias[..., 3:9] * [1, -1, -1, 1, 1, -1]
    windows["body"] += bias
    windows["posture"] += bias[..., layout.POSTURE_COLUMNS]
    # At run time the pelvis begins a little off its path, and has to find back to it.
    stray = rng.standard_normal((count, 1, 3), "f4") * np.array([0.02, 0.02, 0.04], "f4")
    fade = np.exp(-((np.arange(frames, dtype="f4")[:, None] / 16) ** 2))
    windows["plain_body"] = windows["body"].copy()
    restyled = (warped & (rng.random(count) < 0.35))[:, None, None]
    arms = _arm_offsets(count, frames, rng) * restyled
    windows["body"][..., -14:] += arms
    windows["posture"][..., -14:] += arms
    shaken = (warped & (rng.random(count) < 0.3))[:, None, None]
    windows["body"][..., 15:] += rng.normal(0, 0.4 * _BIAS[15:], (count, 1, 17)) * fade * shaken
    windows["sway"] += stray * fade * (rng.random((count, 1, 1)) < 0.5)
    lengths = np.where(
        rng.random(count) < 0.8,
        frames,
        rng.integers(max(MIN_FRAMES, frames - 12), frames + 1, count),
    )
    windows |= {"lengths": lengths, "given": _draw_keyframes(lengths, frames, warped, rng)}

    data = {name: torch.from_numpy(x).to(limbs.placements.device) for name, x in windows.items()}
    origin = data["ground"][:, END_FRAMES - 1 : END_FRAMES]
    ground = _seen_from(origin, data["ground"])
    path = _seen_from(origin, data["ground"] - data["sway"])
    points = limbs.points(ground, data["body"])
    x, y, z = points[:, :, ANKLES].unbind(dim=3)
    feet = torch.stack([*turn(x - ground[..., :1], y - ground[..., 1:2], -ground[..., 2:]), z], 3)
    groups = [ground, path, data["velocity"], data["stepping"], data["body"], data["posture"]]
    constraints = Constraints(torch.cat([*groups, points[:, :, :4].flatten(2)], 2), data["given"])
    last = data["lengths"][:, None] + torch.arange(-END_FRAMES, 0, device=ground.device)
    examples = torch.arange(count, device=ground.device)[:, None]
    return Batch(
        ground=ground,
        path=path,
        body=data["body"],
        plain_body=data["plain_body"],
        contacts=data["contacts"],
        points=points,
        feet=feet.flatten(2),
        lengths=data["lengths"],
        constraints=constraints,
        target=Constraints(*(part[examples, last] for part in constraints)),
    )


def _arm_offsets(count: int, frames: int, rng: np.random.Generator) -> Array:
    """`[B, T, 14]` arm postures beyond the recordings'; a third change to another on the way."""
    spread = np.array([0.7, 0.45, 0.5, 0.6, 0.4, 0.3, 0.3] * 2)
    before, after = rng.normal(0, spread, (2, count, 1, 14))
    midway = rng.uniform(0, 3 * frames, (count, 1, 1))
    return before + (after - before) / (1 + np.exp((midway - np.arange(frames)[:, None]) / 5))


def _seen_from(origin: Tensor, ground: Tensor) -> Tensor:
    x, y, yaw = (ground - origin).unbind(dim=2)
    return torch.stack([*turn(x, y, -origin[..., 2]), yaw], dim=2)


def _draw_keyframes(lengths: Array, frames: int, warped: Array, rng: np.random.Generator) -> Array:
    """`[B, T, 10]` which groups are given: the ways that primitives and users constrain motion."""
    given = np.zeros((len(lengths), frames, len(GROUPS)), "f4")
    for mask, length, is_warped in zip(given, lengths, warped, strict=True):
        kind, context, option, posture = rng.random(4)
        mask[0 if context < 0.94 else END_FRAMES - 1 : END_FRAMES, _FULL] = 1
        if context > 0.985:
            mask[:END_FRAMES, _FULL[1:]] = 0
        steer, arrive, between = (0.62, 0.86, 0.94) if is_warped else (0.12, 0.16, 0.76)
        if kind < arrive:
            spacing = (4, 8, 8, 12, 64)[int(5 * option)]
            mask[length - 1 : END_FRAMES : -spacing, _STEERING] = 1
            mask[END_FRAMES:length, GROUPS["stepping"]] = rng.random() < 0.9
            if rng.random() < (0.3 if kind < steer else 0.8):
                unknown = rng.integers(-8, length)
                mask[max(unknown, 0) : unknown + rng.integers(10, 26), GROUPS["stepping"]] = 0
            if rng.random() < 0.3:
                mask[rng.integers(8, min(length, 20)), GROUPS[LIMBS[rng.integers(2)]]] = 1
            if posture < 0.9:
                mask[length - 1 : 10 : -(8 if posture < 0.65 else 64), GROUPS["posture"]] = 1
        if steer <= kind < between:
            mask[length - (END_FRAMES if option < 0.85 else 1) : length, _FULL] = 1
        elif kind >= between:
            for frame in rng.integers(END_FRAMES, length, int(11 * option**2)):
                mask[frame] = rng.random(len(GROUPS)) < 0.2
                mask[frame, _FULL] += rng.random() < 0.3
            mask[length - END_FRAMES : length, _FULL] += posture < 0.4
            mask[length - 1] += rng.random(len(GROUPS)) < 0.2
            mask[length - 1, GROUPS[LIMBS[rng.integers(4)]]] += posture > 0.6
    return np.minimum(given, 1)
