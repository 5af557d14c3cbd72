"""The state machine between the planner and the robot."""

import math
from dataclasses import replace
from enum import Enum

import numpy as np
from numpy.typing import ArrayLike

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.pose import ground_pose, heading
from g1_model.reference import Reference
from g1_model.robot import QPOS_SIZE, STANCE_JOINTS
from g1_model.unitree import DAMPING, LowCmd, LowState
from g1_tracking_bridge.guard import checked_reference
from g1_tracking_bridge.locator import Locator
from g1_tracking_bridge.trackers import Tracker
from g1_tracking_bridge.transitions import (
    BRAKE_TIME,
    Engagement,
    ends_still,
    moved,
    standing,
    stopping,
)

PERIOD = 0.02  # s between ticks
REFERENCE_TIMEOUT = 0.45  # s without an accepted reference
MAX_RUN_OUT = 2.5  # s for which an abandoned reference may play on to its own stance
MAX_TICK_GAP = 0.5  # s between ticks; more, or less than zero, is a jump of the clock
MAX_TILT = 1.0  # rad beyond the reference's


class State(Enum):
    """What the bridge is doing."""

    WAITING = "waiting"  # It has not heard from the robot, and sends nothing.
    STANDING = "standing"  # It holds a stance, and will follow the next good reference.
    TRACKING = "tracking"
    STOPPING = "stopping"  # It is coming to a stance, and ignores references until then.
    DAMPING = "damping"  # The motors only resist motion. This lasts until a restart.


class Bridge:
    """Keeps a tracker supplied with safe motion, whatever the planner does.

    Every method is handed the time in seconds, on the clock that stamps the references.

    Attributes:
        tracker: The controller in use.
        state: What the bridge is doing.
        reason: Why it is not following the planner; empty while it is.
        rejected: How many references the guard has refused.
    """

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self.state = State.WAITING
        self.reason = "no LowState from the robot yet"
        self.rejected = 0
        # What the tracker follows, in the odometry frame.
        self._plan = standing(np.zeros(3), STANCE_JOINTS, 0.0)
        self._robot = Locator()
        self._tick_time = 0.0
        # The planner's last accepted reference, in its own frame.
        self._accepted: Reference | None = None
        self._accepted_time = 0.0
        self._engagement = Engagement(0.0, np.zeros(3), np.zeros(QPOS_SIZE))
        self._objection = ""

    def pose(self, time: float) -> Array:
        """`[36]` what the robot is meant to look like at `time`, in the odometry frame."""
        return self._plan.sample(time)

    def observe_odometry(self, pose: ArrayLike, now: float) -> None:
        """Take the pelvis's x, y (m) and heading (rad). While these come, position is held too."""
        odometry = finite_array(pose, (3,), "odometry")
        # Once playback has begun, odometry is only a late echo of the bridge's own pose.
        if self.state is State.WAITING or not self.tracker.kinematic:
            self._robot.observe(odometry, now)

    def submit(self, reference: Reference, now: float) -> None:
        """Offer a reference. It is ignored unless the bridge is standing or tracking.

        Raises:
            InputError: The guard refused it. The robot goes on with the last good one.
        """
        if self.state not in (State.STANDING, State.TRACKING):
            return
        try:
            reference = checked_reference(reference, self._accepted, now)
        except InputError as error:
            self.rejected += 1
            self._objection = f"reference refused: {error}"
            if self.state is State.STANDING:
                self.reason = self._objection
            raise InputError(self._objection) from error
        if self.state is State.STANDING:
            held = self.pose(now)
            held[:2] = self._robot.pose[:2]
            self._engagement = Engagement.begin(reference, held, now)
            self._enter(State.TRACKING, "")
        self._accepted, self._accepted_time, self._objection = reference, now, ""
        self._follow(self._engagement.apply(reference))

    def tick(self, low_state: bytes, now: float) -> bytes | None:
        """One control step, every `PERIOD`: a serialised LowState in, a serialised LowCmd out.

        Returns:
            None under a kinematic tracker: have the simulator play `pose(now + PERIOD)`.

        Raises:
            InputError: `low_state` is corrupt. Nothing has changed.
        """
        state = LowState.from_bytes(low_state)
        if self.state is not State.DAMPING:
            command = self._control(state, now)
        if self.state is State.DAMPING:
            command = LowCmd(state.mode_machine, kd=DAMPING)
        return None if command is None else command.to_bytes()

    def _control(self, state: LowState, now: float) -> LowCmd | None:
        self._advance(now)
        plan, target = self._plan, self.pose(now)
        imu_heading = float(heading(np.concatenate([np.zeros(3), state.quaternion])))
        change = self._robot.update(imu_heading, target[:2], now)
        if self.state is State.WAITING:
            self._follow(standing(self._robot.pose, state.q, now))
            self._enter(State.STANDING, "no reference from the planner yet")
        elif change is not None:  # The frame has moved and the robot has not: do not chase it.
            self._follow(moved(self._plan, change))
            self._engagement = self._engagement.moved(change)
        if self._plan is not plan:
            target = self.pose(now)

        error = self._robot.offset_to(ground_pose(target))
        if self.state is not State.TRACKING:
            error[:2] = 0  # Any spot will do for a stance, and chasing one costs extra steps.
        command = self.tracker.command(state, error, now)
        lean = tilt(state.quaternion)
        if command is not None and lean - tilt(target[3:7]) > MAX_TILT:
            self._enter(State.DAMPING, f"the robot has fallen: it is tilted {lean:.2f} rad")
        elif command is not None and not np.isfinite(command.q).all():
            self._enter(State.DAMPING, f"the {self.tracker.label}'s output is not finite")
        return command

    def _advance(self, now: float) -> None:
        """Make the changes of state that time alone brings."""
        gap, self._tick_time = now - self._tick_time, now
        if self.state is not State.WAITING and not 0 <= gap <= MAX_TICK_GAP:
            self._follow(replace(self._plan, start=self._plan.start + gap - PERIOD))
            if self.state is State.TRACKING:
                self._stop(f"the clock jumped by {gap:.2f} s", now)
        elif self.state is State.TRACKING:
            if now - self._accepted_time > REFERENCE_TIMEOUT:
                self._stop(self._objection or "the planner's references stopped", now)
            elif self._plan.end - now < BRAKE_TIME and not ends_still(self._plan):
                self._stop("the reference ran out in mid-motion", now)
        if self.state is State.STOPPING and now >= self._plan.end:
            self._enter(State.STANDING, self.reason)

    def _stop(self, reason: str, now: float) -> None:
        if self._plan.end - now > MAX_RUN_OUT or not ends_still(self._plan):
            self._follow(stopping(self._plan, now))
        self._accepted = None
        self._enter(State.STOPPING, reason)

    def _follow(self, plan: Reference) -> None:
        self._plan = plan
        self.tracker.follow(plan)

    def _enter(self, state: State, reason: str) -> None:
        self.state, self.reason = state, reason


def tilt(quaternion: Array) -> float:
    """The angle between a body's Z axis and the vertical, rad, for a wxyz `[4]`."""
    w, x, y, z = quaternion.tolist()
    return 2 * math.atan2(math.hypot(x, y), math.hypot(w, z))
