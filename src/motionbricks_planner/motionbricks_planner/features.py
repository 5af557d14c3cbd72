"""Converts between qpos and the ground pose and body of `g1_model.layout`."""

import numpy as np
from scipy.spatial.transform import Rotation

from g1_model.arrays import Array
from g1_model.pose import assemble, ground_pose, root_rotation, rotate_xy, yaw_rotation


def split_pose(qpos: Array) -> tuple[Array, Array]:
    """Ground poses `[T, 3]`, with the heading unwrapped, and bodies `[T, 32]` of `[T, 36]`."""
    ground = ground_pose(qpos)
    tilt = (yaw_rotation(-ground[:, 2]) * root_rotation(qpos)).as_rotvec()[:, :2]
    ground[:, 2] = np.unwrap(ground[:, 2])
    return ground, np.concatenate([qpos[:, 2:3], tilt, qpos[:, 7:]], axis=1)


def join_pose(ground: Array, body: Array) -> Array:
    """`[T, 36]` qpos of ground poses `[T, 3]` and bodies `[T, 32]`."""
    rotation = yaw_rotation(ground[:, 2]) * Rotation.from_rotvec(body[:, 1:4] * [1.0, 1.0, 0.0])
    return assemble(np.concatenate([ground[:, :2], body[:, :1]], axis=1), rotation, body[:, 3:])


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
