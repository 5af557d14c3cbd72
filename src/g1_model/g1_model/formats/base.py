"""What a reader returns, and the checks that readers share."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.isaaclab import FROM_ISAACLAB
from g1_model.motion import FPS, Motion
from g1_model.pose import checked_qpos
from g1_model.robot import LOWER_LIMITS, UPPER_LIMITS

MAX_BYTES = 2**30
XYZW_TO_WXYZ = [3, 0, 1, 2]
SONIC_FPS = 50.0
_MAX_HEIGHT = 5.0  # m. A pelvis that lies on the floor is higher than this in cm.


@dataclass(frozen=True, eq=False)
class Poses:
    """Poses as a reader found them.

    Attributes:
        qpos: `[T, 36]` root xyz (m, world), quaternion wxyz and 29 joints (rad).
        format: The format's name.
        stored_fps: The rate in the file, if it has one.
        usual_fps: The format's rate otherwise.
        resampled: The poses are at 30 fps, whatever the file's rate.
    """

    qpos: Array
    format: str
    stored_fps: float | None = None
    usual_fps: float = FPS
    resampled: bool = False

    def motion(self, fps: float | None) -> Motion:
        """The poses at the stored rate, or else at `fps`, or else at the usual rate."""
        if self.resampled:
            return Motion(self.qpos)
        rates = (self.stored_fps, fps, self.usual_fps)
        return Motion(self.qpos, next(rate for rate in rates if rate is not None))


def join_qpos(position: Array, quaternion: Array, joints: Array) -> Array:
    """`[T, 36]` of root xyz `[T, 3]`, wxyz `[T, 4]` and joints `[T, 29]`, if in m and rad."""
    lengths = [len(position), len(quaternion), len(joints)]
    if len(set(lengths)) > 1:
        raise InputError(f"root position, root rotation and joints have {lengths} frames")
    qpos = checked_qpos(np.hstack([position, quaternion, joints]), "frames")
    height, angle = np.median(qpos[:, 2]), np.abs(joints).max()
    if abs(height) > _MAX_HEIGHT:
        raise InputError(f"the pelvis is at a height of {height:.4g}; expected metres and Z up")
    if angle > 2 * np.pi:
        raise InputError(f"a joint angle reaches {angle:.4g}; expected radians")
    return qpos


def check_joint_order(joints: Array, expected: str = "Unitree") -> None:
    """Refuse unnamed joints `[T, 29]` that keep to their limits far better in the other order."""
    beyond = {
        order: np.mean(np.maximum(LOWER_LIMITS - angles, angles - UPPER_LIMITS).max(axis=1) > 0.1)
        for order, angles in (("Unitree", joints), ("IsaacLab", joints[:, FROM_ISAACLAB]))
    }
    best = min(beyond, key=beyond.__getitem__)
    if beyond[expected] > beyond[best] + 0.1:
        raise InputError(
            f"its joints seem to be in {best}'s order, not {expected}'s; "
            "reorder them, or give --format to read them as they are"
        )


def check_size(path: Path) -> None:
    """Refuse a file that is too large to be a motion."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
