"""Operations on `qpos[..., 36]`: root xyz (m, Z up), quaternion wxyz, 29 joints (rad)."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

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


def root_rotation(qpos: Array) -> Rotation:
    """The pelvis's rotation in the world, for `[36]` or `[T, 36]`."""
    return Rotation.from_quat(qpos[..., 3:7], scalar_first=True)


def assemble(position: Array, rotation: Rotation, joints: Array) -> Array:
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


def yaw_rotation(yaw: ArrayLike) -> Rotation:
    """Rotations about the vertical by `yaw`, a scalar or `[T]` rad."""
    return Rotation.from_rotvec(np.multiply.outer(yaw, [0.0, 0.0, 1.0]))


def rotate_xy(vectors: Array, yaw: ArrayLike) -> Array:
    """Turn horizontal vectors `[..., 2]` by `yaw` `[...]` rad."""
    turned = (vectors[..., 0] + 1j * vectors[..., 1]) * np.exp(1j * np.asarray(yaw))
    return np.asarray(turned)[..., None].view(turned.real.dtype)


def ground_pose(qpos: Array) -> Array:
    """The pelvis on the floor plan, `[..., 3]`: x, y (m) and heading (rad)."""
    return np.concatenate([qpos[..., :2], heading(qpos)[..., None]], axis=-1)


def placed(qpos: Array, origin: ArrayLike) -> Array:
    """Turn poses about the world's origin by `origin[2]`, then shift them by `origin[:2]`."""
    x, y, yaw = np.asarray(origin, dtype=float)
    turn = yaw_rotation(yaw)
    return assemble(
        turn.apply(np.array(qpos[..., :3])) + [x, y, 0], turn * root_rotation(qpos), qpos[..., 7:]
    )


def within_limits(qpos: Array, fps: float = 30.0) -> Array:
    """`[T, 36]` with the joints inside their ranges, and under 90 % of their top speeds."""
    joints, stride = np.clip(qpos[:, 7:], LOWER_LIMITS, UPPER_LIMITS), 0.9 * SPEED_LIMITS / fps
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
    position = np.clip(np.asarray(frames, dtype=float), 0, len(qpos) - 1)
    index = position.astype(int)
    before, after = qpos[index], qpos[np.minimum(index + 1, len(qpos) - 1)].copy()
    same_side = (before[..., 3:7] * after[..., 3:7]).sum(axis=-1, keepdims=True) >= 0
    after[..., 3:7] *= np.where(same_side, 1, -1)
    result = before + (position - index)[..., None] * (after - before)
    result[..., 3:7] /= np.linalg.norm(result[..., 3:7], axis=-1, keepdims=True)
    return result
