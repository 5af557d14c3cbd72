"""Turning a reference into SONIC's rows."""

from dataclasses import replace

import numpy as np

from g1_model.arrays import Array
from g1_model.motion import FPS
from g1_model.pose import placed
from g1_model.reference import Reference
from g1_tracking_bridge.trackers.base import Envelope
from g1_tracking_bridge.trackers.sonic_wire import ROW_TIME, Rows
from g1_tracking_bridge.transitions import ends_still, stopping

# A walking pace. It is a cautious choice: SONIC's own policy has not been tried against it.
ENVELOPE = Envelope(forward=0.6, backward=0.3, sideways=0.25, yaw_rate=0.6)

_FOOTFALL_TIME = 0.25  # s of a reference that a stop needs, to choose its last footfall
_MAX_RUN_OUT = 1.5  # s by which a reference's own stance may come later than a stop would begin
_STILL = 2e-3  # rad

# SONIC reports the joints of the row in use, but not its number. So the number rides in the last
# bits of both wrist yaws, counting up in one and down in the other. It moves them by 0.0002 rad.
_MARKED = [21, 28]
_MARKS = 512
_MARK_STEP = 2.0**-22  # rad. Its multiples are exact in FP32 up to 4 rad.


def sampled(reference: Reference, times: Array, turn: float) -> Rows:
    """The rows at `times` `[N]` s, turned about the vertical by `turn` rad."""
    qpos = placed(reference.sample(times), (0, 0, turn))
    speeds = (reference.sample(times + ROW_TIME)[:, 7:] - qpos[:, 7:]) / ROW_TIME
    return Rows(qpos[:, 7:], speeds, qpos[:, 3:7])


def ending(reference: Reference, time: float) -> Reference:
    """`reference` until about `time` s, and from there to a still stance."""
    if reference.end - time <= _MAX_RUN_OUT and ends_still(reference):
        return reference
    count = max(0, round((min(time, reference.end - _FOOTFALL_TIME) - reference.start) * FPS))
    before = np.arange(count) / FPS
    stop = stopping(reference, reference.start + count / FPS)
    return Reference(
        reference.start,
        np.vstack([reference.sample(reference.start + before), stop.qpos]),
        np.vstack([reference.contacts[(before * reference.fps).astype(int)], stop.contacts]),
    )


def still_from(reference: Reference) -> float:
    """The time, s, after which the rows of `reference` no longer change."""
    rows, last = reference.qpos[:, 3:].copy(), reference.qpos[-1, 3:]
    rows[:, :4] *= np.copysign(1, rows[:, :4] @ last[:4])[:, None]
    moving = np.flatnonzero(np.abs(rows - last).max(axis=1) > _STILL)
    return reference.start + (moving[-1] + 1) / reference.fps if len(moving) else -np.inf


def numbered(rows: Rows, first: int) -> Rows:
    """`rows`, each marked with its number, from `first` on."""
    up = (first + np.arange(len(rows.joints))) % _MARKS
    joints = rows.joints.copy()
    whole = np.floor(joints[:, _MARKED] / (_MARKS * _MARK_STEP)) * _MARKS
    joints[:, _MARKED] = (whole + np.column_stack([up, _MARKS - 1 - up])) * _MARK_STEP
    return replace(rows, joints=joints)


def row_number(joints: Array, near: int) -> int | None:
    """The number, within 5 s of `near`, of a row's `joints` `[29]`. None if they bear no mark."""
    up, down = (joints[_MARKED] / _MARK_STEP % _MARKS).tolist()
    if up + down != _MARKS - 1 or not up.is_integer():
        return None
    return near + (int(up) - near + _MARKS // 2) % _MARKS - _MARKS // 2
