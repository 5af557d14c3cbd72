"""Converts between qpos and the ground pose and body of `g1_model.layout`."""

import numpy as np

from g1_model.arrays import Array
from g1_model.pose import rotate_xy, unwrapped

# For a heading h, and a tilt by t about the horizontal axis u (as a complex number), the root's
# quaternion has w + iz = exp(ih/2) cos(t/2) and x + iy = exp(ih/2) sin(t/2) u.


def split_pose(qpos: Array) -> tuple[Array, Array]:
    """Ground poses `[T, 3]`, with the heading unwrapped, and bodies `[T, 32]` of `[T, 36]`."""
    twist, swing = qpos[:, 3] + 1j * qpos[:, 6], qpos[:, 4] + 1j * qpos[:, 5]
    half_heading = np.angle(twist)
    tilt = 2 * np.arctan2(abs(swing), abs(twist)) * np.exp(1j * (np.angle(swing) - half_heading))
    ground = np.column_stack([qpos[:, :2], unwrapped(2 * half_heading)])
    return ground, np.column_stack([qpos[:, 2], tilt.real, tilt.imag, qpos[:, 7:]])


def join_pose(ground: Array, body: Array) -> Array:
    """`[T, 36]` qpos of ground poses `[T, 3]` and bodies `[T, 32]`."""
    tilt, turn = body[:, 1] + 1j * body[:, 2], np.exp(0.5j * ground[:, 2])
    twist = turn * np.cos(abs(tilt) / 2)
    swing = turn * np.sin(abs(tilt) / 2) * np.exp(1j * np.angle(tilt))
    quaternion = twist.real, swing.real, swing.imag, twist.imag
    return np.column_stack([ground[:, :2], body[:, 0], *quaternion, body[:, 3:]])


def seen_from(origin: Array, ground: Array) -> Array:
    """World ground poses `[..., 3]` in the frame of ground poses `origin` `[..., 3]`."""
    local = ground - origin
    local[..., :2] = rotate_xy(local[..., :2], -origin[..., 2])
    return local


def in_world(origin: Array, local: Array) -> Array:
    """The inverse of `seen_from`."""
    ground = origin + local
    ground[..., :2] = origin[..., :2] + rotate_xy(local[..., :2], origin[..., 2])
    return ground
