"""The frame tables on disk, and random windows from them. Needs only NumPy."""

from pathlib import Path

import numpy as np

from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.files import read_arrays
from g1_model.layout import BODY_SIZE, POSTURE_COLUMNS

FORMAT_VERSION = 1
# `sway` is the ground pose minus the path, in the world's axes. The rest is as in the layout.
FRAME = np.dtype(
    [
        ("ground", "f4", 3),
        ("sway", "f2", 3),
        ("velocity", "f2", 3),
        ("stepping", "?", (1,)),
        ("body", "f2", BODY_SIZE),
        ("posture", "f2", len(POSTURE_COLUMNS)),
        ("contacts", "?", 4),
    ]
)
# Where a window may begin, and how many good frames follow. Rows repeat by their sampling weight.
START = np.dtype([("row", "i8"), ("room", "i4"), ("warped", "?")])


class FrameTable:
    """A prepared data set. It is memory-mapped, so any size fits."""

    def __init__(self, folder: Path) -> None:
        self.robot = read_arrays(folder / "robot.npz", FORMAT_VERSION)
        self.frames = np.memmap(folder / "frames.bin", FRAME, "r")
        self.starts = np.memmap(folder / "starts.bin", START, "r")

    def draw_starts(self, count: int, frames: int, rng: np.random.Generator) -> Array:
        """`count` rows of `START` that have `frames` good frames after them."""
        drawn = self.starts[rng.integers(len(self.starts), size=8 * count + 200)]
        if (fits := drawn["room"] > frames).any():
            return np.resize(drawn[fits], count)
        raise InputError(f"the clips are too short: hardly any has {frames} good frames in a row")

    def windows(self, count: int, frames: int, rng: np.random.Generator) -> dict[str, Array]:
        """Random windows, some mirrored or played at another pace.

        Returns:
            The fields of `FRAME` as float32 `[count, frames, ...]`, and `warped` `[count]`.
        """
        starts = self.draw_starts(count, frames, rng)
        pace = np.where(
            starts["warped"] | (rng.random(count) < 0.4), 1, rng.uniform(0.9, 1.25, count)
        )
        pace = np.minimum(pace, (starts["room"] - 1) / frames)[:, None, None].astype("f4")
        offsets = np.arange(frames, dtype="f4")[:, None] * pace
        rows = starts["row"][:, None] + offsets[..., 0].astype(int)
        before, after = self.frames[rows], self.frames[rows + 1]
        mirror = rng.random(count) < 0.5
        order = np.concatenate([np.arange(3), 3 + self.robot["mirror_order"]])
        signs = np.concatenate([[1, -1, 1], self.robot["mirror_signs"]]).astype("f4")
        twins = {
            "body": (order, signs),
            "posture": (
                np.searchsorted(POSTURE_COLUMNS, order[POSTURE_COLUMNS]),
                signs[POSTURE_COLUMNS],
            ),
            "stepping": ([0], 1),
            "contacts": ([2, 3, 0, 1], 1),
        }
        windows = {"warped": starts["warped"]}
        for name in FRAME.names or ():
            values = before[name].astype("f4")
            values += (offsets % 1) * (after[name] - values)
            columns, sign = twins.get(name, ([0, 1, 2], np.array([1, -1, -1], "f4")))
            values[mirror] = values[mirror][..., columns] * sign
            windows[name] = values
        windows["velocity"] *= pace
        return windows
