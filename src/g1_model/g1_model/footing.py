"""Contact clean-up at 30 fps: planted feet stay put, and swinging feet clear the floor."""

import numpy as np
from scipy.ndimage import correlate1d, maximum_filter1d

from g1_model import _native
from g1_model.arrays import Array
from g1_model.footprints import ROLL, XY, YAW, to_footprints, to_transforms
from g1_model.ik import solve_legs
from g1_model.kinematics import foot_transforms, pelvis_transforms, transform_points
from g1_model.pose import rotate_xy, wrap_angle
from g1_model.robot import HIP_POINTS, SOLE_POINTS

CLEARANCE = 0.055  # m. Trackers trip on lower swings.
_SOLE_COLUMNS = np.vstack([SOLE_POINTS.T, np.ones(4)])  # [4, point], homogeneous
_NOTICEABLE = 0.003  # m by which feet may be too close.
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
    feet = np.array(prints.swapaxes(0, 1), float, order="C")
    heel_and_toe = np.ascontiguousarray(contacts.reshape(-1, 2, 2).swapaxes(0, 1), bool)
    held = np.ascontiguousarray(fixed.T, bool)
    for side in range(2):
        _native.lock_foot(heel_and_toe[side], held[side], feet[side], clearance)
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
    left, right = prints[:, 0], prints[:, 1]
    splay = wrap_angle(left[:, YAW] - right[:, YAW])
    frames = np.array([yaw, right[:, YAW] + splay / 2])
    ahead, gap = rotate_xy(left[:, XY] - right[:, XY], -frames).T
    # Turning the feet brings either their toes or their heels together.
    lack = width - gap + np.maximum(-0.13 * splay, 0.05 * splay)[:, None]
    lack = (lack.clip(0, 0.1) * np.exp(-np.square(np.square(ahead / 0.3)))).max(axis=1)
    if lack.max() < _NOTICEABLE:
        return prints
    share = 0.5 if fixed is None else np.array([_freedom(side, 3) for side in fixed.T]).T[..., None]
    if (lack[:, None, None] * share).max() < _NOTICEABLE:
        return prints
    result = prints.copy()
    result[..., XY] += share * outwards(yaw, _envelope(lack))
    return result


def _envelope(values: Array) -> Array:
    """`[T]` a smooth curve over the peaks of `values`."""
    return correlate1d(maximum_filter1d(values, 7), _BELL, mode="nearest")


def progress(foot: Array) -> Array:
    """`[T]` a strictly rising measure of how far one foot's prints `[T, 6]` have moved."""
    travelled = np.empty(len(foot))
    _native.progress(np.ascontiguousarray(foot, float), travelled)
    return travelled


def _freedom(fixed: Array, frames: int) -> Array:
    """`[T]` 0 at fixed frames, rising to 1 over so many frames."""
    shares = np.empty(len(fixed))
    _native.freedom(np.ascontiguousarray(fixed, bool), shares, frames)
    return shares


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
    heights = feet[:, :, 2].reshape(-1, 4) @ _SOLE_COLUMNS
    return -heights.reshape(len(feet), -1).min(axis=1, initial=0)
