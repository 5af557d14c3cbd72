"""A G1 motion and its file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.files import read_arrays, write_arrays
from g1_model.pose import checked_qpos, interpolate

FPS = 30.0  # The backbone's frame rate.
FORMAT_VERSION = 1
_BLOCK = 2000  # frames


def blocks(count: int) -> list[slice]:
    """Stretches of `count` frames, short enough to hold every link's pose of one in memory."""
    return [slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)]


@dataclass(frozen=True, eq=False)
class Motion:
    """Poses at a fixed rate.

    Attributes:
        qpos: `[T, 36]` root xyz (m, world), quaternion wxyz and 29 joints (rad).
        fps: Frames a second.
    """

    qpos: Array
    fps: float = FPS

    def __post_init__(self) -> None:
        object.__setattr__(self, "qpos", checked_qpos(self.qpos, "qpos"))
        object.__setattr__(self, "fps", float(finite_array(np.squeeze(self.fps), (), "fps")))
        if not 1 <= self.fps <= 2000:
            raise InputError(f"fps is {self.fps:g}; expected 1 to 2000")

    @property
    def duration(self) -> float:
        """Seconds from the first frame to the last."""
        return (len(self.qpos) - 1) / self.fps

    def resampled(self, fps: float) -> "Motion":
        """The same motion at another rate."""
        count = int(self.duration * fps + 1e-6) + 1
        return Motion(interpolate(self.qpos, np.arange(count) * self.fps / fps), fps)

    def save(self, path: str | Path, **extra: ArrayLike) -> None:
        """Write an `.npz` file, with any `extra` arrays beside `qpos` and `fps`."""
        write_arrays(path, FORMAT_VERSION, qpos=self.qpos, fps=self.fps, **extra)

    @classmethod
    def load(cls, path: str | Path) -> "Motion":
        """Read a file that holds `qpos` and `fps`."""
        arrays = read_arrays(path, FORMAT_VERSION)
        if not {"qpos", "fps"} <= arrays.keys():
            raise InputError(f"{path} holds {sorted(arrays)}; a motion file has qpos and fps")
        try:
            return cls(arrays["qpos"], arrays["fps"])  # type: ignore[arg-type]
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
