"""Smart locomotion: a command becomes a path, and the path and a style become keyframes."""

from dataclasses import dataclass

import numpy as np

from g1_model.arrays import Array
from g1_model.layout import END_FRAMES
from g1_model.motion import FPS
from g1_model.pose import placed, rotate_xy, wrap_angle
from motionbricks_planner.request import TARGET, Request
from motionbricks_planner.spring import critically_damped, integrate_path
from motionbricks_planner.style import Style
from motionbricks_planner.timeline import FRAME

DAMPING = 5.5  # 1/s. The spring makes 63 % of a step in 0.39 s.
_POSTURE_SECONDS = 0.35
_KEYFRAME_SPACING = 8
_WEIGHT_SHIFT_FRAMES = 5


@dataclass(frozen=True, eq=False)
class Arrival:
    """Coming to rest at `pose` (x, y, yaw): the path by frame `still`, the body by frame `end`."""

    pose: Array
    still: int
    end: int


def drive(now: np.void, command: Array, count: int) -> Array:
    """`count` frames from `now` whose path follows a spring towards `command` `[3]`."""
    frames, time = np.zeros(count, FRAME), np.arange(count)[:, None] / FPS
    frames["velocity"], frames["acceleration"] = critically_damped(
        now["velocity"], now["acceleration"], command, DAMPING, time
    )
    frames["path"] = integrate_path(now["path"], frames["velocity"])
    return frames


def arrive(now: np.void, pose: Array, moving: int, count: int) -> Array:
    """`count` frames from `now` whose path comes to rest at `pose` `[3]` after `moving` frames."""
    frames, seconds = np.zeros(count, FRAME), max(moving, 1) / FPS
    gap, start = pose - now["path"], now["velocity"].copy()
    gap[2] = wrap_angle(gap[2])
    start[:2] = rotate_xy(start[:2], now["path"][2])
    # A cubic Hermite curve, in the share u of the time.
    u = np.minimum(np.arange(count)[:, None] / FPS / seconds, 1)
    frames["path"] = now["path"] + gap * u * u * (3 - 2 * u) + start * seconds * u * (1 - u) ** 2
    velocity = (gap / seconds * 6 * u + start * (1 - 3 * u)) * (1 - u)
    velocity[:, :2] = rotate_xy(velocity[:, :2], -frames["path"][:, 2])
    frames["velocity"] = velocity
    frames["acceleration"][:-1] = np.diff(velocity, axis=0) * FPS
    return frames


def stepping(planned: Array, until: int | None) -> Array:
    """When the feet step, for the frames of a plan.

    Args:
        planned: `[T]` the previous plan's values, from the seam on.
        until: The frame at which the path comes to rest, if it does.
    """
    frames = np.arange(len(planned))
    # From a stance, the weight shifts before a foot lifts. Replanning does not put that off.
    waiting = np.cumprod(planned == 0).astype(bool) & (frames <= _WEIGHT_SHIFT_FRAMES)
    values = np.where(waiting, 0.0, 1.0)
    if until is not None:
        # When the last foot lands depends on the stride, which only the networks know.
        values[frames > until - 2] = np.nan
        values[frames > until + 16] = 0
    return values


def keyframes(past: Array, future: Array, style: Style, arrival: Arrival | None) -> Request:
    """The request for a plan, whose postures are also written into `future`.

    Args:
        past: Timeline frames up to the seam.
        future: Frames from `drive` or `arrive`, which begin with the seam.
        style: Gives the posture keyframes, and the final stance.
        arrival: Where the plan ends in a stance, if it does.
    """
    wanted = style.posture(np.linalg.norm(future["velocity"][:, :2], axis=1))
    fade = np.exp(-np.arange(len(future))[:, None] / (FPS * _POSTURE_SECONDS))
    future["posture"] = wanted + fade * (past["posture"][-1] - wanted[0])
    request = Request(past["qpos"][-END_FRAMES:], len(future) + END_FRAMES - 1)
    keys = np.arange(len(future) - 1, 1, -_KEYFRAME_SPACING)
    for group in ("path", "velocity", "posture"):
        chosen = keys[keys > 7] if group == "posture" else keys
        request.set(group, chosen + END_FRAMES - 1, future[group][chosen])
    decided = np.flatnonzero(np.isfinite(future["stepping"][1:])) + 1
    request.set("stepping", decided + END_FRAMES - 1, future["stepping"][decided, None])
    if arrival:
        request.set_poses(TARGET, np.tile(placed(style.stance, arrival.pose), (END_FRAMES, 1)))
    return request
