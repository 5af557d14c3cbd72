"""Who may command the planner: the joystick, then an action's goal, then cmd_vel, then the rest."""

import math
from dataclasses import dataclass
from enum import Enum

from numpy.typing import ArrayLike

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from motionbricks_planner import GoalState, Planner, PlannerCfg
from motionbricks_planner.goal import Goal, NoOdometryError


class Outcome(Enum):
    """How a goal ended. The names are those of GoTo's error codes."""

    NONE = "reached"
    INVALID_GOAL = "the goal cannot be used"
    UNKNOWN_FRAME = "the goal's frame cannot be resolved"
    NO_ODOMETRY = "there is no fresh odometry"
    STUCK = "the robot stopped getting closer"
    JOYSTICK_OVERRIDE = "the joystick has control"
    PREEMPTED = "another command has control"
    CANCELLED = "cancelled"


class GoalRefusedError(InputError):
    """A goal was not taken on, and whatever the robot was doing goes on."""

    def __init__(self, outcome: Outcome, detail: object = "") -> None:
        super().__init__(f"{outcome.value}: {detail}" if detail else outcome.value)
        self.outcome = outcome


@dataclass(eq=False)
class Errand:
    """A goal, and why it was cancelled if it was.

    Attributes:
        goal: The planner's view of it.
        exclusive: Whether it shuts out cmd_vel, as an action's goal does.
        cancelled_by: The outcome, should it be cancelled.
    """

    goal: Goal
    exclusive: bool
    cancelled_by: Outcome = Outcome.CANCELLED

    @property
    def outcome(self) -> Outcome | None:
        """How it ended, or None while the robot is on its way."""
        return {
            GoalState.REACHED: Outcome.NONE,
            GoalState.CANCELLED: self.cancelled_by,
            GoalState.NO_ODOMETRY: Outcome.NO_ODOMETRY,
            GoalState.STUCK: Outcome.STUCK,
        }.get(self.goal.state)


class Arbiter:
    """Passes commands to a planner by priority. Every `now` is the planner's time, s."""

    def __init__(self, planner: Planner, cfg: PlannerCfg) -> None:
        self._planner = planner
        self._cfg = cfg
        self._errand: Errand | None = None
        self._deadman_held = False
        self._joystick_until = -math.inf

    def owner(self, now: float) -> str:
        """What has control: "joystick", "go_to", "goal_pose", or else "cmd_vel"."""
        if now < self._joystick_until:
            return "joystick"
        if self._errand and self._errand.outcome is None:
            return "go_to" if self._errand.exclusive else "goal_pose"
        return "cmd_vel"

    def joystick(self, stick: Array | None, now: float) -> None:
        """Follow `Reading.stick`, where full travel is the planner's limit. None stops at once."""
        if stick is not None:
            limits = self._cfg.limits
            along = limits.forward if stick[0] > 0 else limits.backward
            self._displace(Outcome.JOYSTICK_OVERRIDE)
            self._planner.set_velocity(stick * [along, limits.sideways, limits.yaw_rate], now)
            self._joystick_until = now + self._cfg.command_timeout
        elif self._deadman_held and self.owner(now) == "joystick":
            self._planner.stop()
        self._deadman_held = stick is not None

    def cmd_vel(self, velocity: ArrayLike, now: float) -> None:
        """Follow a velocity, or raise `InputError` to say why not. A zero never ends a goal."""
        velocity = finite_array(velocity, (3,), "velocity")
        owner = self.owner(now)
        if owner != "cmd_vel" and not velocity.any():
            return
        if owner in ("joystick", "go_to"):
            raise InputError(f"{owner} has control")
        self._displace(Outcome.PREEMPTED)
        self._planner.set_velocity(velocity, now)

    def odometry(self, pose: ArrayLike, now: float) -> None:
        """Note where the robot is: x, y (m) and yaw (rad)."""
        self._planner.observe_odometry(pose, now)

    def go_to(self, waypoints: ArrayLike, now: float, exclusive: bool) -> Errand:
        """Start for `[N, 3]` waypoints in place of any goal, or raise `GoalRefusedError`."""
        if self.owner(now) == "joystick":
            raise GoalRefusedError(Outcome.JOYSTICK_OVERRIDE)
        displaced = self._errand if self.owner(now) != "cmd_vel" else None
        try:
            self._errand = Errand(self._planner.set_goal(waypoints, now), exclusive)
        except NoOdometryError as error:
            raise GoalRefusedError(Outcome.NO_ODOMETRY) from error
        except InputError as error:
            raise GoalRefusedError(Outcome.INVALID_GOAL, error) from error
        if displaced:
            displaced.cancelled_by = Outcome.PREEMPTED
        return self._errand

    def cancel(self, errand: Errand) -> None:
        """Stop, unless `errand` is already over and something else has control."""
        if errand.outcome is None:
            self._planner.stop()

    def _displace(self, outcome: Outcome) -> None:
        if self._errand and self._errand.outcome is None:
            self._errand.cancelled_by = outcome
