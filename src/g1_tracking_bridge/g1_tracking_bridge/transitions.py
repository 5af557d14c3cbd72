"""The motion that the bridge makes up itself: standing, joining a reference, and stopping."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from g1_model.arrays import Array
from g1_model.kinematics import link_positions, sole_points, standing_pose
from g1_model.motion import FPS
from g1_model.pose import frame_change, ground_pose, heading, placed, rotate_xy, smoothstep
from g1_model.reference import Reference
from g1_model.robot import HAND_LINKS, LOWER_LIMITS, UPPER_LIMITS

JOIN_TIME = 0.6  # s to fade from the stance into a reference
BRAKE_TIME = 0.6  # s of a reference within which the last footfall is chosen
CLOSING_TIME = 0.6  # s for the other foot to come alongside. Any slower, a jog overruns it.
MAX_RUN_OUT = 2.5  # s for which an abandoned reference may play on to rest
MAX_STEP_HEIGHT = 0.35  # m from the floor to whatever the robot may stand on
_SETTLING_TIME = 0.4  # s in which motion over planted feet slows to a halt
_SLOWEST_PLAYBACK = 0.6  # of the reference's own pace, reached at the last footfall
_FALL_TIME = 0.27  # s, sqrt(height / g): a foot put this far ahead in time stops the body
_GROUNDED = 0.03  # m between a sole and the floor
_STILL_SPEED = 0.1  # m/s or rad/s, in every coordinate
_PLANTED = 0.02  # m that a foot may move and not have stepped
_SEATED_HEIGHT, _SEATED_BACK = 0.55, 0.15  # m from the soles up, and back, to a seated pelvis
_CARRYING_REACH = 0.2  # m from the pelvis forward to wrists that may hold something
_ARMS = slice(22, 36)
_KNEE_LIFT = 0.35 * np.array([-1, 0, 0, 2, -1, 0])  # rad; raises a foot and keeps it level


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


def is_still(reference: Reference, start: float, end: float) -> bool:
    """Whether nothing in `reference` moves between two times, s."""
    count = max(1, round((end - start) * FPS))
    return not _moving(reference.sample(end - np.arange(count + 1) / FPS)).any()


def is_seated(qpos: Array) -> Array:
    """`[T]` whether poses `[T, 36]` have the pelvis so low and far back that it may sit."""
    soles = sole_points(qpos)
    ahead = rotate_xy(soles[..., :2].mean(axis=(1, 2)) - qpos[:, :2], -heading(qpos))[:, 0]
    return (qpos[:, 2] - soles[..., 2].min(axis=(1, 2)) < _SEATED_HEIGHT) & (ahead > _SEATED_BACK)


def ends_still(reference: Reference) -> bool:
    """Whether the last frame can be held for ever: nothing moves, and it stands or sits."""
    return is_still(reference, reference.end, reference.end) and _supported(reference.qpos[-1])


def _moving(qpos: Array) -> Array:
    """`[T - 1]` whether anything moves from each frame of `[T, 36]` to the next."""
    before, after = qpos[:-1].copy(), qpos[1:]
    before[:, 3:7] *= np.sign((before[:, 3:7] * after[:, 3:7]).sum(axis=1, keepdims=True))
    return np.abs(after - before).max(axis=1) * FPS >= _STILL_SPEED


def _supported(pose: Array) -> bool:
    """Whether `pose` `[36]` has both feet down on one level, or is seated."""
    lowest = sole_points(pose[None])[0, :, :, 2].min(axis=1)
    level = np.ptp(lowest) < _GROUNDED and lowest.min() < MAX_STEP_HEIGHT
    return bool(level or is_seated(pose[None])[0])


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
        qpos = placed(self._faded_in(reference), self.origin)
        qpos[:, 7:] = np.minimum(np.maximum(qpos[:, 7:], LOWER_LIMITS), UPPER_LIMITS)
        return Reference(reference.start, qpos, reference.contacts, reference.fps)

    def _faded_in(self, reference: Reference) -> Array:
        if reference.start >= self.time + JOIN_TIME:
            return reference.qpos
        times = reference.start + np.arange(len(reference.qpos)) / reference.fps
        phase = ((times - self.time) / JOIN_TIME).clip(max=1)[:, None]
        offset = _fade(phase.clip(min=0)) * self.offset
        offset[:, :2] = (1 - phase) ** 2 * self.offset[:2]
        return reference.qpos + offset


def stopping(reference: Reference, now: float, upright: bool = False) -> Reference:
    """Leave `reference` for a pose that can be held.

    A still pose is held. A reference that soon rests by itself is played out, and motion over
    planted feet slows to a halt. A walk plays on, ever slower, to the footfall that best catches
    the body. That foot then stays where it is, and the other steps up beside it.

    Args:
        reference: What the robot is following.
        now: When to leave it, s.
        upright: End in the even stance, rather than in a crouch. A seated robot stays seated.
    """
    ahead = np.arange(int(np.clip(reference.end - now, 0, MAX_RUN_OUT) * FPS + 1e-6) + 1) / FPS
    qpos = _settling(reference, now + ahead)
    if qpos is None or (upright and not is_seated(qpos).any()):
        qpos = _stepping_out(reference, now, ahead[ahead < BRAKE_TIME + 1e-6])
    qpos = np.vstack([qpos, qpos[-1]])
    heel_and_toe = sole_points(qpos)[..., 2].reshape(-1, 4, 2).min(axis=2)
    return Reference(now, qpos, heel_and_toe - heel_and_toe[-1].min() < _GROUNDED / 2)


def _settling(reference: Reference, times: Array) -> Array | None:
    """`[T, 36]` the way to rest within `times` `[N]` with no step but the reference's own."""
    qpos = reference.sample(np.append(times[0] - 1 / FPS, times))
    moving, qpos = _moving(qpos), qpos[1:]
    moving[:-1] |= moving[1:]
    feet = sole_points(qpos).mean(axis=2)
    stepped = np.linalg.norm(feet - feet[0], axis=-1).max(axis=1) > _PLANTED
    planted = int(stepped.argmax()) if stepped.any() else len(times)
    planted *= _supported(qpos[0])
    # Past its end a reference is still only because it has run out.
    if times[0] < reference.end and not moving[:planted].all():
        return qpos[: moving.argmin() + 1]
    if reference.end - times[0] <= MAX_RUN_OUT and ends_still(reference):
        return qpos[: np.flatnonzero(moving).max(initial=0) + 1]
    if not planted:
        return None
    slowing = round(_SETTLING_TIME * FPS)
    if not (is_seated(qpos[:planted]).any() or (planted == len(times) and planted > slowing)):
        return None
    slowing = min(slowing, 2 * (planted - 1))
    pace = np.r_[np.ones(planted - 1 - slowing // 2), np.linspace(1, 0, slowing)]
    return reference.sample(times[0] + np.append(0, pace.cumsum()) / FPS)


def _stepping_out(reference: Reference, now: float, ahead: Array) -> Array:
    """`[T, 36]` the way to the even stance, by a footfall at one of `now + ahead` `[N]`."""
    frame, foot = _last_footfall(reference, now + ahead)
    count = round(frame * 2 / (1 + _SLOWEST_PLAYBACK))
    pace = np.linspace(1, _SLOWEST_PLAYBACK, count + 2)[1:-1]
    braking = reference.sample(now + ahead[frame] * np.append(0, pace.cumsum() / pace.sum()))
    closing = _closing_step(braking[-1], foot, _level(reference, now + ahead[frame], foot))
    hands = link_positions(braking)[:, HAND_LINKS, :2] - braking[:, None, :2]
    if rotate_xy(hands, -heading(braking)[:, None])[..., 0].min() > _CARRYING_REACH:
        closing[:, _ARMS] = braking[-1, _ARMS]
    return np.vstack([braking[:-1], closing])


def _level(reference: Reference, time: float, foot: int) -> float:
    """The height of what `foot` stands on at `time`, m: the floor, unless it rests above that."""
    soles = sole_points(reference.sample([time - 1 / FPS, time]))[:, foot]
    height = float(soles[1, :, 2].min())
    resting = np.abs(soles[1] - soles[0]).max() * FPS < _STILL_SPEED
    return height if resting and _GROUNDED < height < MAX_STEP_HEIGHT else 0.0


def _last_footfall(reference: Reference, times: Array) -> tuple[int, int]:
    """Which of `times` `[T]`, and which foot: the grounded one nearest the capture point."""
    qpos, before = reference.sample(times), reference.sample(times - 1 / FPS)
    capture = qpos[:, :2] + (qpos - before)[:, :2] * FPS * _SLOWEST_PLAYBACK * _FALL_TIME
    soles = sole_points(qpos)
    miss = np.linalg.norm(soles[..., :2].mean(axis=2) - capture[:, None], axis=-1)
    heights = soles[..., 2].min(axis=2)
    # The lower foot is on a step if it rests. Otherwise the ground is the lowest that is reached.
    resting = np.abs(soles - sole_points(before)).max(axis=(2, 3)) * FPS < _STILL_SPEED
    grounded = resting & (heights - heights.min(axis=1, keepdims=True) < _GROUNDED)
    air = np.where(grounded, 0, heights - max(heights.min(), 0)).clip(min=0)
    # A centimetre of air under the foot counts as much as a miss of ten.
    frame, foot = np.unravel_index((miss + 10 * air).argmin(), miss.shape)
    return int(frame), int(foot)


def _closing_step(pose: Array, foot: int, level: float) -> Array:
    """`[T, 36]` from `pose` to the stance at `level` m, with `foot` (0 left, 1 right) planted."""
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
    qpos[:, 2:3] += level + _fade(phase) * (lowest[0] - level) - lowest
    return qpos


def _phases(duration: float) -> Array:
    """`[T, 1]` from 0 to 1, a frame apart."""
    return np.linspace(0, 1, round(duration * FPS) + 1)[:, None]


def _fade(phase: Array) -> Array:
    """From 1 to 0 as `phase` goes from 0 to 1, level at both ends."""
    return 1 - smoothstep(phase, 0, 1)
