"""What the bridge needs from a tracker."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from g1_model.arrays import Array
from g1_model.reference import Reference
from g1_model.unitree import LowCmd, LowState


class Envelope(NamedTuple):
    """The largest commands that a tracker has passed under physics: m/s and rad/s, all positive."""

    forward: float
    backward: float
    sideways: float
    yaw_rate: float


class Tracker(ABC):
    """Follows a reference. One instance drives one robot, since it may remember its past.

    Attributes:
        label: What to call it in logs and captions.
        envelope: What the planner may ask of it.
        kinematic: It drives no motors; the simulator is to play the bridge's pose.
    """

    label: str
    envelope: Envelope
    kinematic = False

    @abstractmethod
    def follow(self, reference: Reference) -> None:
        """Take a new future, which has passed the guard and continues the last one."""

    @abstractmethod
    def command(self, state: LowState, error: Array, now: float) -> LowCmd | None:
        """One 50 Hz tick. None means that there is nothing to send to the motors.

        Args:
            state: What the robot senses.
            error: `[3]` the reference minus the robot, in the robot's heading frame: forward,
                left (m; zero without odometry) and heading (rad).
            now: The time, s, on the reference's clock.
        """
