"""Smart locomotion: an intent becomes a path, and the path and a style become keyframes."""

from dataclasses import dataclass

import numpy as np

from g1_model.arrays import Array
from g1_model.layout import END_FRAMES
from g1_model.motion import FPS
from g1_model.pose import in_world, placed, rotate_xy, wrap_angle
from motionbricks_planner.request import TARGET, Request
from motionbricks_planner.spring import critically_damped, integrate_path
from motionbricks_planner.style import Style
from motionbricks_planner.timeline import FRAME

PLAN_FRAMES = 48  # After the seam.
_DAMPING = 8.0  # 1/s. The spring makes 63 % of a step in 0.27 s.
# The spring's greatest stretch bounds the acceleration. A jogger has less balance to spare.
_FORWARD_STRETCH = (0.9, 1.5), (1.2, 0.6)  # At these speeds, this much; m/s
_SIDE_STRETCH, _YAW_STRETCH = 0.8, 2.4  # m/s, rad/s
_SAME_COMMAND = 0.01  # m/s or rad/s
_POSTURE_SECONDS = 0.35
_KEYFRAME_SPACING = 8
_WEIGHT_SHIFT_FRAMES = 5
_SUPPORT_FRAMES = 7
TWO_STEPS = 30  # frames


@dataclass(frozen=True, eq=False)
class Drive:
    """The intent to move at `velocity` `[3]`: forward, left (m/s) and yaw rate (rad/s)."""

    velocity: Array

    @classmethod
    def towards(cls, now: np.void, command: Array) -> "Drive":
        """As much of the command as a physical robot at the timeline frame `now` can take on."""
        velocity = now["velocity"]
        stretch = [np.interp(velocity[0], *_FORWARD_STRETCH), _SIDE_STRETCH, _YAW_STRETCH]
        return cls(command.clip(velocity - stretch, velocity + stretch))

    def same_as(self, other: object) -> bool:
        """Whether a plan made for `other` serves this intent too."""
        return (
            isinstance(other, Drive) and abs(self.velocity - other.velocity).max() < _SAME_COMMAND
        )

    def follow(self, planned: Array, seam: int) -> Array:
        """New timeline frames, without motion yet, for the `planned` ones from `seam` on."""
        now, frames = planned[0], np.zeros(len(planned), FRAME)
        time = np.arange(len(planned))[:, None] / FPS
        frames["velocity"], frames["acceleration"] = critically_damped(
            now["velocity"], now["acceleration"], self.velocity, _DAMPING, time
        )
        frames["path"] = integrate_path(now["path"], frames["velocity"])
        frames["stepping"] = _start_stepping(planned)
        return frames


@dataclass(frozen=True, eq=False)
class Arrival:
    """The intent to stand at `pose` `[3]`.

    Attributes:
        still: The frame at which the path comes to rest; the body does at `end`.
        tries: How many more times to step if the stance ends uneven.
    """

    pose: Array
    still: int
    end: int
    tries: int = 2

    @classmethod
    def stopping(cls, now: np.void, seam: int) -> "Arrival":
        """Stop as soon as is natural from `now`, the timeline's frame `seam`."""
        moving = round(np.interp(np.linalg.norm(now["velocity"][:2]), [0.5, 2.5], [22, 33]))
        coast = now["velocity"] * moving / FPS / 2.8
        return cls(in_world(now["path"], coast), seam + moving, seam + PLAN_FRAMES)

    def again(self, seam: int) -> "Arrival":
        """Take one more step with each foot, from the frame `seam`."""
        return Arrival(self.pose, seam + TWO_STEPS, seam + PLAN_FRAMES, self.tries - 1)

    def same_as(self, other: object) -> bool:
        """As for `Drive`."""
        return self is other

    def follow(self, planned: Array, seam: int) -> Array:
        """As for `Drive`."""
        frames, moving = np.zeros(len(planned), FRAME), self.still - seam
        frames["path"], frames["velocity"] = coming_to_rest(
            planned[0], self.pose, moving, len(frames)
        )
        frames["acceleration"][:-1] = np.diff(frames["velocity"], axis=0) * FPS
        frames["stepping"] = _start_stepping(planned)
        # When the last foot lands depends on the stride, which only the networks know.
        frames["stepping"][max(moving - 1, 0) :] = np.nan
        frames["stepping"][max(moving + 16, 0) :] = 0
        return frames


