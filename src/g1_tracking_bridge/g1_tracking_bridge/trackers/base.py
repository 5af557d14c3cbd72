"""What the bridge needs from a tracker."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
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


@dataclass(frozen=True)
class StreamCfg:
    """Where a streaming tracker's controller is.

    Attributes:
        simulated: The controller drives a simulation, so a real one's ports must not be used.
        address: HOST:PORT for the stream. Empty for the tracker's default, which is on loopback.
        feedback_address: HOST:PORT of the controller's feedback. Empty likewise.
    """

    simulated: bool = True
    address: str = ""
    feedback_address: str = ""


@dataclass(frozen=True, eq=False)
class Feedback:
    """How a stream's controller is doing.

    Attributes:
        problem: Why it is not following the stream, in words for the operator. Empty if it is.
        lag: s by which it is behind the stream; None if that is not known.
        temperatures: `[29, 2]` degrees Celsius, as in `LowState`; None if they are not known.
        resets: How often it has dropped its buffer and realigned its heading.
    """

    problem: str
    lag: float | None = None
    temperatures: Array | None = None
    resets: int = 0


class StreamingTracker(Tracker):
    """Streams the reference to a controller in another process, which drives the motors itself.

    Constructing one opens nothing, and no method blocks. The bridge calls `open` once, `start` when
    it is armed, and then `stream` at every tick. If the bridge dies, the watchdog's own instance
    gets `open`, `resume`, `follow` with a stop, and `stream` until well after that has ended.
    `now` may jump either way; the next `follow` is then on the new clock.
    """

    @abstractmethod
    def open(self, cfg: StreamCfg) -> None:
        """Open the sockets and send nothing. Raise `InputError` if that cannot be done."""

    @abstractmethod
    def start(self, now: float) -> None:
        """Begin the start sequence, which `stream` carries on. It may come again after `damp`."""

    @abstractmethod
    def stream(self, error: Array, now: float) -> None:
        """One 50 Hz tick, with the arguments of `command`."""

    @abstractmethod
    def feedback(self, now: float) -> Feedback:
        """Read what the controller has sent. It is called at every tick, before `start` too."""

    @abstractmethod
    def damp(self) -> None:
        """Have the controller damp the motors. It is called at every tick while damping."""

    @abstractmethod
    def bookmark(self) -> dict[str, float]:
        """What another instance needs to carry on this stream. It is read after every tick."""

    @abstractmethod
    def resume(self, bookmark: dict[str, float]) -> None:
        """Carry on a dead bridge's stream, with no start sequence and no reset."""

    @abstractmethod
    def close(self) -> None:
        """Close the sockets, and leave the controller holding the last of the stream."""

    def command(self, state: LowState, error: Array, now: float) -> None:
        """Stream, and leave the motors to the controller."""
        self.stream(error, now)
