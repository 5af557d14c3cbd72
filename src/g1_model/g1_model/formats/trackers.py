"""Our own archives, and the reference motions of mjlab, BeyondMimic and SONIC."""

from pathlib import Path

import numpy as np

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.files import read_arrays
from g1_model.formats.base import SONIC_FPS, Poses, check_joint_order, join_qpos
from g1_model.formats.table import Table, read_table
from g1_model.isaaclab import FROM_ISAACLAB
from g1_model.kinematics import link_positions
from g1_model.motion import FORMAT_VERSION
from g1_model.robot import JOINT_COUNT, JOINT_NAMES

_KEYS = {
    "motionbricks": ["qpos", "fps"],
    **{
        name: ["joint_pos", "body_pos_w", "body_quat_w", "fps"] for name in ("mjlab", "beyondmimic")
    },
}
_MAX_MISFIT = 0.02  # m. Releases of the G1's description differ by about 1 cm at the waist.


def read_npz(path: Path, format: str | None) -> Poses:
    """Read the archive of the given format, or else of the one that its content shows."""
    arrays = read_arrays(path, FORMAT_VERSION)
    layout = format or (
        "mjlab" if "joint_pos" in arrays and "qpos" not in arrays else "motionbricks"
    )
    if not set(_KEYS[layout]) <= set(arrays):
        raise InputError(
            f"it holds {sorted(arrays)}; a {layout} file has {', '.join(_KEYS[layout])}"
        )
    fps = float(finite_array(np.squeeze(arrays["fps"]), (), "fps"))
    if layout == "motionbricks":
        return Poses(arrays["qpos"], layout, fps)
    joints = finite_array(arrays["joint_pos"], (None, JOINT_COUNT), "joint_pos")
    bodies = finite_array(arrays["body_pos_w"], (None, None, 3), "body_pos_w")
    quaternions = finite_array(arrays["body_quat_w"], (None, None, 4), "body_quat_w")
    if not bodies.size or not quaternions.size:
        raise InputError("body_pos_w or body_quat_w is empty")
    readings = {
        "mjlab": join_qpos(bodies[:, 0], quaternions[:, 0], joints),
        "beyondmimic": join_qpos(bodies[:, 0], quaternions[:, 0], joints[:, FROM_ISAACLAB]),
    }
    format = format or _fitting_reading(readings, bodies)
    return Poses(readings[format], format, fps)


def read_sonic(path: Path, format: str | None) -> Poses:
    """Read a SONIC reference folder, whose first body is the pelvis."""
    tables = []
    for name in ("body_pos.csv", "body_quat.csv", "joint_pos.csv"):
        if not (path / name).is_file():
            raise InputError(f"it is not a SONIC motion folder: it has no {name}")
        try:
            tables.append(read_table(path / name))
        except InputError as error:
            raise InputError(f"{path / name}: {error}") from error
    position = finite_array(_pelvis(tables[0], "xyz"), (None, 3), "body_pos.csv")
    quaternion = finite_array(_pelvis(tables[1], "wxyz"), (None, 4), "body_quat.csv")
    joints = tables[2]
    if any(map(joints.has, JOINT_NAMES)):
        qpos = join_qpos(position, quaternion, joints.columns(list(JOINT_NAMES)))
    else:
        numbered = [f"joint_{index}" for index in range(JOINT_COUNT)]
        values = joints.columns(numbered) if all(map(joints.has, numbered)) else joints.values
        angles = finite_array(values, (None, JOINT_COUNT), "joint_pos.csv")
        qpos = join_qpos(position, quaternion, angles[:, FROM_ISAACLAB])
        if format is None:
            check_joint_order(angles, "IsaacLab")
    return Poses(qpos, "sonic", usual_fps=SONIC_FPS)


def _pelvis(table: Table, axes: str) -> Array:
    """The first body's columns in the order of `axes`, by their names where those tell."""
    names, found = [f"body_0_{axis}" for axis in axes], table.axes(0, len(axes))
    if any(map(table.has, names)):
        return table.columns(names)
    if sorted(found) == sorted(axes):
        return table.values[:, [found.index(axis) for axis in axes]]
    return table.values[:, : len(axes)]


def _fitting_reading(readings: dict[str, Array], bodies: Array) -> str:
    """The format whose joint order puts links where the file's bodies `[T, B, 3]` are, m."""
    sample = slice(None, None, 1 + len(bodies) // 50)
    misfits = {}
    for name, qpos in readings.items():
        # Each body is matched to its nearest link, so their order and number do not matter.
        offsets = bodies[sample, :100, None] - link_positions(qpos[sample])[:, None]
        misfits[name] = np.linalg.norm(offsets, axis=-1).min(axis=-1).mean()
    best, other = sorted(misfits, key=misfits.__getitem__)
    if misfits[best] > _MAX_MISFIT or misfits[other] < 2 * misfits[best] + 1e-3:
        raise InputError(
            "body_pos_w does not show the order of the joints; "
            "give --format mjlab for Unitree's, or --format beyondmimic for IsaacLab's"
        )
    return best
