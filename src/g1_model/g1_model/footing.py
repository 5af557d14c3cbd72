"""Contact clean-up at 30 fps: planted feet stay put, and swinging feet clear the floor."""

import numpy as np

from g1_model.arrays import Array
from g1_model.chains import bend_legs, chain_ends
from g1_model.compiled import compiled, dense
from g1_model.foot_lock import freedom, lock_foot, travel
from g1_model.footprints import HEIGHT, ROLL, XY, YAW, footprints_of, to_transforms
from g1_model.ik import solve_legs
from g1_model.robot import HIP_POINTS

CLEARANCE = 0.055  # m. Trackers trip on lower swings.
_NOTICEABLE = 0.003  # m by which feet may be too close
_BELL = np.exp(-(np.arange(-8, 9) ** 2) / 8)  # A Gaussian of 2 frames.
_BELL /= _BELL.sum()


def runs(flags: Array) -> list[tuple[int, int]]:
    """Start and stop index of each stretch of true values in `[T]`."""
    padded = np.concatenate([[False], flags, [False]])
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def lock_feet(
    prints: Array, contacts: Array, fixed: Array | None = None, clearance: float = CLEARANCE
) -> Array:
    """Hold each stance in one place, and carry the change through the swings.

    Args:
        prints: `[T, 2, 6]` footprints.
        contacts: `[T, 4]` left heel, left toe, right heel, right toe.
        fixed: `[T, 2]` frames at which a foot must not change. A stance with such frames is held
            where they are.
        clearance: The least height of a swing, m.
    """
    if fixed is None:
        fixed = np.zeros((len(prints), 2), bool)
    feet, held = dense(prints.swapaxes(0, 1)), dense(fixed.T, bool)
    heel_and_toe = dense(contacts.reshape(-1, 2, 2).swapaxes(0, 1), bool)
    for side in range(2):
        lock_foot(feet[side], heel_and_toe[side], held[side], clearance)
    return feet.swapaxes(0, 1).copy()


def outwards(yaw: Array, distance: Array) -> Array:
    """`[T, 2, 2]` shifts that move each foot out by `distance` `[T]`, across headings `[T]`."""
    return (np.array([-np.sin(yaw), np.cos(yaw)]) * distance).T[:, None] * [[1], [-1]]


def keep_apart(prints: Array, yaw: Array, width: float, fixed: Array | None = None) -> Array:
    """Footprints `[T, 2, 6]` with the feet pushed apart; the same array if they are already.

    Args:
        prints: `[T, 2, 6]` footprints.
        yaw: `[T]` the pelvis's heading, rad.
        width: The least distance between feet that are side by side, m.
        fixed: `[T, 2]` as for `lock_feet`. With it, each foot takes the whole push, since the
            other may be held.
    """
    lack = _lack_of_room(dense(prints), dense(yaw), width)
    if lack.max() < _NOTICEABLE:
        return prints
    share = (
        0.5
        if fixed is None
        else np.array([freedom(side, 3) for side in dense(fixed.T, bool)]).T[..., None]
    )
    if (lack[:, None, None] * share).max() < _NOTICEABLE:
        return prints
    result = prints.copy()
    result[..., XY] += share * outwards(yaw, _envelope(lack))
    return result


@compiled("f8[::1](f8[:, :, ::1], f8[::1], f8)")
def _lack_of_room(prints: Array, yaw: Array, width: float) -> Array:
    """`[T]` how much too close the feet are, m, across the pelvis's heading or their own."""
    lack = np.empty(len(prints))
    for t in range(len(prints)):
        x, y = prints[t, 0, 0] - prints[t, 1, 0], prints[t, 0, 1] - prints[t, 1, 1]
        splay = (prints[t, 0, YAW] - prints[t, 1, YAW] + np.pi) % (2 * np.pi) - np.pi
        # Turning the feet brings either their toes or their heels together.
        needed, lack[t] = width + max(-0.13 * splay, 0.05 * splay), 0
        for heading in (yaw[t], prints[t, 1, YAW] + splay / 2):
            cos, sin = np.cos(heading), np.sin(heading)
            ahead, gap = cos * x + sin * y, cos * y - sin * x
            lack[t] = max(lack[t], min(needed - gap, 0.1) * np.exp(-((ahead / 0.3) ** 4)))
    return lack