def coming_to_rest(now: np.void, pose: Array, moving: int, count: int) -> tuple[Array, Array]:
    """Path and velocity, each `[count, 3]`, that rest at `pose` `moving` frames after `now`."""
    seconds, gap, start = max(moving, 1) / FPS, pose - now["path"], now["velocity"].copy()
    gap[2] = wrap_angle(gap[2])
    start[:2] = rotate_xy(start[:2], now["path"][2])
    # A cubic Hermite curve, in the share u of the time.
    u = np.minimum(np.arange(count)[:, None] / FPS / seconds, 1)
    path = now["path"] + gap * u * u * (3 - 2 * u) + start * seconds * u * (1 - u) ** 2
    velocity = (gap / seconds * 6 * u + start * (1 - 3 * u)) * (1 - u)
    velocity[:, :2] = rotate_xy(velocity[:, :2], -path[:, 2])
    return path, velocity


def _start_stepping(planned: Array) -> Array:
    """`[T]` ones, but from a stance the weight shifts first. Replanning does not put that off."""
    standing = planned["contacts"].all(axis=1) & (planned["stepping"] != 1)
    return 1.0 - (standing & (np.arange(len(planned)) <= _WEIGHT_SHIFT_FRAMES)).cumprod()


def key_rows(count: int) -> Array:
    """Which of a plan's `count` frames, from the seam on, get keyframes."""
    return np.arange(count - 1, 1, -_KEYFRAME_SPACING)


def keyframes(past: Array, future: Array, style: Style, stance: Array | None) -> Request:
    """The request for a plan, whose postures are also written into `future`.

    Args:
        past: Timeline frames up to the seam.
        future: Frames from an intent's `follow`, which begin with the seam.
        style: Gives the posture keyframes, and the final stance.
        stance: `[3]` where the plan ends standing, if it does.
    """
    wanted = style.posture(np.hypot(*future["velocity"].T[:2]))
    fade = np.exp(-np.arange(len(future))[:, None] / (FPS * _POSTURE_SECONDS))
    future["posture"] = wanted + fade * (past["posture"][-1] - wanted[0])
    request = Request(past["qpos"][-END_FRAMES:], len(future) + END_FRAMES - 1)
    keys = key_rows(len(future))
    for group in ("path", "velocity", "posture"):
        chosen = keys[keys > 7] if group == "posture" else keys
        request.set(group, chosen + END_FRAMES - 1, future[group][chosen])
    if stance is None:
        # Under frequent replans the pelvis cuts inside a turn and loses speed, so the keyframes
        # move out by as much as it has lately been off its path.
        off = rotate_xy(past["path"][:, :2] - past["qpos"][:, :2], -past["path"][:, 2]).sum(axis=0)
        aimed = future["path"][keys]
        aimed[:, :2] += rotate_xy(off / len(past), aimed[:, 2])
        request.set("path", keys + END_FRAMES - 1, aimed)
    decided = np.isfinite(future["stepping"][1:]).nonzero()[0] + 1
    request.set("stepping", decided + END_FRAMES - 1, future["stepping"][decided, None])
    lift_off = int((future["stepping"] == 1).argmax())
    if lift_off:
        # From an even stance either foot could lead, and the networks might lift both. So the
        # foot that is further from where the robot is going gets a keyframe where it stands.
        row = min(lift_off + _SUPPORT_FRAMES, len(future) - 1)
        leftwards = future["velocity"][row] @ [0, 1, 0.3] > 0
        request.hold("right_foot" if leftwards else "left_foot", row + END_FRAMES - 1)
    if stance is not None:
        request.set_poses(TARGET, np.tile(placed(style.stance, stance), (END_FRAMES, 1)))
    return request
