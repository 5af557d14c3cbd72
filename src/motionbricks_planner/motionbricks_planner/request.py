"""Constraints in the world, gathered into the backbone's input tensors."""

import numpy as np
from numpy.typing import ArrayLike

from g1_model import layout
from g1_model.arrays import Array
from g1_model.chains import chain_ends
from g1_model.compiled import compiled
from g1_model.layout import COLUMNS, END_FRAMES, GROUPS, LIMBS, MAX_FRAMES, MIN_FRAMES
from g1_model.pose import ground_pose, split_pose
from g1_model.robot import FOOT_LINKS, HAND_LINKS

CONTEXT = slice(0, END_FRAMES)
TARGET = slice(MAX_FRAMES, None)
_GROUP_OF_COLUMN, _FIRST_LIMB = layout.GROUP_OF_COLUMN, GROUPS[LIMBS[0]]
_STARTS = np.array([columns.start for columns in COLUMNS.values()])
_Rows = int | slice | Array


class Request:
    """One plan's constraints. Rows 0 to 63 count from the start, and `TARGET` is the last four.

    Attributes:
        origin: `[3]` the last context frame's ground pose, in which the networks work.
        allowed: `[64]` whether the plan may be index + 1 frames long.
    """

    def __init__(self, context: Array, frames: int | None = None) -> None:
        """Begin with the context `[4, 36]`; without `frames`, the root module chooses them."""
        self.origin = ground_pose(context[-1])
        lengths = np.arange(1, MAX_FRAMES + 1)
        self.allowed = lengths >= MIN_FRAMES if frames is None else lengths == frames
        self._values = np.zeros((layout.CONSTRAINT_ROWS, layout.CONSTRAINT_SIZE))
        self._given = np.zeros((layout.CONSTRAINT_ROWS, len(GROUPS)), bool)
        self.set_poses(CONTEXT, context)

    def set(self, group: str, rows: _Rows, values: ArrayLike) -> None:
        """Give one group of `layout.GROUPS` at some rows, in world coordinates."""
        self._values[rows, COLUMNS[group]] = values
        self._given[rows, GROUPS[group]] = True

    def set_poses(self, rows: _Rows, qpos: Array) -> None:
        """Fix the whole robot at `qpos` `[N, 36]`."""
        ground, body = split_pose(qpos)
        self.set("root", rows, ground)
        self.set("body", rows, body)
        limbs = chain_ends(qpos, FOOT_LINKS + HAND_LINKS)[..., :3, 3]
        self._values[rows, layout.LIMB_COLUMNS] = limbs.reshape(-1, 3 * len(LIMBS))
        self._given[rows, _FIRST_LIMB:] = True

    def hold(self, group: str, row: int) -> None:
        """Give a group at `row` the value that it has at the end of the context."""
        self.set(group, row, self._values[END_FRAMES - 1, COLUMNS[group]])

    def tensors(self) -> dict[str, Array]:
        """The graph's inputs but for the noise, without a batch axis."""
        constraints = _seen_from(self.origin, self._values, self._given)
        return {"constraints": constraints, "given": self._given, "allowed": self.allowed}


@compiled("f8[:, ::1](f8[:], f8[:, ::1], b1[:, ::1])")
def _seen_from(origin: Array, values: Array, given: Array) -> Array:
    """The `values` that are `given`, in the frame of `origin`, and zero for the rest."""
    local, cos, sin = np.empty(values.shape), np.cos(origin[2]), np.sin(origin[2])
    yaw = 0.0
    for row in range(len(values)):
        for column, owner in enumerate(_GROUP_OF_COLUMN):
            local[row, column] = values[row, column] if given[row, owner] else 0.0
        for group, x in enumerate(_STARTS):
            is_ground = group < 2  # The root, or the path.
            if given[row, group] and (is_ground or group >= _FIRST_LIMB):
                ahead, left = values[row, x] - origin[0], values[row, x + 1] - origin[1]
                local[row, x], local[row, x + 1] = (
                    cos * ahead + sin * left,
                    cos * left - sin * ahead,
                )
            if given[row, group] and is_ground:
                # Each heading is reached the short way round from the one before.
                yaw += (values[row, x + 2] - origin[2] - yaw + np.pi) % (2 * np.pi) - np.pi
                local[row, x + 2] = yaw
    return local