@compiled("f8[::1](f8[::1])")
def _envelope(values: Array) -> Array:
    """`[T]` a smooth curve over the peaks of `values`, which are 0 or more."""
    count = len(values)
    peaks, curve = np.empty(count), np.empty(count)
    for t in range(count):
        peaks[t] = curve[t] = 0
        for near in range(max(t - 3, 0), min(t + 4, count)):
            peaks[t] = max(peaks[t], values[near])
    for t in range(count):
        for tap in range(len(_BELL)):
            curve[t] += _BELL[tap] * peaks[min(max(t + tap - len(_BELL) // 2, 0), count - 1)]
    return curve


def progress(foot: Array) -> Array:
    """`[T]` a strictly rising measure of how far one foot's prints `[T, 6]` have moved."""
    return travel(dense(foot))


def stand_on(
    qpos: Array,
    prints: Array,
    fixed: Array | None = None,
    leg_length: float = 0.645,
    iterations: int = 6,
) -> Array:
    """Fit pelvis height and legs to footprints, with no sole point below the floor.

    Args:
        qpos: `[T, 36]` poses, whose leg angles are the first guess.
        prints: `[T, 2, 6]` footprints.
        fixed: `[T]` frames that must not change.
        leg_length: The pelvis sinks where hip and ankle would be further apart, m. The default
            leaves the knee bent by 0.35 rad.
        iterations: Newton steps of the legs' IK.
    """
    fixed = np.zeros(len(qpos), bool) if fixed is None else dense(fixed, bool)
    feet, result = to_transforms(prints), dense(qpos)
    excess = _overstretch(chain_ends(qpos, [0]), feet, leg_length)
    result[:, 2] -= _envelope(excess) * freedom(fixed, 4)
    bend_legs(result, feet, iterations)
    # An ankle at its limit tilts the sole into the floor, so that foot rolls onto its edge.
    reached = footprints_of(result)
    sunk = ((_depth(reached) > 1e-3) & ~fixed).nonzero()[0]
    if len(sunk):
        rolled = prints[sunk]
        rolled[..., ROLL:] = reached[sunk, :, ROLL:]
        again = solve_legs(result[sunk], to_transforms(rolled), 2)
        again[:, 2] += _depth(footprints_of(again))
        result[sunk] = again
    result[fixed] = qpos[fixed]
    return result


@compiled("f8[::1](f8[:, :, :, ::1], f8[:, :, :, ::1], f8)")
def _overstretch(pelvis: Array, feet: Array, leg_length: float) -> Array:
    """`[T]` how far the pelvis `[T, 1, 4, 4]` must sink for the legs to reach `feet`, m."""
    excess, leg = np.empty(len(feet)), np.empty(3)
    for t in range(len(feet)):
        excess[t] = 0
        for side in range(2):
            for row in range(3):
                leg[row] = pelvis[t, 0, row, 3] - feet[t, side, row, 3]
                for axis in range(3):
                    leg[row] += pelvis[t, 0, row, axis] * HIP_POINTS[side, axis]
            room = np.sqrt(max(leg_length**2 - leg[0] ** 2 - leg[1] ** 2, 0.2))
            excess[t] = max(excess[t], leg[2] - room)
    return excess


def _depth(prints: Array) -> Array:
    """`[T]` how far the lowest sole point of footprints `[T, 2, 6]` is below the floor, m."""
    return np.maximum(-np.minimum(prints[:, 0, HEIGHT], prints[:, 1, HEIGHT]), 0)
