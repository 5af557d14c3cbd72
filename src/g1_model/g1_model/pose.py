"""Operations on `qpos[..., 36]`: root xyz (m, Z up), quaternion wxyz, 29 joints (rad)."""

import math
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import scipy  # Its parts load at first use, which saves the bridge 40 MB.
from numpy.typing import ArrayLike

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.robot import (
    LOWER_LIMITS,
    MIRROR_ORDER,
    MIRROR_SIGNS,
    QPOS_SIZE,
    SPEED_LIMITS,
    UPPER_LIMITS,
)

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation


def checked_qpos(values: ArrayLike, name: str, frames: int | None = None) -> Array:
    """Return `values` as `[T, 36]`, or say why they are not poses."""
    qpos = finite_array(values, (frames, QPOS_SIZE), name)
    if not len(qpos):
        raise InputError(f"{name} has no frames")
    norms = np.linalg.norm(qpos[:, 3:7], axis=1)
    worst = int(np.abs(norms - 1).argmax())
    if abs(norms[worst] - 1) > 0.05:
        raise InputError(
            f"{name}[{worst}] has a root quaternion of length {norms[worst]:.3g}; expected 1"
        )
    return qpos


def root_rotation(qpos: Array) -> "Rotation":
    """The pelvis's rotation in the world, for `[36]` or `[T, 36]`."""
    return scipy.spatial.transform.Rotation.from_quat(qpos[..., 3:7], scalar_first=True)


def assemble(position: Array, rotation: "Rotation", joints: Array) -> Array:
    """Join root position `[..., 3]`, root rotation and joints `[..., 29]` into qpos."""
    return np.concatenate([position, rotation.as_quat(scalar_first=True), joints], axis=-1)


def heading(qpos: Array) -> Array:
    """The pelvis's twist about the vertical, `[...]` rad in [-pi, pi).

    Unlike an Euler yaw, it stays defined when the pelvis pitches through 90 degrees.
    """
    return wrap_angle(2 * np.arctan2(qpos[..., 6], qpos[..., 3]))


def wrap_angle(angle: ArrayLike) -> Array:
    """The same direction in [-pi, pi)."""
    return (np.asarray(angle) + np.pi) % (2 * np.pi) - np.pi


def unwrapped(angles: Array) -> Array:
    """`[T, ...]` angles without jumps over time. As `np.unwrap`, in a third of its time."""
    result = angles.copy()
    result[1:] -= 2 * np.pi * np.rint((angles[1:] - angles[:-1]) / (2 * np.pi)).cumsum(axis=0)
    return result


def yaw_rotation(yaw: ArrayLike) -> "Rotation":
    """Rotations about the vertical by `yaw`, a scalar or `[T]` rad."""
    return scipy.spatial.transform.Rotation.from_rotvec(np.multiply.outer(yaw, [0.0, 0.0, 1.0]))


def rotate_xy(vectors: Array, yaw: ArrayLike) -> Array:
    """Turn horizontal vectors `[..., 2]` by `yaw` `[...]` rad."""
    turned = (vectors[..., 0] + 1j * vectors[..., 1]) * np.exp(1j * np.asarray(yaw))
    return np.asarray(turned)[..., None].view(turned.real.dtype)


def ground_pose(qpos: Array) -> Array:
    """The pelvis on the floor plan, `[..., 3]`: x, y (m) and heading (rad)."""
    return np.concatenate([qpos[..., :2], heading(qpos)[..., None]], axis=-1)


def placed(qpos: Array, origin: ArrayLike) -> Array:
    """Turn poses about the world's origin by `origin[2]`, then shift them by `origin[:2]`."""
    x, y, yaw = np.asarray(origin, dtype=float).tolist()
    cos, sin, c, s = math.cos(yaw), math.sin(yaw), math.cos(yaw / 2), math.sin(yaw / 2)
    result = np.array(qpos, dtype=float)
    result[..., :2] = result[..., :2] @ [[cos, sin], [-sin, cos]] + [x, y]
    turned = result[..., 3:7] @ [[c, 0, 0, s], [0, c, s, 0], [0, -s, c, 0], [-s, 0, 0, c]]
    result[..., 3:7] = turned / np.sqrt((turned * turned).sum(axis=-1, keepdims=True))
    return result


def within_limits(qpos: Array, fps: float = 30.0) -> Array:
    """`[T, 36]` with the joints inside their ranges, and under 90 % of their top speeds."""
    joints, stride = qpos[:, 7:].clip(LOWER_LIMITS, UPPER_LIMITS), 0.9 * SPEED_LIMITS / fps
    if (np.abs(joints[1:] - joints[:-1]) > stride).any():
        for before, now in pairwise(joints):
            np.clip(now, before - stride, before + stride, out=now)
    return np.concatenate([qpos[:, :7], joints], axis=1)


def mirrored(qpos: Array) -> Array:
    """The mirror image in the world's XZ plane."""
    root = qpos[..., :7] * [1, -1, 1, 1, -1, 1, -1]
    return np.concatenate([root, qpos[..., 7:][..., MIRROR_ORDER] * MIRROR_SIGNS], axis=-1)


def interpolate(qpos: Array, frames: ArrayLike) -> Array:
    """Sample `[T, 36]` at fractional frame numbers `[...]`, holding the first and last pose."""
    position = np.minimum(np.maximum(frames, 0.0), len(qpos) - 1)
    index = position.astype(int)
    before, after = qpos.take(index, axis=0), qpos.take(index + 1, axis=0, mode="clip")
    after[..., 3:7] *= np.copysign(1, before[..., None, 3:7] @ after[..., 3:7, None])[..., 0]
    result = before + (position - index)[..., None] * (after - before)
    quaternion = result[..., 3:7]
    quaternion /= np.sqrt(quaternion[..., None, :] @ quaternion[..., None])[..., 0]
    return result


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
    angle, turn = np.hypot(body[:, 1], body[:, 2]) + 1e-30, np.exp(0.5j * ground[:, 2])
    twist = turn * np.cos(angle / 2)
    swing = turn * (np.sin(angle / 2) / angle) * (body[:, 1] + 1j * body[:, 2])
    qpos = np.empty((len(body), QPOS_SIZE))
    qpos[:, :2], qpos[:, 2], qpos[:, 7:] = ground[:, :2], body[:, 0], body[:, 3:]
    qpos[:, 3], qpos[:, 4], qpos[:, 5], qpos[:, 6] = twist.real, swing.real, swing.imag, twist.imag
    return qpos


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


def smoothstep(values: Array, low: float, high: float) -> Array:
    """From 0 at `low` to 1 at `high`, level at both ends and beyond them."""
    share = ((values - low) / (high - low)).clip(0, 1)
    return share * share * (3 - 2 * share)


def frame_change(source: Array, target: Array) -> Array:
    """`[3]` the `origin` for `placed` that takes ground pose `source` `[3]` to `target` `[3]`."""
    yaw = target[2] - source[2]
    return np.append(target[:2] - rotate_xy(source[:2], yaw), yaw)
