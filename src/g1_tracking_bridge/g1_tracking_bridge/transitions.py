"""The motion that the bridge makes up itself: standing, joining a reference, and stopping."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from g1_model.arrays import Array
from g1_model.kinematics import sole_points, standing_pose
from g1_model.motion import FPS
from g1_model.pose import ground_pose, placed, rotate_xy
from g1_model.reference import Reference
from g1_model.robot import LOWER_LIMITS, UPPER_LIMITS

JOIN_TIME = 0.6  # s to fade from the stance into a reference
BRAKE_TIME = 0.6  # s of a reference within which the last footfall is chosen
CLOSING_TIME = 0.8  # s for the other foot to come alongside
_SLOWEST_PLAYBACK = 0.6  # of the reference's own pace, reached at the last footfall
_FALL_TIME = 0.27  # s, sqrt(height / g): a foot put this far ahead in time stops the body
_GROUNDED = 0.03  # m between a sole and the floor
_STILL_SPEED = 0.1  # m/s or rad/s, in every coordinate
_KNEE_LIFT = 0.35 * np.array([-1, 0, 0, 2, -1, 0])  # rad; raises a foot and keeps it level


def frame_change(source: Array, target: Array) -> Array:
    """`[3]` the `origin` for `placed` that takes ground pose `source` `[3]` to `target` `[3]`."""
    yaw = target[2] - source[2]
    return np.append(target[:2] - rotate_xy(source[:2], yaw), yaw)


def moved(reference: Reference, origin: ArrayLike) -> Reference:
    """The same reference, `placed` at `origin`."""
    return replace(reference, qpos=placed(reference.qpos, origin))


def standing(where: Array, joints: Array, now: float) -> Reference:
    """Ease from measured `joints` `[29]` into the stance at ground pose `where` `[3]`."""
    stance = standing_pose(where)
    phase = _phases(JOIN_TIME)
    qpos = np.tile(stance, (len(phase), 1))
    qpos[:, 7:] += _fade(phase) * (joints - stance[7:])
    return Reference(now, qpos, np.ones((len(qpos), 4), bool))


def ends_still(reference: Reference) -> bool:
    """Whether the last frame can be held for ever: nothing moves, and both feet are down."""
    before, last = reference.sample([reference.end - 1 / FPS, reference.end])
    before[3:7] *= np.sign(before[3:7] @ last[3:7])
    return bool(
        np.abs(last - before).max() * FPS < _STILL_SPEED
        and sole_points(last[None])[0, :, :, 2].min(axis=1).max() < _GROUNDED
    )


@dataclass(frozen=True, eq=False)
class Engagement:
    """How a planner's references map onto the robot, fixed when the first of them arrives.

    A planner may begin anywhere, in any pose and at speed. Its frame is moved onto the robot for
    good, and what still differs fades out. References that begin in the stance pass unchanged.

    Attributes:
        time: When it began, s.
        origin: `[3]` the planner's frame in the robot's: x, y (m), yaw (rad).
        offset: `[36]` the held pose minus the reference's at that time, in the planner's frame.
    """

    time: float
    origin: Array
    offset: Array

    @classmethod
    def begin(cls, reference: Reference, held: Array, now: float) -> "Engagement":
        """Join `reference` from the pose `held` `[36]`."""
        first, second = reference.sample([now, now + 1 / FPS])
        # Gathering speed from rest loses ground: half of what the reference covers meanwhile.
        ahead = ground_pose(first)
        ahead[:2] += (second - first)[:2] * FPS * JOIN_TIME / 2
        held_there = placed(held, frame_change(ground_pose(held), ahead))
        held_there[3:7] *= np.copysign(1, held_there[3:7] @ first[3:7])
        return cls(now, frame_change(ahead, ground_pose(held)), held_there - first)

    def moved(self, origin: Array) -> "Engagement":
        """The same engagement, after the robot's frame has been `placed` at `origin` `[3]`."""
        turned = np.append(rotate_xy(self.origin[:2], origin[2]), self.origin[2])
        return replace(self, origin=origin + turned)

    def apply(self, reference: Reference) -> Reference:
        """`reference` as the robot is to follow it."""
        times = reference.start + np.arange(len(reference.qpos)) / reference.fps
        phase = ((times - self.time) / JOIN_TIME).clip(max=1)[:, None]
        offset = _fade(phase.clip(min=0)) * self.offset
        offset[:, :2] = (1 - phase) ** 2 * self.offset[:2]
        qpos = reference.qpos + offset
        qpos[:, 7:] = qpos[:, 7:].clip(LOWER_LIMITS, UPPER_LIMITS)
        return moved(replace(reference, qpos=qpos), self.origin)


