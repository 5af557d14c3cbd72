"""What the bridge needs from a tracker."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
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

    def reset(self) -> None:  # noqa: B027 - A tracker without memory has nothing to do.
        """Forget the past: the robot has been armed, and `follow` comes next."""


@dataclass(frozen=True, eq=False)
class Feedback:
    """How a stream's controller is doing.

    Attributes:
        problem: Why it cannot be started or, once started, is not following the stream, in words
            for the operator. Empty if all is well.
        values: For /diagnostics, such as its lag, its resets and its hottest motor.
    """

    problem: str
    values: dict[str, object] = field(default_factory=dict)


class StreamingTracker(Tracker):
    """Streams the reference to a controller in another process, which drives the motors itself.

    Constructing one opens nothing, and no method blocks. The bridge calls `open` once. When it is
    armed it calls `reset`, `follow` and `start`, and from then on `command` at every tick, which
    returns None. Whatever is sent must end in a still stance, since the bridge may die at any
    moment. The watchdog's own instance then gets only `open`, `take_over`, and `damp` if the robot
    needs it. `now` may jump either way; the next `follow` is then on the new clock.
    """

    @abstractmethod
    def open(self) -> None:
        """Open the sockets and send nothing. Raise `InputError` if that cannot be done."""

    @abstractmethod
    def start(self, now: float) -> None:
        """Begin the start sequence, which `command` carries on. It may come again later."""

    @abstractmethod
    def feedback(self, now: float) -> Feedback:
        """Read what the controller has sent. It is called at every tick, in every state."""

    @abstractmethod
    def damp(self) -> None:
        """Have the controller damp the motors. It is called at every tick while damping."""

    @abstractmethod
    def close(self) -> None:
        """Close the sockets, and leave the controller holding the last of the stream."""

    def handover(self) -> bytes:
        """After each `command`: up to 60 kB from which the watchdog can make an early stop."""
        return b""

    def take_over(self, handover: bytes, age: float) -> bool:
        """Send the stop that follows a `handover` of `age` s ago. False: call again, later."""
        return True
