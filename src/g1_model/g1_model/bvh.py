"""Reads human motion from BVH files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError

MAX_BYTES = 2**30
MAX_JOINTS = 1000
_CHANNELS = {axis + kind for axis in "xyz" for kind in ("position", "rotation")}
_Y_UP_TO_Z_UP = np.array([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]])


@dataclass
class Joint:
    """A joint or end site. `parent` is an index, -1 for the root."""

    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    channels: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class HumanMotion:
    """A BVH file's content: the tree, channel values `[T, C]` and frames a second."""

    joints: list[Joint]
    values: Array
    fps: float

    def world_poses(self, wanted: list[int]) -> tuple[Array, Array]:
        """Positions `[T, N, 3]` (file's unit, Z up) and rotations `[T, N, 3, 3]` of N joints."""
        needed = set(wanted)
        for index in reversed(range(len(self.joints))):
            if index in needed:
                needed.add(self.joints[index].parent)
        count = len(self.values)
        positions = {-1: np.zeros((count, 3))}
        rotations = {-1: np.broadcast_to(_Y_UP_TO_Z_UP, (count, 3, 3))}
        columns = iter(self.values.T)
        for index, joint in enumerate(self.joints):
            channels = [(name, next(columns)) for name in joint.channels]
            if index not in needed:
                continue
            offset, rotation = np.tile(joint.offset, (count, 1)), rotations[joint.parent]
            for name, column in channels:
                if name.endswith("position"):
                    offset[:, "xyz".index(name[0])] = column
                else:
                    turn = Rotation.from_euler(name[0], column[:, None], degrees=True)
                    rotation = rotation @ turn.as_matrix()
            moved = np.einsum("tij,tj->ti", rotations[joint.parent], offset)
            positions[index], rotations[index] = positions[joint.parent] + moved, rotation
        return (
            np.stack([positions[index] for index in wanted], axis=1),
            np.stack([rotations[index] for index in wanted], axis=1),
        )


def read_bvh(path: str | Path) -> HumanMotion:
    """Read a BVH file with Y up, in any unit and at any rate."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            text = (line.replace(",", ".") for line in file)  # Some locales write decimal commas.
            lines = (words for line in text if (words := line.lower().split()))
            joints = _read_hierarchy(lines)
            count = int(next(lines)[-1].removeprefix("frames:"))
            period = float(next(lines)[-1].removeprefix("time:"))
            if count < 2 or not 1 / 2000 <= period <= 1:
                raise ValueError(f"{count} frames of {period} s are not a motion")
            values = np.loadtxt(chain([" ".join(next(lines))], text), ndmin=2)
        width = sum(len(joint.channels) for joint in joints)
        return HumanMotion(joints, finite_array(values, (count, width), "MOTION"), 1 / period)
    except StopIteration:
        raise InputError(f"cannot read {path} as BVH: it ends before its frames") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} as BVH: {error}") from error


def _read_hierarchy(lines: Iterator[list[str]]) -> list[Joint]:
    joints: list[Joint] = []
    current = -1
    for keyword, *rest in lines:
        if keyword == "motion":
            if current >= 0:
                raise ValueError(f"the brace of {joints[current].name} is never closed")
            return joints
        if keyword in ("root", "joint", "end"):
            if len(joints) == MAX_JOINTS:
                raise ValueError(f"it has more than {MAX_JOINTS} joints")
            joints.append(Joint(" ".join(rest).rstrip(" {"), current))
            current = len(joints) - 1
        elif keyword in ("}", "offset", "channels") and current < 0:
            raise ValueError(f"{keyword!r} stands outside any joint")
        elif keyword == "}":
            current = joints[current].parent
        elif keyword == "offset":
            name = f"the offset of {joints[current].name}"
            joints[current].offset = finite_array(rest, (3,), name).tolist()
        elif keyword == "channels":
            if not _CHANNELS.issuperset(rest[1:]):
                raise ValueError(f"{joints[current].name} has unknown channels {rest[1:]}")
            joints[current].channels = rest[1:]
    raise ValueError("it has no MOTION section")
