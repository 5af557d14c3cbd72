"""The frames that have been planned: a little of the past, and the future."""

from dataclasses import dataclass

import numpy as np

from g1_model.arrays import Array
from g1_model.layout import POSTURE_COLUMNS
from g1_model.pose import in_world, placed
from g1_model.robot import QPOS_SIZE

# One frame: the motion, and the state of the springs that it was planned from.
FRAME = np.dtype(
    [
        ("qpos", float, QPOS_SIZE),
        ("contacts", bool, 4),
        ("path", float, 3),
        ("velocity", float, 3),
        ("acceleration", float, 3),
        ("stepping", float),  # As in the layout; NaN leaves it to the networks.
        ("posture", float, len(POSTURE_COLUMNS)),
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows of `FRAME` at 30 fps; `first` is the number of the first."""

    first: int
    frames: Array

    @property
    def last(self) -> int:
        """The number of the last frame."""
        return self.first + len(self.frames) - 1

    def between(self, start: int, stop: int) -> Array:
        """A copy of the frames from `start` to before `stop`. The ends are held."""
        return self.frames.take(np.arange(start, stop) - self.first, mode="clip")

    def moved(self, origin: Array) -> "Timeline":
        """The same frames, `placed` at `origin` `[3]`."""
        frames = self.frames.copy()
        frames["qpos"], frames["path"] = (
            placed(frames["qpos"], origin),
            in_world(origin, frames["path"]),
        )
        return Timeline(self.first, frames)

    def at(self, number: int) -> np.void:
        """One frame. The ends are held."""
        return self.between(number, number + 1)[0]
