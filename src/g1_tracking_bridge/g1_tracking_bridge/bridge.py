"""The state machine between the planner and the robot."""

import math

from numpy.typing import ArrayLike

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.reference import Reference
from g1_model.robot import STANCE_JOINTS
from g1_model.unitree import LowCmd, LowState, damping
from g1_tracking_bridge import trips
from g1_tracking_bridge.course import REFERENCE_TIMEOUT, Course
from g1_tracking_bridge.rise import Rise
from g1_tracking_bridge.states import BALANCING, SUCCESSORS, State
from g1_tracking_bridge.trackers.base import Feedback, StreamingTracker, Tracker

PERIOD = 0.02  # s between ticks
STATE_TIMEOUT = 0.05  # s without a new LowState, so the third tick that finds none
MAX_CLOCK_ERROR = 0.05  # s between two ticks; more is a jump of the clock
_PLANNER_TIMEOUT = 1.0  # s
_RESET_TIME = 0.5  # s in which a simulator puts its robot back on its feet


class Bridge:
    """Keeps a tracker supplied with safe motion, whatever the planner does.

    Every `now` is in seconds, on the clock that stamps the references.

    Args:
        tracker: The controller to use.
        hardware: The robot is real: it moves only once armed, and a fault disarms it. A simulated
            one arms itself, and stays armed until `stop`.
        leash: Keep the reference near the robot. Turn it off to measure tracking error.
        state_timeout: The age at which a LowState is stale, s.

    Attributes:
        state: What the bridge is doing.
        reason: Why it is not following the planner; empty while it is.
        obstacle: Set by the owner: a reason to stop, and to refuse `arm`, that only it can see.
        sensed: The last LowState, and `state_age` its age, s.
        feedback: A streaming tracker's last.
        rejected: How many references the guard has refused.
        stops: How often it has left the planner for a stance.
    """

    def __init__(
        self,
        tracker: Tracker,
        hardware: bool = False,
        leash: bool = True,
        state_timeout: float = STATE_TIMEOUT,
    ) -> None:
        self.tracker, self.hardware = tracker, hardware
        self.state, self.obstacle, self.feedback = State.PASSIVE, "", Feedback("")
        self.sensed: LowState | None = None
        self.state_age, self.rejected, self.stops = math.inf, 0, 0
        self._stream = tracker if isinstance(tracker, StreamingTracker) else None
        self._course, self._state_timeout = Course(tracker, leash), state_timeout
        self._rise: Rise | None = None
        self._allowed = self._started = self._cooling = False
        self._now, self._planner_age, self._passive_for = 0.0, math.inf, math.inf
        self.reason = self._objection()

    @property
    def armed(self) -> bool:
        """Whether it follows the planner, or will at the next good reference."""
        return self._allowed and self.state in (State.READY, State.TRACKING)

    def pose(self, time: float) -> Array:
        """`[36]` what the robot is meant to look like at `time`, in the odometry frame."""
        return self._course.target(time).copy()

    def observe_odometry(self, pose: ArrayLike, now: float) -> None:
        """Take the pelvis's x, y (m) and heading (rad). While these come, position is held too."""
        odometry = finite_array(pose, (3,), "odometry")
        # Once playback has begun, odometry is only a late echo of the bridge's own pose.
        if self.state is State.PASSIVE or not self.tracker.kinematic:
            self._course.robot.observe(odometry, now)

    def submit(self, reference: Reference, now: float) -> None:
        """Offer a reference. It is ignored unless the bridge is `armed`.

        Raises:
            InputError: The guard refused it. The robot goes on with the last good one.
        """
        gap, self._planner_age = self._planner_age, 0.0
        # After a stop the planner must show that it keeps time, or the robot would shuffle.
        if not self.armed or (self.state is State.READY and self.stops and gap > REFERENCE_TIMEOUT):
            return
        try:
            self._course.accept(reference, now)
        except InputError as error:
            self.rejected += 1
            if self.state is State.READY:
                self.reason = str(error)
            raise
        self._enter(State.TRACKING, "")

    def arm(self) -> None:
        """Stand up, or go on after a stop. Raise `InputError` with the reason if it cannot."""
        if objection := self._objection():
            raise InputError(objection)
        if self.state is State.PASSIVE or (self.state is State.READY and self.feedback.problem):
            assert self.sensed is not None
            self._rise = Rise(self.sensed, ramp=not self._stream) if self.hardware else None
            self._started = False
            self._enter(State.STANDING_UP, "armed")
        elif self._rise and self._allowed and not self._rise.ramping:
            self._rise.vouched = True
        elif self.state is State.STANDING_UP and self.feedback.problem:
            self._started = False
        elif self.state is State.READY:
            self.reason = "no reference from the planner yet"
        self._allowed, self._cooling = True, False

    def stop(self, reason: str = "the operator stopped it") -> None:
        """The soft stop: come to a stance, and stay there until `arm`."""
        self._allowed = False
        if self.state is State.TRACKING:
            self._leave_planner(reason)
        elif self.state in (*BALANCING, State.STANDING_UP):
            self.reason = reason

    def damp(self, reason: str = "emergency stop") -> None:
        """The emergency stop: let the robot sink, and stay so until `reset`."""
        if self.state is not State.DAMPING:
            self._allowed, self._rise = False, None
            self._enter(State.DAMPING, reason)

    def reset(self) -> None:
        """Go from damping back to passive, or raise `InputError`."""
        if self.state is not State.DAMPING:
            raise InputError(f"the bridge is {self.state.value}; only damping needs a reset")
        self._passive_for = 0.0
        self._enter(State.PASSIVE, "reset")

    def tick(self, low_state: bytes | None, now: float, elapsed: float = PERIOD) -> bytes | None:
        """One control step, every `PERIOD`: a serialised LowState in, a serialised LowCmd out.

        Args:
            low_state: None if no new one has come.
            now: The time.
            elapsed: s since the last tick, by a clock that cannot jump.

        Returns:
            None where the motors are to be left alone. Under a kinematic tracker, have the
            simulator play `pose(now + PERIOD)`.

        Raises:
            InputError: `low_state` is corrupt. Nothing has changed.
        """
        earlier = self.sensed
        sensed = self.sensed = earlier if low_state is None else LowState.from_bytes(low_state)
        # After a stall of this process, its middleware gets one more tick to deliver.
        self.state_age = self.state_age + min(elapsed, 2 * PERIOD) if low_state is None else 0.0
        self._planner_age += elapsed
        jump, self._now = now - self._now - elapsed, now
        if self._stream:
            self.feedback = self._stream.feedback(now)
        if earlier and abs(jump) > MAX_CLOCK_ERROR:
            self._course.shift(jump)
            self._fault(f"the clock jumped by {jump:.2f} s")
        command = self._control(sensed, earlier or sensed, elapsed) if sensed else None
        limp = self.state is State.DAMPING or (self.state is State.PASSIVE and not self.hardware)
        if self._stream and self.state is State.DAMPING:
            self._stream.damp()  # Its controller may reach a robot that we have never heard.
        elif sensed and limp:
            command = damping(sensed.mode_machine)
        return None if command is None else command.to_bytes()

    def _control(self, sensed: LowState, earlier: LowState, elapsed: float) -> LowCmd | None:
        self._course.locate(sensed.quaternion, self._now)
        if self.state is State.PASSIVE:
            self._wait(elapsed)
        elif self.state is not State.DAMPING and (trip := self._trip(sensed, earlier)):
            self.damp(trip)
        if self.state in (State.PASSIVE, State.DAMPING):
            return None
        self._check_stops(sensed)
        if self._rise:
            command = self._rise.step(sensed, elapsed if self._allowed else 0.0)
            if self._allowed:
                self.reason = self._rise.waiting_for
            if self._rise.waiting_for or not self._allowed:
                return None if self._stream else command
            self._rise = None
        if self.state is State.STANDING_UP:
            self._start_tracker(sensed)
        return self._track(sensed)

    def _wait(self, elapsed: float) -> None:
        self._passive_for += elapsed
        objection = self._objection()
        self.reason = objection or "not armed"
        if not (self.hardware or objection) and self._passive_for > _RESET_TIME:
            self.arm()

    def _objection(self) -> str:
        """Why it cannot be armed now."""
        if self.state is State.DAMPING:
            return f"it is damping ({self.reason}); reset it first"
        if self.state is State.STOPPING:
            return "it has not come to a stance yet"
        if self.sensed is None or self.state_age > self._state_timeout:
            return "no LowState from the robot; check its cable, the interface and ROS_DOMAIN_ID"
        if self.state is not State.PASSIVE:
            return self.obstacle or trips.heat(self.sensed, trips.HOT)
        alone = self.hardware and self._planner_age > _PLANNER_TIMEOUT
        return (
            trips.unfit(self.sensed)
            or self.obstacle
            or self.feedback.problem
            or ("no reference from the planner yet" if alone else "")
        )

    def _trip(self, sensed: LowState, earlier: LowState) -> str:
        """Why the motors must go to damping now."""
        if self.state_age > self._state_timeout:
            return f"no LowState from the robot for {self.state_age * 1e3:.0f} ms"
        if self.tracker.kinematic:
            return ""
        target = self._course.target(self._now) if self.state in BALANCING else None
        return (
            trips.blind(sensed)
            or trips.fallen(sensed, target)
            or (trips.runaway(sensed, earlier) if sensed is not earlier else "")
            or trips.heat(sensed, trips.OVERHEATED)
        )

    def _check_stops(self, sensed: LowState) -> None:
        balancing = self.state in BALANCING
        if balancing and not self._cooling and (hot := trips.heat(sensed, trips.HOT)):
            self._allowed, self._cooling = False, True
            self._leave_planner(hot, upright=True)  # A crouch would heat the knees further.
        elif self._allowed and (cause := self.obstacle or (balancing and self.feedback.problem)):
            self.stop(cause)
        elif self.state is State.TRACKING and (lapse := self._course.lapse(self._now)):
            self._fault(lapse)
        if self.state is State.STOPPING and self._now >= self._course.plan.end:
            self._enter(State.READY, self.reason)

    def _start_tracker(self, sensed: LowState) -> None:
        first, self._started = not self._started, True
        if first:
            self.tracker.reset()
        self._course.stand(STANCE_JOINTS if self._stream else sensed.q, self._now)
        if self._stream and first:
            self._stream.start(self._now)
        if self._stream and (first or self.feedback.problem):
            self.reason = self.feedback.problem or f"starting the {self.tracker.label}"
        else:
            waiting = "no reference from the planner yet"
            self._enter(State.READY, waiting if self._allowed else "stopped while standing up")

    def _track(self, sensed: LowState) -> LowCmd | None:
        error = self._course.error(self._now)
        if self.state is not State.TRACKING:
            error[:2] = 0  # Any spot will do for a stance, and chasing one costs extra steps.
        command = self.tracker.command(sensed, error, self._now)
        if command is None and self.hardware and not self._stream:
            # The motors would go on with the last command, and nobody would balance the robot.
            self.damp(f"the {self.tracker.label} gave no command")
        elif command is not None and not trips.is_sane(command):
            self.damp(f"the {self.tracker.label}'s output is not finite")
        return command

    def _fault(self, reason: str) -> None:
        if self.state is State.TRACKING:
            self._allowed = not self.hardware
            self._leave_planner(reason)

    def _leave_planner(self, reason: str, upright: bool = False) -> None:
        self.stops += 1
        self._course.stop(self._now, upright)
        self._enter(State.STOPPING, reason)

    def _enter(self, state: State, reason: str) -> None:
        assert state is self.state or state in SUCCESSORS[self.state], (self.state, state)
        self.state, self.reason = state, reason
