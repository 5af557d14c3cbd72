"""The critically damped spring that turns a jumpy command into a smooth path."""

import numpy as np

from g1_model.arrays import Array
from g1_model.compiled import compiled
from g1_model.motion import FPS


def critically_damped(
    value: Array, rate: Array, target: Array, damping: float, time: Array | float
) -> tuple[Array, Array]:
    """Value and rate after `time` s on a spring towards `target`; `damping` is in 1/s."""
    gap = value - target
    slope = rate + damping * gap
    decay = np.exp(-damping * time)
    remaining = (gap + slope * time) * decay
    return remaining + target, slope * decay - damping * remaining


@compiled("f8[:, ::1](f8[:], f8[:, :])")
def integrate_path(start: Array, velocities: Array) -> Array:
    """`[T, 3]` ground poses from `start` `[3]`, at 30 fps.

    Args:
        start: The first ground pose.
        velocities: `[T, 3]` forward, left (m/s) and yaw rate (rad/s) in the moving frame.
    """
    path = np.empty((len(velocities), 3))
    x, y, yaw = start[0], start[1], start[2]
    for frame in range(len(path)):
        if frame:
            now, before = velocities[frame], velocities[frame - 1]
            forward, left = (now[0] + before[0]) / (2 * FPS), (now[1] + before[1]) / (2 * FPS)
            turn = (now[2] + before[2]) / (2 * FPS)
            cos, sin = np.cos(yaw + turn / 2), np.sin(yaw + turn / 2)
            x, y, yaw = x + cos * forward - sin * left, y + sin * forward + cos * left, yaw + turn
        path[frame, 0], path[frame, 1], path[frame, 2] = x, y, yaw
    return path
