"""What the view knows of the stack. Every `now` is real time on a steady clock, s."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.kinematics import standing_pose
from g1_model.pose import checked_qpos, ground_pose, rotate_xy, wrap_angle
from g1_model.reference import Reference

SILENCE = 3.0  # s after which a node that reports each second counts as gone.
SPEED_WINDOW = 0.5  # s of the robot's time: about one step, over which its sway averages out.
NOTICE_TIME = 5.0  # s


@dataclass(frozen=True)
class BridgeStatus:
    """The fields of a `BridgeState`."""

    state: str
    reason: str
    tracker: str
    simulated: bool
    armed: bool


@dataclass(frozen=True)
class Box:
    """An upright part of an object.

    Attributes:
        name: The object's.
        centre: x, y, z, m.
        yaw: rad.
        size: Length, width and height, m.
        colour: Red, green and blue, 0 to 255.
        opacity: 0 to 1. An object that has not been seen lately is faint.
    """

    name: str
    centre: tuple[float, ...]
    yaw: float
    size: tuple[float, ...]
    colour: tuple[int, ...]
    opacity: float = 1.0


class Telemetry:
    """The newest of everything, in the odometry frame.

    Attributes:
        qpos: `[36]` the robot.
        stamp: The time of its odometry, s, or None before there was any.
        reference: The planner's frames.
        commanded: `[3]` what is being planned for: forward, left (m/s) and yaw rate (rad/s).
        goal: `[3]` x, y (m) and yaw (rad) that the planner means to stop at.
        plan_ms: How long the last plan took.
        control: Whose commands the planner follows.
        style: The one in force.
        styles: Those on offer.
        boxes: The objects' parts.
        keyframes: `[K, 3]` their positions, m.
        real: Whether a real robot's bridge has ever been heard.
    """

    def __init__(self) -> None:
        self.qpos = standing_pose()
        self.stamp: float | None = None
        self.forget_planner()
        self.style = ""
        self.styles: list[str] = []
        self.boxes: list[Box] = []
        self.keyframes = np.zeros((0, 3))
        self.real = False
        self._bridge: BridgeStatus | None = None
        self._bridge_heard = self._root_heard = -math.inf
        self._track: deque[tuple[float, Array]] = deque(maxlen=100)
        self._notices: deque[tuple[float, str]] = deque(maxlen=3)

    def forget_planner(self) -> None:
        """Drop what a planner has said, so that a silent one does not seem to be at work."""
        self.reference: Reference | None = None
        self.commanded = np.zeros(3)
        self.goal: Array | None = None
        self.plan_ms = math.nan
        self.control = ""

    def observe_bridge(self, status: BridgeStatus, now: float) -> None:
        """Note a report of the bridge."""
        self._bridge, self._bridge_heard = status, now
        self.real |= not status.simulated

    def bridge(self, now: float) -> BridgeStatus | None:
        """The bridge's last report, unless it has fallen silent."""
        return self._bridge if now - self._bridge_heard < SILENCE else None

    def observe_root(self, root: Array, stamp: float, now: float) -> None:
        """Note the pelvis's xyz (m) and quaternion wxyz, `[7]`, at the robot's time `stamp`."""
        self.qpos = checked_qpos([[*root, *self.qpos[7:]]], "pose")[0]
        if self.stamp is not None and not 0 <= stamp - self.stamp < 2 * SPEED_WINDOW:
            self._track.clear()
        self.stamp, self._root_heard = stamp, now
        self._track.append((stamp, ground_pose(self.qpos)))
        while len(self._track) > 2 and stamp - self._track[1][0] >= SPEED_WINDOW:
            self._track.popleft()

    def observe_joints(self, angles: list[float]) -> None:
        """Note the 29 joints, rad."""
        self.qpos[7:] = finite_array(angles, self.qpos[7:].shape, "position")

    def observe_reference(self, reference: Reference) -> None:
        """Note the planner's frames, or raise `InputError` if they cannot be drawn."""
        checked_qpos(reference.qpos, "qpos")
        if not 0 < reference.fps < math.inf:
            raise InputError(f"its fps is {reference.fps}")
        self.reference = reference

    def has_odometry(self, now: float) -> bool:
        """Whether the robot's pose is still arriving."""
        return now - self._root_heard < SILENCE

    def velocity(self, now: float) -> Array:
        """`[3]` the robot's mean forward, left (m/s) and yaw rate (rad/s). NaN while unknown."""
        if not self.has_odometry(now) or self._track[0][0] == self.stamp:
            return np.full(3, np.nan)
        (began, start), (ended, end) = self._track[0], self._track[-1]
        turn = float(wrap_angle(end[2] - start[2]))
        return np.append(rotate_xy(end[:2] - start[:2], -start[2] - turn / 2), turn) / (
            ended - began
        )

    def notify(self, text: str, now: float) -> None:
        """Tell every tab something, for a few seconds."""
        self._notices.append((now, text))

    def notices(self, now: float) -> list[str]:
        """What is being told, each once."""
        return list(dict.fromkeys(text for when, text in self._notices if now - when < NOTICE_TIME))
