"""Contact clean-up at 30 fps: planted feet stay put, and swinging feet clear the floor."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from g1_model.arrays import Array
from g1_model.footprints import GROUND, HEIGHT, PITCH, ROLL, XY, YAW, to_footprints, to_transforms
from g1_model.ik import solve_legs
from g1_model.kinematics import foot_transforms, pelvis_transforms, transform_points
from g1_model.pose import rotate_xy, wrap_angle
from g1_model.robot import HIP_POINTS, SOLE_POINTS

CLEARANCE = 0.055  # m. Trackers trip on lower swings.
_MAX_TWIST = 0.6  # rad that a locked foot may differ from the motion's; beyond it, it pivots.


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
    feet = [
        _lock_foot(prints[:, side], heel, toe, fixed[:, side], clearance)
        for side, (heel, toe) in enumerate(contacts.T.reshape(2, 2, -1))
    ]
    return np.stack(feet, axis=1)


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
    left, right = prints[:, 0], prints[:, 1]
    splay = wrap_angle(left[:, YAW] - right[:, YAW])
    frames = np.array([yaw, right[:, YAW] + splay / 2])
    ahead, gap = rotate_xy(left[:, XY] - right[:, XY], -frames).T
    # Turning the feet brings either their toes or their heels together.
    gap = gap - np.maximum(-0.13 * splay, 0.05 * splay)[:, None]
    lack = (np.clip(width - gap, 0, 0.1) * np.exp(-((ahead / 0.3) ** 4))).max(axis=1)
    share = (
        0.5
        if fixed is None
        else np.stack([_freedom(side, 3) for side in fixed.T], axis=1)[..., None]
    )
    if (lack[:, None, None] * share).max() < 0.003:
        return prints
    result = prints.copy()
    result[..., XY] += share * outwards(yaw, _envelope(lack))
    return result


def _envelope(values: Array) -> Array:
    """`[T]` a smooth curve over the peaks of `values`."""
    return gaussian_filter1d(maximum_filter1d(values, 7), 2, mode="nearest")


def _lock_foot(foot: Array, heel: Array, toe: Array, fixed: Array, clearance: float) -> Array:
    frames, planted = np.arange(len(foot)), heel | toe
    known = planted | fixed
    if not known.any():
        return foot
    change = np.zeros_like(foot)
    for start, stop in runs(planted):
        stance, pins = foot[start:stop, GROUND], np.flatnonzero(fixed[start:stop])
        if len(pins):
            span = frames[: stop - start]
            held = np.stack([np.interp(span, pins, axis) for axis in stance[pins].T], axis=1)
        else:
            held = stance.mean(axis=0)
        change[start:stop, GROUND] = held - stance
    change[:, YAW] = np.clip(change[:, YAW], -_MAX_TWIST, _MAX_TWIST)
    freedom = _freedom(fixed, 3)
    change[:, HEIGHT:] = -foot[:, HEIGHT:] * freedom[:, None]
    change[fixed] = 0
    travelled = progress(foot)
    for column in range(6):
        along = travelled if column <= YAW else frames
        given = (heel & toe) | fixed if column == PITCH else known
        if given.any():
            change[:, column] = np.interp(along, along[given], change[given, column])
        else:
            change[:, column] = 0
    result = foot + change
    free = (~known[1:-1])[:, None]
    result[1:-1] += free * (result[2:] - 2 * result[1:-1] + result[:-2]) / 4
    least = _least_heights(result, planted, clearance)
    result[:, HEIGHT] += np.maximum(least - result[:, HEIGHT], 0) * freedom
    result[~fixed, HEIGHT] = np.maximum(result[~fixed, HEIGHT], 0)
    return result


def progress(foot: Array) -> Array:
    """`[T]` a strictly rising measure of how far one foot's prints `[T, 6]` have moved."""
    steps = np.linalg.norm(np.diff(foot[:, GROUND], axis=0) * [1, 1, 0.1], axis=1)
    return np.concatenate([[0], np.cumsum(steps + 1e-4)])


def _least_heights(foot: Array, planted: Array, clearance: float) -> Array:
    """`[T]` an arch over each swing, which is lower for the briefest and shortest steps."""
    least = np.zeros(len(foot))
    for start, stop in runs(~planted):
        if start == 0 or stop == len(foot):
            continue
        length = stop - start + 1
        from_floor = np.minimum(np.arange(1, length), np.arange(length - 1, 0, -1))
        stride = np.abs((foot[stop, GROUND] - foot[start - 1, GROUND]) * [1, 1, 0.15]).sum()
        peak = clearance * min(1, length / 9, stride / 0.04)
        least[start:stop] = peak * np.sin(
            np.minimum(1, from_floor / min(length / 2, 6)) * np.pi / 2
        )
    return least


def _freedom(fixed: Array, frames: int) -> Array:
    """`[T]` 0 at fixed frames, rising to 1 over so many frames."""
    time = np.arange(len(fixed))
    since = time - np.maximum.accumulate(np.where(fixed, time, -frames))
    until = np.minimum.accumulate(np.where(fixed, time, len(time) + frames)[::-1])[::-1] - time
    return np.minimum(np.minimum(since, until), frames) / frames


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
    if fixed is None:
        fixed = np.zeros(len(qpos), bool)
    feet = to_transforms(prints)
    legs = transform_points(pelvis_transforms(qpos), HIP_POINTS) - feet[..., :3, 3]
    room = np.sqrt(np.maximum(leg_length**2 - (legs[..., XY] ** 2).sum(axis=-1), 0.2))
    excess = np.maximum(legs[..., 2] - room, 0).max(axis=1)
    result = qpos.copy()
    if excess.any():
        result[:, 2] -= _envelope(excess) * _freedom(fixed, 4)
    result = solve_legs(result, feet, iterations)
    # An ankle at its limit tilts the sole into the floor, so that foot rolls onto its edge.
    reached = foot_transforms(result)
    sunk = np.flatnonzero((_depth(reached) > 1e-3) & ~fixed)
    if len(sunk):
        rolled = prints[sunk]
        rolled[..., ROLL:] = to_footprints(reached[sunk])[..., ROLL:]
        result[sunk] = solve_legs(result[sunk], to_transforms(rolled), 2)
        result[sunk, 2] += _depth(foot_transforms(result[sunk]))
    result[fixed] = qpos[fixed]
    return result


def _depth(feet: Array) -> Array:
    """`[T]` how far the lowest sole point of feet `[T, 2, 4, 4]` is below the floor, m."""
    return np.maximum(-transform_points(feet, SOLE_POINTS)[..., 2].min(axis=(1, 2)), 0)
