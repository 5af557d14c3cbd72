"""Constraints in the world, gathered into the backbone's input tensors."""

import numpy as np
from numpy.typing import ArrayLike

from g1_model import layout
from g1_model.arrays import Array
from g1_model.kinematics import link_positions
from g1_model.layout import COLUMNS, END_FRAMES, GROUPS, LIMBS, MAX_FRAMES, MIN_FRAMES
from g1_model.pose import ground_pose, rotate_xy, seen_from, split_pose, unwrapped
from g1_model.robot import FOOT_LINKS, HAND_LINKS

CONTEXT = slice(0, END_FRAMES)
TARGET = slice(MAX_FRAMES, None)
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
        for limb, positions in zip(
            LIMBS, link_positions(qpos).swapaxes(0, 1)[FOOT_LINKS + HAND_LINKS], strict=True
        ):
            self.set(limb, rows, positions)

    def hold(self, group: str, row: int) -> None:
        """Give a group at `row` the value that it has at the end of the context."""
        self.set(group, row, self._values[END_FRAMES - 1, COLUMNS[group]])

    def tensors(self) -> dict[str, Array]:
        """The graph's inputs but for the noise, without a batch axis."""
        values = self._values.copy()
        # Each heading is reached the short way round from the one before.
        grounds, given = seen_from(self.origin, values[:, :6].reshape(-1, 3)), self._given[:, :2]
        yaws = unwrapped(grounds[given.ravel(), 2])
        grounds[given.ravel(), 2] = yaws - yaws[given[: END_FRAMES - 1].sum()]
        values[:, :6] = grounds.reshape(-1, 6)
        limbs = values[:, layout.LIMB_COLUMNS].reshape(-1, 4, 3)
        limbs[..., :2] = rotate_xy(limbs[..., :2] - self.origin[:2], -self.origin[2])
        values[:, layout.LIMB_COLUMNS] = limbs.reshape(-1, 12)
        return {
            "constraints": values * self._given[:, layout.GROUP_OF_COLUMN],
            "given": self._given,
            "allowed": self.allowed,
        }