def stopping(reference: Reference, now: float) -> Reference:
    """Leave `reference` for an even, still stance.

    It plays on, ever slower, to the footfall that best catches the body. That foot then stays
    where it is, and the other steps up beside it.
    """
    ahead = np.arange(int(np.clip(reference.end - now, 0, BRAKE_TIME) * FPS) + 1) / FPS
    frame, foot = _last_footfall(reference, now + ahead)
    count = round(frame * 2 / (1 + _SLOWEST_PLAYBACK))
    pace = np.linspace(1, _SLOWEST_PLAYBACK, count + 2)[1:-1]
    braking = reference.sample(now + ahead[frame] * np.append(0, pace.cumsum() / pace.sum()))
    closing = _closing_step(braking[-1], foot)
    qpos = np.vstack([braking[:-1], closing, closing[-1]])
    heel_and_toe = sole_points(qpos)[..., 2].reshape(-1, 4, 2).min(axis=2)
    return Reference(now, qpos, heel_and_toe < _GROUNDED / 2)


def _last_footfall(reference: Reference, times: Array) -> tuple[int, int]:
    """Which of `times` `[T]`, and which foot: the grounded one nearest the capture point."""
    qpos = reference.sample(times)
    velocity = (qpos - reference.sample(times - 1 / FPS))[:, :2] * FPS
    capture = qpos[:, :2] + velocity * _SLOWEST_PLAYBACK * _FALL_TIME
    soles = sole_points(qpos)
    miss = np.linalg.norm(soles[..., :2].mean(axis=2) - capture[:, None], axis=-1)
    # A centimetre of air under the foot counts as much as a miss of ten.
    cost = miss + 10 * soles[..., 2].min(axis=2).clip(min=0)
    frame, foot = np.unravel_index(cost.argmin(), cost.shape)
    return int(frame), int(foot)


def _closing_step(pose: Array, foot: int) -> Array:
    """`[T, 36]` from `pose` to the stance, with `foot` (0 left, 1 right) planted."""
    stance = standing_pose(ground_pose(pose))
    stance[3:7] *= np.copysign(1, stance[3:7] @ pose[3:7])
    phase = _phases(CLOSING_TIME)
    qpos = stance + (1 - phase) ** 2 * (pose - stance)
    qpos[:, 3:7] /= np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
    swing = 7 + 6 * (1 - foot)
    qpos[:, swing : swing + 6] += np.sin(np.pi * phase) ** 2 * _KNEE_LIFT
    qpos[:, 7:] = qpos[:, 7:].clip(LOWER_LIMITS, UPPER_LIMITS)

    soles = sole_points(qpos)
    planted = soles[:, foot, :, :2].mean(axis=1)
    qpos[:, :2] += planted[0] - planted
    lowest = soles[..., 2].min(axis=(1, 2))[:, None]
    qpos[:, 2:3] += _fade(phase) * lowest[0] - lowest
    return qpos


def _phases(duration: float) -> Array:
    """`[T, 1]` from 0 to 1, a frame apart."""
    return np.linspace(0, 1, round(duration * FPS) + 1)[:, None]


def _fade(phase: Array) -> Array:
    """From 1 to 0 as `phase` goes from 0 to 1, level at both ends."""
    return 1 - phase**2 * (3 - 2 * phase)
