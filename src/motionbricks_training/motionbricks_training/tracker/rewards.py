"""How far N robots are from their references, and what that is worth."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from g1_model.arrays import Array
from g1_model.kinematics import leg_transforms, pelvis_transforms, transform_points
from g1_model.pose import heading, rotate_xy, wrap_angle
from g1_model.robot import SOLE_POINTS, SPEED_LIMITS
from g1_tracking_bridge.trackers.builtin_cues import CUE, DRIVEN, foot_features, levelled

_ALIVE = 0.55
_SPEED_COST = 0.35  # For each m/s of velocity error: the bell curves are flat when far off.
_CLOSING_RATE = 1.1  # 1/s at which a position error is meant to shrink.
_LAG_COST = 0.7  # For each m of it, or rad of heading. In a turn, a lag is a wrong velocity.
_JERK_COST = 0.12  # For the mean squared change of the action.
_LEAN = 0.04  # m for each m/s^2 of a turn, by which the feet must be further out than planned.
_SAFE_SPEEDS = 0.7 * SPEED_LIMITS[:DRIVEN]  # The bridge trips at the limits.
_OVERSPEED_COST = 0.08  # For each rad/s.
_PLANTED = 0.005  # m under a heel or a toe


@dataclass(frozen=True, eq=False)
class Errors:
    """The robots minus their references. Vectors are in each one's own heading frame.

    Attributes:
        height: `[N, 1]` m, of the pelvis.
        up: `[N, 3]` of the vertical, in the pelvis frame.
        heading: `[N, 1]` rad.
        spin: `[N, 3]` rad/s.
        joints: `[N, 15]` rad.
        overspeed: `[N, 15]` rad/s beyond the share of their limits that is safe.
        feet: `[N, 4]` m, as in a cue, like `lifts`.
        lifts: `[N, 4]` m.
        footholds: `[N, 4, 2]` where the robots' heels and toes are in the world, m.
    """

    height: Array
    up: Array
    heading: Array
    spin: Array
    joints: Array
    overspeed: Array
    feet: Array
    lifts: Array
    footholds: Array

    @classmethod
    def measure(cls, qpos: Array, qvel: Array, wanted: Array, cues: Array) -> "Errors":
        """Compare the `Plant`'s state with the references' poses `[N, 36]` and cues `[N, C]`."""
        pelvis, yaw = pelvis_transforms(levelled(qpos[:, :7])), heading(qpos)
        soles = transform_points(leg_transforms(pelvis, qpos[:, 7:19])[:, :, -1], SOLE_POINTS)
        feet, lifts = foot_features(soles)
        ends = (soles[:, :, ::2, :2] + soles[:, :, 1::2, :2]).reshape(-1, 4, 2) / 2
        return cls(
            height=qpos[:, 2:3] - wanted[:, 2:3],
            up=pelvis[:, 2, :3] - cues[:, CUE["up"]],
            heading=wrap_angle(yaw - heading(wanted))[:, None],
            spin=qvel[:, 3:6] - cues[:, CUE["spin"]],
            joints=qpos[:, 7 : 7 + DRIVEN] - wanted[:, 7 : 7 + DRIVEN],
            overspeed=(np.abs(qvel[:, 6 : 6 + DRIVEN]) - _SAFE_SPEEDS).clip(min=0),
            feet=feet - cues[:, CUE["feet"]],
            lifts=lifts - cues[:, CUE["lifts"]] - cues[:, CUE["floor"]],
            footholds=qpos[:, None, :2] + rotate_xy(ends, yaw[:, None]),
        )

    def failed(self) -> Array:
        """`[N]` which robots are past saving."""
        safe = (_squared(self.height) < 0.2**2) & (_squared(self.up) < 0.6**2)
        return ~(safe & (_squared(self.heading) < 1.3**2) & (_squared(self.feet) < 0.7**2))


def reward(
    errors: Errors,
    velocity: Array,
    position: Array,
    sliding: Array,
    cues: Array,
    actions: Array,
    strain: Array,
    excused: Array,
) -> Array:
    """`[N]` a tick's reward, at most about 2.

    Args:
        errors: After the tick.
        velocity: `[N, 3]` the pelvis's velocity error over the tick, m/s.
        position: `[N, 2]` its position error, m, as far as the policy is shown it.
        sliding: `[N, 4, 2]` the velocities of the heels and toes over the tick, m/s.
        cues: `[N, C]` after the tick.
        actions: `[N, 2, 15]` the tick's action, and the one before.
        strain: `[N, 2]` the running mean of `leg_strain`, N m.
        excused: `[N, 1]` from 0 to 1: how freely a robot that has been upset may use its feet.
    """
    flying = (cues[:, CUE["floor"]] > _PLANTED) & (cues[:, CUE["velocity"]][:, :1] > 1)
    planted = (cues[:, CUE["lifts"]] < _PLANTED) & ~flying
    slip = (sliding * planted[..., None]).reshape(-1, 8)
    velocity = velocity + _CLOSING_RATE * np.pad(position, [(0, 0), (0, 1)])
    strict = 1 - excused
    outward = cues[:, CUE["velocity"]][:, [1, 0, 1, 0]] * [1, -1, 1, -1] * cues[:, CUE["yaw_rate"]]
    terms = (  # Weight, error, and the size of error that leaves 1/e of the weight.
        (0.10, errors.joints * strict, 0.5),
        (0.15, velocity, 0.5),
        (0.15, velocity, 0.15),
        (0.12, errors.up, 0.15),
        (0.12, errors.joints[:, 12:] * strict, 0.18),
        (0.08, errors.heading, 0.2),
        (0.04, errors.heading, 0.06),
        (0.05, errors.spin, 1.2),
        (0.05, errors.height, 0.04),
        (0.12, (errors.feet - _LEAN * outward) * (1 + strict) / 2, 0.12),
        (0.15, errors.lifts * strict, 0.05),
        (0.08, slip * strict, 0.4),
        (0.08, position, 0.2),
        (0.04, position, 0.05),
    )
    # In a stance the hands may be at work, and they are only as exact as the trunk.
    poise = (
        (0.06, errors.up, 0.04),
        (0.06, errors.feet, 0.035),
        (0.12, errors.joints[:, 12:], 0.05),
        (0.05, strain, 5.0),
        (0.08, strain, 1.5),
    )
    standing = (1 - cues[:, CUE["stepping"]]) * strict
    return (
        _ALIVE
        + _bells(terms)
        + _bells(poise) * standing[:, 0]
        - _SPEED_COST * np.sqrt(_squared(velocity)).clip(max=1.5)
        - _LAG_COST * (np.sqrt(_squared(position)) + np.abs(errors.heading[:, 0]).clip(max=0.3))
        - _OVERSPEED_COST * errors.overspeed.sum(axis=1).clip(max=10)
        - _JERK_COST * _squared(actions[:, 0] - actions[:, 1]) / DRIVEN
    )


def footing_reward(errors: Errors, position: Array) -> Array:
    """`[N]` more for feet that are in their place in the world, as they must be among objects.

    `position` `[N, 2]` is the pelvis's error in its heading frame, m.
    """
    misses = errors.feet + np.tile(position, 2)
    return _bells([(0.2, misses, 0.06), (0.3, misses, 0.16)])


def leg_strain(torques: Array) -> Array:
    """`[N, 2]` N m with which torques `[N, 23]` spread and twist standing feet, and so creep."""
    opposed = (torques[:, :6] - torques[:, 6:12]) / 2
    return np.column_stack([opposed[:, 1] + opposed[:, 5], opposed[:, 2]])


def _bells(terms: Iterable[tuple[float, Array, float]]) -> Array:
    return np.sum([weight * np.exp(-_squared(error) / size**2) for weight, error, size in terms], 0)


def _squared(vectors: Array) -> Array:
    return np.einsum("ni,ni->n", vectors, vectors)
