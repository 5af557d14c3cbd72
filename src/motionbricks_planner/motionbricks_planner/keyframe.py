"""Keyframes: the one currency of control."""

from dataclasses import dataclass
from numbers import Integral

from numpy.typing import ArrayLike

from g1_model.arrays import finite_array
from g1_model.errors import InputError
from g1_model.layout import LIMBS
from g1_model.pose import checked_qpos, ground_pose
from g1_model.robot import QPOS_SIZE


@dataclass(frozen=True, eq=False)
class Keyframe:
    """Any subset of constraints on one frame, in world coordinates.

    Attributes:
        frame: Counted from the first context frame, or from the end if negative.
        root: The pelvis's x, y (m) and heading (rad).
        velocity: Forward, left (m/s) and yaw rate (rad/s), averaged over a step. It is a hint.
        pose: `[36]` qpos, of which only height, tilt and joints count.
        left_foot: The ankle roll link's position, m; likewise `right_foot`.
        left_hand: The wrist yaw link's position, m; likewise `right_hand`.
    """

    frame: int = -1
    root: ArrayLike | None = None
    velocity: ArrayLike | None = None
    pose: ArrayLike | None = None
    left_foot: ArrayLike | None = None
    right_foot: ArrayLike | None = None
    left_hand: ArrayLike | None = None
    right_hand: ArrayLike | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.frame, Integral):
            raise InputError(f"a keyframe's frame is {self.frame!r}; expected a whole number")
        for name in ("root", "velocity", *LIMBS):
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, finite_array(values, (3,), f"keyframe {name}"))
        if self.pose is not None:
            pose = finite_array(self.pose, (QPOS_SIZE,), "keyframe pose")
            object.__setattr__(self, "pose", checked_qpos(pose[None], "keyframe pose")[0])

    @classmethod
    def from_qpos(cls, qpos: ArrayLike, frame: int = -1) -> "Keyframe":
        """A keyframe that fixes the whole robot at `qpos` `[36]`."""
        pose = finite_array(qpos, (QPOS_SIZE,), "keyframe qpos")
        return cls(frame, root=ground_pose(pose), pose=pose)
