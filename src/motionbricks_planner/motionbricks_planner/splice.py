"""Joins a new plan to the motion that is already on its way to the robot."""

import numpy as np

from g1_model import footprints as fp
from g1_model.arrays import Array
from g1_model.compiled import compiled
from g1_model.footing import keep_apart, lock_feet, stand_on
from g1_model.layout import END_FRAMES
from g1_model.pose import heading, interpolate, within_limits

# The new plan's share in each frame after the seam. It starts flat, so speeds do not jump.
_FADE_IN = np.array([0.12, 0.4, 0.72, 0.93])
_CLEARANCE = 0.05  # m
_MIN_WIDTH = 0.13  # m
_LEG_LENGTH = 0.642  # m. A straighter knee snaps at touch-down.
_FAST_LEG = 0.3  # rad a frame
_GRAZE = 0.002  # m that a sole may dip.
_JOGGING_SPEED = 1.45  # m/s, from which both feet may be in the air.


def splice(past: Array, old: Array, new: Array, ends_in_stance: bool) -> None:
    """Fade into a new plan and clean up its contacts, in place. All three are timeline frames.

    Args:
        past: Up to the seam. They do not change.
        old: Those that followed in the previous plan.
        new: Those that follow now, with the networks' motion.
        ends_in_stance: Whether the last frames are a keyframed stance.
    """
    _fade_in(old["qpos"], new["qpos"])
    seam = len(past)
    qpos = np.concatenate([past["qpos"], new["qpos"]])
    contacts = np.concatenate([past["contacts"], new["contacts"]])
    contacts[seam] = old["contacts"][0]
    if ends_in_stance:
        contacts[-END_FRAMES:] = True
    prints = fp.footprints_of(qpos)
    predicted = fp.planted_feet(contacts)
    planted = _without_flicker(predicted, seam)
    _keep_a_foot_down(planted, seam, new["velocity"])
    if (changed := planted != predicted).any():
        contacts = np.where(changed.repeat(2, axis=1), fp.heel_and_toe(planted, prints), contacts)
    fixed = np.zeros((len(qpos), 2), bool)
    fixed[:seam] = True
    if ends_in_stance:
        # A foot that takes no more steps stays where it is.
        fixed[-END_FRAMES:] = ~planted[seam - 1 :].all(axis=0)
    prints = lock_feet(prints, contacts, fixed, _CLEARANCE)
    for _ in range(2):
        spread = keep_apart(prints, heading(qpos), _MIN_WIDTH, fixed)
        if spread is prints:
            break
        prints = lock_feet(spread, contacts, fixed, _CLEARANCE)
    tail = slice(seam - 1, None)
    _leave_and_land_upright(prints[tail, :, fp.GROUND], planted[tail])
    qpos = stand_on(qpos[tail], prints[tail], np.arange(len(qpos) - seam + 1) == 0, _LEG_LENGTH, 2)
    new["qpos"], new["contacts"] = _above_floor(within_limits(qpos))[1:], contacts[seam:]


def _above_floor(qpos: Array) -> Array:
    """Raise all but the first of `[T, 36]` where a fast leg dips, at frames or between them."""
    fast = (abs(qpos[1:, 7:19] - qpos[:-1, 7:19]).max(axis=1) > _FAST_LEG).nonzero()[0]
    if len(fast):
        samples = interpolate(qpos, np.r_[fast + 0.5, fast + 1])
        between, after = (
            -fp.footprints_of(samples)[..., fp.HEIGHT].min(axis=1).reshape(2, -1) - _GRAZE
        )
        rise = np.zeros(len(qpos))
        rise[fast] = between.clip(min=0)
        rise[fast + 1] = np.max([rise[fast + 1], between * (1 + (fast == 0)), after], axis=0)
        qpos[1:, 2] += rise[1:]
    return qpos


@compiled("void(f8[:, :], f8[:, :])")
def _fade_in(old: Array, new: Array) -> None:
    """Blend the first of the poses `new` `[T, 36]` out of `old`."""
    agreement = 0.0
    for part in range(3, 7):
        agreement += old[0, part] * new[0, part]
    for frame in range(min(len(old), len(_FADE_IN))):
        length = 0.0
        for column in range(new.shape[1]):
            quaternion = 3 <= column < 7
            before = old[frame, column] * (-1 if quaternion and agreement < 0 else 1)
            new[frame, column] = before + _FADE_IN[frame] * (new[frame, column] - before)
            length += quaternion * new[frame, column] ** 2
        for part in range(3, 7):
            new[frame, part] /= np.sqrt(length)


@compiled("b1[:, ::1](b1[:, :], i8)")
def _without_flicker(planted: Array, seam: int) -> Array:
    """`[T, 2]` each frame after the seam takes the majority of the five around it."""
    result = planted.copy()
    for frame in range(seam, len(planted)):
        for foot in range(2):
            votes = 0
            for near in range(frame - 2, frame + 3):
                votes += planted[min(near, len(planted) - 1), foot]
            result[frame, foot] = votes > 2
    return result


@compiled("void(b1[:, :], i8, f8[:, :])")
def _keep_a_foot_down(planted: Array, seam: int, velocity: Array) -> None:
    """Where the `velocity` after the seam is a walk's, lift a foot only once the other is firm."""
    for frame in range(seam, len(planted)):
        if np.hypot(velocity[frame - seam, 0], velocity[frame - seam, 1]) < _JOGGING_SPEED:
            for foot, other in ((0, 1), (1, 0)):
                firm = planted[frame - 2, other] and planted[frame - 1, other]
                if planted[frame - 1, foot] and not (firm and planted[frame, other]):
                    planted[frame, foot] = True


@compiled("void(f8[:, :, :], b1[:, :])")
def _leave_and_land_upright(ground: Array, planted: Array) -> None:
    """Draw each swing's first and last frame towards its stance, in `[T, 2, 3]`, against drag."""
    for step in (-1, 1):
        for frame in range(1, len(ground) - 1):
            for foot in range(2):
                if planted[frame + step, foot] and not planted[frame, foot]:
                    for axis in range(3):
                        gap = ground[frame + step, foot, axis] - ground[frame, foot, axis]
                        ground[frame, foot, axis] += 0.3 * gap
