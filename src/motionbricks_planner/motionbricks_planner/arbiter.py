"""Who may command the planner: the joystick, then an action's goal, then cmd_vel, then the rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from numpy.typing import ArrayLike

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from motionbricks_planner import GoalState, Planner, PlannerCfg
from motionbricks_planner.goal import NoOdometryError
from motionbricks_planner.objects import InteractionError


class Outcome(Enum):
    """How an errand ended. The names are those of the actions' error codes."""

    NONE = "reached"
    INVALID_GOAL = "the goal cannot be used"
    UNKNOWN_FRAME = "the goal's frame cannot be resolved"
    NO_ODOMETRY = "there is no fresh odometry"
    STUCK = "the robot stopped getting closer"
    JOYSTICK_OVERRIDE = "the joystick has control"
    PREEMPTED = "another command has control"
    CANCELLED = "cancelled"
    NOT_ARMED = "the bridge is not armed"
    NO_DEADMAN = "the deadman is not held"
    UNKNOWN_OBJECT = GoalState.UNKNOWN_OBJECT.value
    STALE_OBJECT = GoalState.STALE_OBJECT.value
    OUT_OF_REACH = GoalState.OUT_OF_REACH.value
    NOT_VALIDATED = GoalState.NOT_VALIDATED.value
    WRONG_STATE = GoalState.WRONG_STATE.value
    GRASP_FAILED = GoalState.GRASP_FAILED.value

    def worded(self, detail: object) -> str:
        """In words, with any `detail` after them."""
        return f"{self.value}: {detail}" if detail else self.value


class GoalRefusedError(InputError):
    """A goal was not taken on, and whatever the robot was doing goes on."""

    def __init__(self, outcome: Outcome, detail: object = "") -> None:
        super().__init__(outcome.worded(detail))
        self.outcome = outcome


@dataclass(eq=False)
class Errand:
    """A goal or an interaction, and why it was cancelled if it was.

    Attributes:
        goal: The planner's view of it.
        source: The action that it came by, or "goal_pose". An action shuts out cmd_vel.
        cancelled_by: The outcome, should it be cancelled.
    """

    goal: Any
    source: str
    cancelled_by: Outcome = Outcome.CANCELLED

    @property
    def outcome(self) -> Outcome | None:
        """How it ended, or None while the robot is on its way."""
        state = self.goal.state
        special = {GoalState.REACHED: Outcome.NONE, GoalState.CANCELLED: self.cancelled_by}
        return None if state is GoalState.ACTIVE else special.get(state) or Outcome[state.name]


class Arbiter:
    """Passes commands to a planner by priority. Every `now` is the planner's time, s."""

    def __init__(self, planner: Planner, cfg: PlannerCfg) -> None:
        self._planner = planner
        self._cfg = cfg
        self._errand: Errand | None = None
        self._deadman_held = False
        self._joystick_until = -math.inf
        self._objection: tuple[str, str] | None = None

    def forbid(self, objection: tuple[str, str] | None) -> None:
        """Stop and refuse every command while there is an `Interlock.objection`."""
        if objection and not self._objection:
            self._displace(Outcome[objection[0]])
            self._planner.stop()
        self._objection = objection

    def check_permitted(self) -> None:
        """Raise `GoalRefusedError` while commands are forbidden."""
        if self._objection:
            raise GoalRefusedError(Outcome[self._objection[0]], self._objection[1])

    def owner(self, now: float) -> str:
        """What has control: "joystick", an `Errand.source`, or else "cmd_vel"."""
        if now < self._joystick_until:
            return "joystick"
        if self._errand and self._errand.outcome is None:
            return self._errand.source
        return "cmd_vel"

    def joystick(self, stick: Array | None, now: float) -> None:
        """Follow `Reading.stick`, where full travel is the planner's limit. None stops at once."""
        if stick is not None and not self._objection:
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
        if (owner != "cmd_vel" or self._objection) and not velocity.any():
            return
        self.check_permitted()
        if owner not in ("cmd_vel", "goal_pose"):
            raise InputError(f"{owner} has control")
        if self._planner.objects.posing and velocity.any():
            raise InputError(f"the robot is at {self._planner.objects.engaged_with}; release it")
        self._displace(Outcome.PREEMPTED)
        self._planner.set_velocity(velocity, now)

    def odometry(self, pose: ArrayLike, now: float) -> None:
        """Note where the robot is: x, y (m) and yaw (rad)."""
        self._planner.observe_odometry(pose, now)

    def go_to(self, waypoints: ArrayLike, now: float, exclusive: bool) -> Errand:
        """Start for `[N, 3]` waypoints in place of any goal, or raise `GoalRefusedError`."""
        source = "go_to" if exclusive else "goal_pose"
        return self.begin(source, lambda: self._planner.set_goal(waypoints, now), now)

    def interact(self, name: str, release: bool, now: float) -> Errand:
        """As `go_to`, to use or release an object."""
        return self.begin("interact", lambda: self._planner.interact(name, now, release), now)

    def begin(self, source: str, start: Callable[[], object], now: float) -> Errand:
        """As `go_to`, for whatever `start` has the planner take on."""
        self.check_permitted()
        if self.owner(now) == "joystick":
            raise GoalRefusedError(Outcome.JOYSTICK_OVERRIDE)
        displaced = self._errand if self.owner(now) != "cmd_vel" else None
        try:
            self._errand = Errand(start(), source)
        except InteractionError as error:
            raise GoalRefusedError(Outcome[error.state.name], error.detail) from error
        except NoOdometryError as error:
            raise GoalRefusedError(Outcome.NO_ODOMETRY) from error
        except InputError as error:
            raise GoalRefusedError(Outcome.INVALID_GOAL, error) from error
        if displaced:
            displaced.cancelled_by = Outcome.PREEMPTED
        return self._errand

    def cancel(self, errand: Errand) -> None:
        """Stop, unless `errand` is already over and something else has control."""
        if errand is self._errand and errand.outcome is None:
            self._planner.stop()

    def _displace(self, outcome: Outcome) -> None:
        if self._errand and self._errand.outcome is None:
            self._errand.cancelled_by = outcome
