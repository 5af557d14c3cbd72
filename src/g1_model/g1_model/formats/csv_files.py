"""G1 motion in one CSV file: Unitree's, Kimodo's and BONES-SEED's."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.formats.base import XYZW_TO_WXYZ, Poses, check_joint_order, join_qpos
from g1_model.formats.table import Table, read_table
from g1_model.kinematics import sole_points
from g1_model.robot import JOINT_NAMES, QPOS_SIZE

_NEAR_FLOOR = 0.1  # m
_LOWEST_PELVIS = 0.02  # m. A standing one is lower than this if its metres are read as cm.
_MIN_LEAD = 0.15  # The share of frames by which one quaternion order must beat the other.


def read_csv(path: Path, format: str | None) -> Poses:
    """Read the CSV file of the given format, or else of the one that its content shows."""
    table = read_table(path)
    if format == "bones-seed" or table.has("root_translateX"):
        if format not in (None, "bones-seed"):
            raise InputError(f"it has the header of a bones-seed file, not of a {format} file")
        return _read_bones_seed(table)
    if (width := table.values.shape[1]) != QPOS_SIZE:
        raise InputError(
            f"it has {width} columns; expected {QPOS_SIZE}: root position, quaternion and joints"
        )
    position, quaternion, joints = np.split(table.values, [3, 7], axis=1)
    if any(map(table.has, JOINT_NAMES)):
        joints = table.columns(list(JOINT_NAMES))
    readings = {
        "unitree": join_qpos(position, quaternion[:, XYZW_TO_WXYZ], joints),
        "kimodo": join_qpos(position, quaternion, joints),
    }
    if format is None:
        check_joint_order(joints)
        named = {"xyzw": "unitree", "wxyz": "kimodo"}.get(table.axes(3, 7))
        format = named or _upright_reading(readings)
    return Poses(readings[format], format)


def _read_bones_seed(table: Table) -> Poses:
    position = table.columns([f"root_translate{axis}" for axis in "XYZ"]) / 100
    if 0 < position[:, 2].max() < _LOWEST_PELVIS:
        raise InputError(
            f"the pelvis is at most {100 * position[:, 2].max():.3g} high; expected cm"
        )
    angles = table.columns([f"root_rotate{axis}" for axis in "XYZ"])
    quaternion = Rotation.from_euler("xyz", angles, degrees=True).as_quat(scalar_first=True)
    joints = np.radians(table.columns([f"{name}_dof" for name in JOINT_NAMES]))
    return Poses(join_qpos(position, quaternion, joints), "bones-seed", usual_fps=120)


def _upright_reading(readings: dict[str, Array]) -> str:
    """The format under which a foot is near the floor in clearly more frames."""
    shares = {}
    for name, qpos in readings.items():
        lowest = sole_points(qpos[:: 1 + len(qpos) // 5000])[..., 2].min(axis=(1, 2))
        shares[name] = np.mean(lowest < _NEAR_FLOOR)
    if abs(shares["unitree"] - shares["kimodo"]) < _MIN_LEAD:
        raise InputError(
            "the motion does not show the order of its quaternions; "
            "give --format unitree for xyzw, or --format kimodo for wxyz"
        )
    return max(shares, key=shares.__getitem__)
