"""The checks that a reference passes before any of it reaches a tracker."""

import math

import numpy as np

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.kinematics import sole_points
from g1_model.pose import checked_qpos, frame_change, ground_pose
from g1_model.reference import Reference
from g1_model.robot import JOINT_NAMES, LOWER_LIMITS, SPEED_LIMITS, UPPER_LIMITS
from g1_tracking_bridge.transitions import BRAKE_TIME, ends_still, is_seated, moved

MAX_AGE = 0.5  # s from a reference's first frame to now
MAX_LEAD = 0.1  # s from now to its first frame, for clocks that disagree a little
MAX_FRAMES = 1000
FPS_RANGE = (10.0, 500.0)
MAX_DISTANCE = 1e6  # m from the origin
PELVIS_HEIGHTS = (0.05, 1.5)  # m
JOINT_MARGIN = 0.05  # rad past a joint's limit
MAX_LEVEL_ERROR = 0.06  # m

# How two poses can differ: the pelvis's position (m) and rotation (rad), then each joint (rad).
_PARTS = ("the pelvis's position", "the pelvis's rotation", *JOINT_NAMES)
_UNITS = ("m", *["rad"] * (len(_PARTS) - 1))
MAX_SPEEDS = np.array([5.0, 12.0, *SPEED_LIMITS])  # per second
MAX_JUMPS = np.array([0.05, 0.15, *[0.2] * len(JOINT_NAMES)])  # from one reference to the next

# The range of each column of a pose. The quaternion has been checked by its length.
_COLUMNS = ("the pelvis's x", "the pelvis's y", "the pelvis's height", *"wxyz", *JOINT_NAMES)
_LOWEST = np.r_[[-MAX_DISTANCE] * 2, PELVIS_HEIGHTS[0], [-2] * 4, LOWER_LIMITS - JOINT_MARGIN]
_HIGHEST = np.r_[[MAX_DISTANCE] * 2, PELVIS_HEIGHTS[1], [2] * 4, UPPER_LIMITS + JOINT_MARGIN]


def checked_reference(reference: Reference, previous: Reference | None, now: float) -> Reference:
    """Return a private copy of `reference`, or raise `InputError` with what is wrong with it.

    A planner may move its whole frame between two references, which must not move the robot. The
    copy is therefore shifted and turned so that its first frame lies on `previous`.

    Args:
        reference: What the planner sent.
        previous: The reference that it must continue; None if the robot is not following one.
        now: The time, s.
    """
    start = float(finite_array(reference.start, (), "start"))
    fps = float(finite_array(reference.fps, (), "fps"))
    qpos = checked_qpos(reference.qpos, "qpos")
    qpos[:, 3:7] /= np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
    contacts = finite_array(reference.contacts, (len(qpos), 4), "contacts").astype(bool)
    checked = Reference(start, qpos, contacts, fps)

    if not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
        raise InputError(f"fps is {fps:g}; expected {FPS_RANGE[0]:g} to {FPS_RANGE[1]:g}")
    if not 2 <= len(qpos) <= MAX_FRAMES:
        raise InputError(f"it has {len(qpos)} frames; expected 2 to {MAX_FRAMES}")
    if now - start > MAX_AGE or checked.end < now:
        raise InputError(f"it is too old: it spans {start:.2f} to {checked.end:.2f} s at {now:.2f}")
    if start - now > MAX_LEAD:
        raise InputError(f"it starts {start - now:.2f} s in the future; do the clocks agree?")
    _check_positions(qpos)
    _check_change(qpos[:-1], qpos[1:], MAX_SPEEDS / fps, "in one frame")
    if checked.end - now < BRAKE_TIME and not ends_still(checked):
        raise InputError(
            f"it ends in mid-motion {checked.end - now:.2f} s from now; "
            f"it must reach {BRAKE_TIME:g} s ahead or end standing still"
        )
    if previous is not None:
        if start <= previous.start:
            raise InputError(
                f"it is out of order: it starts at {start:.3f} s, the last at {previous.start:.3f}"
            )
        change = frame_change(ground_pose(qpos[0]), ground_pose(previous.sample(start)))
        if np.abs(change).max() > 1e-9:
            checked = moved(checked, change)
        _check_change(previous.sample([now]), checked.sample([now]), MAX_JUMPS, "at the seam")
    return checked


def check_joinable(first: Array, held: Array) -> None:
    """Refuse a planner's pose `[36]` that is wrong about what the robot, in `held`, rests on."""
    poses = np.stack([first, held])
    seated, levels = is_seated(poses), sole_points(poses)[..., 2].min(axis=(1, 2))
    if seated.any() and abs(first[2] - held[2]) > MAX_LEVEL_ERROR:
        raise InputError(f"only the {'robot' if seated[1] else 'reference'} is seated")
    if np.ptp(levels) > MAX_LEVEL_ERROR:
        raise InputError(f"its soles are {levels[0]:.2f} m up, and the robot's {levels[1]:.2f} m")


def _check_positions(qpos: Array) -> None:
    outside = (qpos < _LOWEST) | (qpos > _HIGHEST)
    if outside.any():
        frame, column = np.argwhere(outside)[0]
        raise InputError(
            f"{_COLUMNS[column]} is {qpos[frame, column]:.3g} in frame {frame}; "
            f"expected {_LOWEST[column]:.3g} to {_HIGHEST[column]:.3g}"
        )


def _check_change(before: Array, after: Array, limits: Array, where: str) -> None:
    """Refuse poses `[T, 36]` that differ by more than `limits` `[31]`."""
    step = after - before
    distance = math.sqrt(np.square(step[:, :3]).sum(axis=1).max())
    cosine = np.abs((before[:, 3:7] * after[:, 3:7]).sum(axis=1)).min()
    turn = 2 * math.acos(min(cosine, 1))
    change = np.concatenate([(distance, turn), np.abs(step[:, 7:]).max(axis=0)])
    part = (change / limits).argmax()
    if change[part] > limits[part] * (1 + 1e-3):  # A planner may clamp to the very limit.
        raise InputError(
            f"{_PARTS[part]} jumps {change[part]:.3g} {_UNITS[part]} {where}; "
            f"the limit is {limits[part]:.3g}"
        )
