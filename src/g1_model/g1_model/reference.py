"""What the planner hands to the bridge."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from g1_model.arrays import Array
from g1_model.motion import FPS
from g1_model.pose import interpolate


@dataclass(frozen=True, eq=False)
class Reference:
    """Future frames for a tracker to follow. It is unchecked: the bridge's guard checks it.

    Attributes:
        start: The time of the first frame, s.
        qpos: `[T, 36]` poses in the odometry frame.
        contacts: `[T, 4]` bool: left heel, left toe, right heel, right toe.
        fps: Frames a second.
    """

    start: float
    qpos: Array
    contacts: Array
    fps: float = FPS

    @property
    def end(self) -> float:
        """The time of the last frame, s."""
        return self.start + (len(self.qpos) - 1) / self.fps

    def sample(self, times: ArrayLike) -> Array:
        """Poses `[..., 36]` at `times` `[...]` s. The first and last frame are held."""
        return interpolate(self.qpos, (np.asarray(times) - self.start) * self.fps)
