"""The compiled loops that hold one foot's stances in place, and carry that through its swings."""

import numpy as np

from g1_model.arrays import Array
from g1_model.compiled import compiled
from g1_model.footprints import HEIGHT, PITCH, YAW

_MAX_TWIST = 0.6  # rad that a locked foot may differ from the motion's; beyond it, it pivots.


@compiled("f8[::1](b1[::1], i8)")
def freedom(fixed: Array, frames: int) -> Array:
    """`[T]` 0 at fixed frames, rising to 1 over so many frames."""
    shares, since, until = np.empty(len(fixed)), frames, frames
    for t in range(len(fixed)):
        since = 0 if fixed[t] else min(since + 1, frames)
        shares[t] = since / frames
    for t in range(len(fixed) - 1, -1, -1):
        until = 0 if fixed[t] else until + 1
        shares[t] = min(shares[t], until / frames)
    return shares


@compiled("f8[::1](f8[:, ::1])")
def travel(foot: Array) -> Array:
    """`footing.progress`."""
    travelled, total = np.empty(len(foot)), 0.0
    for t in range(len(foot)):
        if t:
            x, y = foot[t, 0] - foot[t - 1, 0], foot[t, 1] - foot[t - 1, 1]
            turn = 0.1 * (foot[t, YAW] - foot[t - 1, YAW])
            total += np.sqrt(x * x + y * y + turn * turn) + 1e-4
        travelled[t] = total
    return travelled


@compiled("b1(f8[::1], f8[::1], b1[::1], i8, i8)")
def _interpolate(values: Array, along: Array, given: Array, start: int, stop: int) -> bool:
    """From `start` to `stop`, fill in between the `given` values and hold the ends, if any are."""
    before = -1
    for after in range(start, stop):
        if given[after]:
            for t in range(max(before + 1, start), after):
                values[t] = values[after]
                if before >= 0:
                    share = (along[after] - along[t]) / (along[after] - along[before])
                    values[t] += share * (values[before] - values[after])
            before = after
    for t in range(max(before + 1, start), stop):
        values[t] = values[before] if before >= 0 else 0.0
    return before >= 0


@compiled("i8(b1[::1], i8)")
def _phase_end(planted: Array, start: int) -> int:
    """The end of the stance or swing that `start` is in."""
    stop = start
    while stop < len(planted) and planted[stop] == planted[start]:
        stop += 1
    return stop


@compiled("void(f8[:, ::1], i8, b1[::1], b1[::1], f8[::1], f8[::1])")
def _hold_stances(
    foot: Array, column: int, planted: Array, fixed: Array, time: Array, change: Array
) -> None:
    """Set the `change` that keeps each stance on its fixed frames or, with none, at its mean."""
    stop = 0
    while stop < len(foot):
        start, stop, total = stop, _phase_end(planted, stop), 0.0
        for t in range(start, stop):
            change[t] = foot[t, column]
            total += foot[t, column]
        pinned = _interpolate(change, time, fixed, start, stop)
        for t in range(start, stop):
            change[t] = (change[t] if pinned else total / (stop - start)) - foot[t, column]


@compiled("void(f8[:, ::1], b1[::1], f8[::1], f8)")
def _lift_swings(foot: Array, planted: Array, loose: Array, clearance: float) -> None:
    """Lift each swing to an arch, which is lower for the briefest and shortest steps."""
    stop = 0
    while stop < len(foot):
        start, stop = stop, _phase_end(planted, stop)
        if planted[start] or start == 0 or stop == len(foot):
            continue
        length, stride = stop - start + 1, 0.0
        for column in range(YAW + 1):
            stride += abs(foot[stop, column] - foot[start - 1, column]) * (1.0, 1.0, 0.15)[column]
        peak = clearance * min(1.0, length / 9, stride / 0.04)
        for t in range(start, stop):
            rise = min(1.0, min(t - start + 1, stop - t) / min(length / 2, 6.0))
            foot[t, HEIGHT] += (
                max(peak * np.sin(rise * np.pi / 2) - foot[t, HEIGHT], 0.0) * loose[t]
            )


@compiled("void(f8[:, ::1], b1[:, ::1], b1[::1], f8)")
def lock_foot(foot: Array, contacts: Array, fixed: Array, clearance: float) -> None:
    """`footing.lock_feet` in place, for one foot's prints `[T, 6]`, and heel and toe `[T, 2]`."""
    count, anchored = len(foot), False
    planted, given = np.empty(count, np.bool_), np.empty(count, np.bool_)
    time, change = np.empty(count), np.empty(count)
    for t in range(count):
        time[t], planted[t] = t, contacts[t, 0] or contacts[t, 1]
        anchored |= planted[t] or fixed[t]
    if not anchored:
        return
    loose, travelled = freedom(fixed, 3), travel(foot)
    for column in range(6):
        if column <= YAW:
            _hold_stances(foot, column, planted, fixed, time, change)
        for t in range(count):
            if fixed[t] or column > YAW:
                change[t] = -foot[t, column] * loose[t]
            elif column == YAW:
                change[t] = min(max(change[t], -_MAX_TWIST), _MAX_TWIST)
            flat = contacts[t, 0] and contacts[t, 1]
            given[t] = fixed[t] or (flat if column == PITCH else planted[t])
        _interpolate(change, travelled if column <= YAW else time, given, 0, count)
        for t in range(count):
            foot[t, column] += change[t]
            change[t] = foot[t, column]
        for t in range(1, count - 1):  # Smooths the swings.
            if not (planted[t] or fixed[t]):
                foot[t, column] += (change[t + 1] - 2 * change[t] + change[t - 1]) / 4
    _lift_swings(foot, planted, loose, clearance)
    for t in range(count):
        if foot[t, HEIGHT] < 0 and not fixed[t]:
            foot[t, HEIGHT] = 0
