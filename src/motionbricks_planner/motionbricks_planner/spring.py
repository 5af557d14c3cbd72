"""The critically damped spring that turns a jumpy command into a smooth path."""

import numpy as np

from g1_model.arrays import Array
from g1_model.motion import FPS
from g1_model.pose import rotate_xy


def critically_damped(
    value: Array, rate: Array, target: Array, damping: float, time: Array | float
) -> tuple[Array, Array]:
    """Value and rate after `time` s on a spring towards `target`; `damping` is in 1/s."""
    gap = value - target
    slope = rate + damping * gap
    decay = np.exp(-damping * time)
    remaining = (gap + slope * time) * decay
    return remaining + target, slope * decay - damping * remaining


def integrate_path(start: Array, velocities: Array) -> Array:
    """`[T, 3]` ground poses from `start` `[3]`, at 30 fps.

    Args:
        start: The first ground pose.
        velocities: `[T, 3]` forward, left (m/s) and yaw rate (rad/s) in the moving frame.
    """
    steps = np.zeros_like(velocities)
    steps[1:] = (velocities[1:] + velocities[:-1]) / (2 * FPS)
    midway = start[2] + np.cumsum(steps[:, 2]) - steps[:, 2] / 2
    steps[:, :2] = rotate_xy(steps[:, :2], midway)
    return start + np.cumsum(steps, axis=0)
