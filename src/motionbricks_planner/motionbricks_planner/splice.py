"""Joins a new plan to the motion that is already on its way to the robot."""

import numpy as np

from g1_model import footprints as fp
from g1_model.arrays import Array
from g1_model.footing import keep_apart, lock_feet, stand_on
from g1_model.kinematics import foot_transforms, sole_points
from g1_model.layout import END_FRAMES
from g1_model.pose import heading, interpolate, within_limits

# The new plan's share in each frame after the seam. It starts flat, so speeds do not jump.
_FADE_IN = np.array([0.12, 0.4, 0.72, 0.93])[:, None]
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
    qpos, before = new["qpos"], old["qpos"][: len(_FADE_IN)].copy()
    before[:, 3:7] *= np.sign(before[0, 3:7] @ qpos[0, 3:7])
    qpos[: len(before)] = before + _FADE_IN * (qpos[: len(before)] - before)
    qpos[:, 3:7] /= np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)

    seam = len(past)
    qpos = np.concatenate([past["qpos"], qpos])
    contacts = np.concatenate([past["contacts"], new["contacts"]])
    contacts[seam] = old["contacts"][0]
    if ends_in_stance:
        contacts[-END_FRAMES:] = True
    prints = fp.to_footprints(foot_transforms(qpos))
    predicted = fp.planted_feet(contacts)
    planted = _without_flicker(predicted, seam)
    _keep_a_foot_down(
        planted, seam, np.linalg.norm(new["velocity"][:, :2], axis=1) < _JOGGING_SPEED
    )
    changed = np.repeat(planted != predicted, 2, axis=1)
    contacts[changed] = fp.heel_and_toe(planted, prints)[changed]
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
    fast = np.flatnonzero(np.abs(np.diff(qpos[:, 7:19], axis=0)).max(axis=1) > _FAST_LEG)
    if len(fast):
        samples = interpolate(qpos, np.concatenate([fast + 0.5, fast + 1]))
        between, after = np.split(-sole_points(samples)[..., 2].min(axis=(1, 2)) - _GRAZE, 2)
        rise = np.zeros(len(qpos))
        rise[fast] = between.clip(min=0)
        rise[fast + 1] = np.max([rise[fast + 1], between * (1 + (fast == 0)), after], axis=0)
        qpos[1:, 2] += rise[1:]
    return qpos


def _without_flicker(planted: Array, seam: int) -> Array:
    """`[T, 2]` each frame after the seam takes the majority of the five around it."""
    padded = np.concatenate([planted[seam - 2 :], planted[-1:], planted[-1:]])
    votes = sum(padded[shift:][: len(planted) - seam].astype(int) for shift in range(5))
    return np.concatenate([planted[:seam], np.greater(votes, 2)])


def _keep_a_foot_down(planted: Array, seam: int, walking: Array) -> None:
    """In the frames after the seam that are `walking`, lift a foot only once the other is firm."""
    rows = planted.tolist()
    for frame in (seam + np.flatnonzero(walking)).tolist():
        earlier, before, now = rows[frame - 2 : frame + 1]
        for foot, other in ((0, 1), (1, 0)):
            now[foot] |= before[foot] and not (earlier[other] and before[other] and now[other])
    planted[:] = rows


def _leave_and_land_upright(ground: Array, planted: Array) -> None:
    """Draw each swing's first and last frame towards its stance, in `[T, 2, 3]`, against drag."""
    for beside in (slice(None, -2), slice(2, None)):
        edge = planted[beside] & ~planted[1:-1]
        ground[1:-1] += 0.3 * edge[..., None] * (ground[beside] - ground[1:-1])
