"""Styles: key postures that the backbone turns into a way of walking."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError, UnknownNameError
from g1_model.ik import solve_legs
from g1_model.kinematics import foot_transforms, standing_pose
from g1_model.layout import POSTURE_COLUMNS
from g1_model.motion import Motion
from g1_model.pose import join_pose, split_pose
from g1_model.robot import JOINT_NAMES, LOWER_LIMITS, STANCE_JOINTS, UPPER_LIMITS, WAIST
from motionbricks_planner.limits import VelocityLimits

HEIGHT_RANGE = (0.55, 0.78)  # m of pelvis height
_UPPER_BODY = slice(WAIST.start, None)
POSTURE_FIELDS = ["height", "roll", "pitch"]
POSTURE_FIELDS += [name.removesuffix("_joint") for name in JOINT_NAMES[_UPPER_BODY]]
PLAIN_POSTURE = np.concatenate([[0.775, 0, 0.02], STANCE_JOINTS[_UPPER_BODY]])
# Rounded inwards, so that a file's three decimals stay within the joints' limits.
POSTURE_LOWER = np.r_[
    HEIGHT_RANGE[0], -0.25, -0.25, np.trunc(LOWER_LIMITS[_UPPER_BODY] * 1e3) / 1e3
]
POSTURE_UPPER = np.r_[HEIGHT_RANGE[1], 0.25, 0.6, np.trunc(UPPER_LIMITS[_UPPER_BODY] * 1e3) / 1e3]
_LADEN_LIMITS = VelocityLimits(0.9, 0.45, 0.3, 1.0)
_MIN_CLIP_SECONDS = 1.0
_MAX_BLENDED = 16


def walking_limits(height: float) -> VelocityLimits:
    """The fastest walk with the pelvis at `height` m. Bent knees take shorter steps."""
    return VelocityLimits(float(np.interp(height, [0.55, 0.74], [0.6, 1.2])), 0.6, 0.4, 1.2)


@dataclass(frozen=True, eq=False)
class Style:
    """A way of moving.

    Attributes:
        speeds: `[N]` rising, m/s. Postures are blended between them.
        postures: `[N, 20]` pelvis height (m), tilt and the waist's and arms' angles (rad).
        limits: The fastest that the style goes.
        physical_limits: Further limits under physics, where its file records none.
        rigid: Whether waist and arms keep exactly to the first posture, as round a load.
    """

    name: str
    speeds: Array
    postures: Array
    limits: VelocityLimits = field(default_factory=VelocityLimits)
    physical_limits: VelocityLimits = field(default_factory=VelocityLimits)
    rigid: bool = False

    @classmethod
    def holding(cls, qpos: Array, floor: float) -> "Style":
        """Walking with the upper body held as in a pose `[36]`, on a floor at that height, m."""
        posture = split_pose(qpos[None])[1][:, POSTURE_COLUMNS]
        posture[:, 0] = np.clip(posture[:, 0] - floor, *HEIGHT_RANGE)
        return cls("holding", np.zeros(1), posture, _LADEN_LIMITS, rigid=True)

    @classmethod
    def from_motion(cls, name: str, motion: Motion) -> "Style":
        """The style of a few seconds of upright motion that stands on the floor."""
        if motion.duration < _MIN_CLIP_SECONDS:
            raise InputError(f"the clip lasts {motion.duration:.2f} s; a style needs at least 1 s")
        posture = split_pose(motion.qpos)[1][:, POSTURE_COLUMNS].mean(axis=0)
        if posture[0] < HEIGHT_RANGE[0] - 0.1 or np.abs(posture[1:3]).max() > 1:
            raise InputError(
                "the clip is not upright: it sits, kneels or lies for most of its time"
            )
        posture = np.clip(posture, POSTURE_LOWER, POSTURE_UPPER)
        return cls(name, np.zeros(1), posture[None]).at_height(posture[0])

    @classmethod
    def named(cls, name: str, styles: Mapping[str, "Style"]) -> "Style":
        """One of `styles`, or a blend such as `stealth+zombie` or `walk:3+zombie:1`."""
        name = name.lower().replace(" ", "")
        if name in styles:
            return styles[name]
        if name.count("+") >= _MAX_BLENDED:
            raise InputError(f"a blend has at most {_MAX_BLENDED} styles")
        parts, weights = [], []
        for term in name.split("+"):
            part, _, weight = term.partition(":")
            if part not in styles:
                raise UnknownNameError("style", part, styles)
            parts.append(styles[part])
            weights.append(float(finite_array(weight or 1, (), f"the weight of {part}")))
        if not 0 < min(weights) <= max(weights) < 1e6:
            raise InputError(f"the weights in {name!r} must be above 0 and under a million")
        speeds = np.unique(np.concatenate([style.speeds for style in parts]))
        postures = np.average([style.posture(speeds) for style in parts], axis=0, weights=weights)
        limits = reduce(VelocityLimits.within, (style.limits for style in parts))
        physical = reduce(VelocityLimits.within, (style.physical_limits for style in parts))
        return cls(name, speeds, postures, limits, physical)

    def posture(self, speeds: Array) -> Array:
        """`[T, 20]` the postures for speeds `[T]`."""
        rows = np.arange(len(self.speeds))
        position = np.interp(speeds, self.speeds, rows)[:, None]
        postures = np.maximum(1 - abs(position - rows), 0).dot(self.postures)
        # Longer steps need a lower pelvis.
        postures[:, 0] = np.minimum(
            postures[:, 0], np.interp(speeds, [0, 0.6, 1.3], [0.78, 0.762, 0.74])
        )
        return postures

    def at_height(self, height: float) -> "Style":
        """The same style with the pelvis `height` m above the floor."""
        if not HEIGHT_RANGE[0] <= height <= HEIGHT_RANGE[1]:
            raise InputError(
                f"height is {height}; expected {HEIGHT_RANGE[0]} to {HEIGHT_RANGE[1]} m"
            )
        postures = self.postures.copy()
        postures[:, 0] = height
        return replace(self, postures=postures, limits=self.limits.within(walking_limits(height)))

    @cached_property
    def stance(self) -> Array:
        """`[36]` the slowest posture on an even stance, at the world's origin."""
        standing = standing_pose()[None]
        ground, body = split_pose(standing)
        body[:, POSTURE_COLUMNS] = self.postures[0]
        return solve_legs(join_pose(ground, body), foot_transforms(standing), 10)[0]
