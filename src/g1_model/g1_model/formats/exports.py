"""Writes motion in the formats that trackers train on."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from g1_model.arrays import Array
from g1_model.errors import InputError, UnknownNameError
from g1_model.files import replacing
from g1_model.formats.base import SONIC_FPS
from g1_model.isaaclab import TO_ISAACLAB
from g1_model.kinematics import link_transforms
from g1_model.motion import Motion, blocks
from g1_model.robot import JOINT_COUNT, LINK_NAMES

_ISAACLAB_LINKS = np.append(0, TO_ISAACLAB + 1)
# What SONIC's own motions hold, numbered in IsaacLab's order: the pelvis, three links of each leg,
# the torso and three of each arm.
_SONIC_BODIES = [0, 4, 10, 18, 5, 11, 19, 9, 16, 22, 28, 17, 23, 29]


def write_motion(motion: Motion, path: str | Path, format: str = "motionbricks") -> None:
    """Write a motion at its own rate, whole or not at all.

    Args:
        motion: For `sonic`, at 50 fps.
        path: A file; for `sonic`, a folder that is new or empty.
        format: One of `EXPORTS`.
    """
    if format not in EXPORTS:
        raise UnknownNameError("format to write", format, EXPORTS)
    _WRITERS[format][1](motion, Path(path))


def _write_csv(quaternion: list[int], motion: Motion, path: Path) -> None:
    columns = [0, 1, 2, *quaternion, *range(7, 7 + JOINT_COUNT)]
    with replacing(path) as target:
        np.savetxt(target, motion.qpos[:, columns], "%.9f", ",")


def _write_npz(links: Array, motion: Motion, path: Path) -> None:
    arrays = _tracking_arrays(motion, links[1:] - 1, links)
    with replacing(path) as target, target.open("wb") as file:
        np.savez(file, fps=[motion.fps], **arrays)  # type: ignore[arg-type]


def _write_sonic(motion: Motion, path: Path) -> None:
    if motion.fps != SONIC_FPS:
        raise InputError(f"SONIC plays every motion at {SONIC_FPS:g} fps, not {motion.fps:g}")
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path} already exists; remove it, or give a new folder")
    arrays = _tracking_arrays(motion, TO_ISAACLAB, _ISAACLAB_LINKS[_SONIC_BODIES])
    joints, bodies = range(JOINT_COUNT), range(len(_SONIC_BODIES))
    headers = {
        "joint_pos": [f"joint_{index}" for index in joints],
        "joint_vel": [f"joint_vel_{index}" for index in joints],
        "body_pos_w": [f"body_{index}_{axis}" for index in bodies for axis in "xyz"],
        "body_quat_w": [f"body_{index}_{axis}" for index in bodies for axis in "wxyz"],
        "body_lin_vel_w": [f"body_{index}_vel_{axis}" for index in bodies for axis in "xyz"],
        "body_ang_vel_w": [f"body_{index}_angvel_{axis}" for index in bodies for axis in "xyz"],
    }
    with replacing(path.absolute()) as folder:
        folder.mkdir()
        for name, header in headers.items():
            rows, file = arrays[name].reshape(-1, len(header)), f"{name.removesuffix('_w')}.csv"
            np.savetxt(folder / file, rows, "%.6f", ",", header=",".join(header), comments="")
        indices = " ".join(map(str, _SONIC_BODIES))
        (folder / "metadata.txt").write_text(
            f"Body part indexes:\n[{indices}]\n\nTotal timesteps: {len(motion.qpos)}\n"
        )


def _tracking_arrays(motion: Motion, joints: Array, links: Array) -> dict[str, Array]:
    """The chosen joints `[T, J]` and link origins `[T, L, 3 or 4]`, with world velocities."""
    count = len(motion.qpos)
    # Central differences, and one-sided ones at the ends.
    before, after = np.maximum(np.arange(count) - 1, 0), np.minimum(np.arange(count) + 1, count - 1)
    rate = (motion.fps / np.maximum(after - before, 1))[:, None]
    angles = motion.qpos[:, 7 + joints]
    position, velocity, spin = np.empty((3, count, len(links), 3), np.float32)
    quaternion = np.empty((count, len(links), 4), np.float32)
    for block in blocks(count):
        start, first = block.start, before[block.start]
        transforms = link_transforms(motion.qpos[first : block.stop + 1])[:, links]
        points = transforms[..., :3, 3]
        turns = Rotation.from_matrix(transforms[..., :3, :3].reshape(-1, 3, 3))
        wxyz = turns.as_quat(scalar_first=True).reshape(len(points), -1, 4)
        own, earlier, later = slice(start - first, block.stop - first), before[block], after[block]
        position[block], quaternion[block] = points[own], wxyz[own]
        velocity[block] = (points[later - first] - points[earlier - first]) * rate[block, None]
        spin[block] = _turn(wxyz[earlier - first], wxyz[later - first]) * rate[block, None]
    # A network that reads quaternions must not see their sign flip from one frame to the next.
    flips = np.einsum("tli,tli->tl", quaternion[1:], quaternion[:-1]) < 0
    quaternion[1:][np.logical_xor.accumulate(flips)] *= -1
    return {
        "joint_pos": angles.astype(np.float32),
        "joint_vel": ((angles[after] - angles[before]) * rate).astype(np.float32),
        "body_pos_w": position,
        "body_quat_w": quaternion,
        "body_lin_vel_w": velocity,
        "body_ang_vel_w": spin,
    }


def _turn(source: Array, target: Array) -> Array:
    """`[..., 3]` the world rotation vectors between two sets of wxyz `[..., 4]`."""
    start, end = (Rotation.from_quat(q.reshape(-1, 4), scalar_first=True) for q in (source, target))
    return (end * start.inv()).as_rotvec().reshape(*source.shape[:-1], 3)


_WRITERS: dict[str, tuple[str, Callable[[Motion, Path], None]]] = {
    "motionbricks": (".npz", Motion.save),
    "unitree": (".csv", partial(_write_csv, [4, 5, 6, 3])),
    "kimodo": (".csv", partial(_write_csv, [3, 4, 5, 6])),
    "mjlab": (".npz", partial(_write_npz, np.arange(len(LINK_NAMES)))),
    "beyondmimic": (".npz", partial(_write_npz, _ISAACLAB_LINKS)),
    "sonic": ("", _write_sonic),
}
# Each format that can be written, and its suffix. A folder has none.
EXPORTS = {name: suffix for name, (suffix, _) in _WRITERS.items()}
