"""Walking to a pose: the velocity to steer by, and when to begin the last steps."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.pose import seen_from, wrap_angle
from motionbricks_planner.limits import VelocityLimits
from motionbricks_planner.locomotion import PLAN_FRAMES, TWO_STEPS, Arrival, coming_to_rest

MAX_DISTANCE = 1000.0  # m
MAX_WAYPOINTS = 10_000
# A robot under physics sways and settles, so it cannot stand as exactly as its reference does.
PHYSICAL_TOLERANCES = {"goal_tolerance": 0.05, "goal_yaw_tolerance": 0.15}
# Goals are walked to, whatever the limits allow.
_PACE = VelocityLimits(forward=0.9, backward=0.45, sideways=0.3, yaw_rate=1.1)
_WAYPOINT_RADIUS = 0.35  # m
_PATIENCE = 10.0  # s without getting nearer


class NoOdometryError(InputError):
    """A goal was set without fresh odometry."""


class GoalState(Enum):
    """Every state but `ACTIVE` is final."""

    ACTIVE = "active"
    REACHED = "reached"
    CANCELLED = "cancelled"
    NO_ODOMETRY = "odometry was lost"
    STUCK = "the robot is not getting nearer"
    # The rest end only interactions.
    UNKNOWN_OBJECT = "there is no such object to use"
    STALE_OBJECT = "the object is no longer seen"
    OUT_OF_REACH = "the object is out of reach"
    NOT_VALIDATED = "it has not passed under physics"
    WRONG_STATE = "it cannot be done now"
    GRASP_FAILED = "the object did not come with the hands"


@dataclass(eq=False)
class Goal:
    """A walk through waypoints, and how it is going.

    Attributes:
        waypoints: `[N, 3]` x, y (m) and yaw (rad) in the odometry frame. Only the last is stopped
            at, and only its yaw counts.
        tolerances: How near counts as reached, m and rad, in place of the planner's settings.
        index: The waypoint that the robot is walking to.
        distance: What is left of the way, m.
    """

    waypoints: Array
    tolerances: tuple[float, float] | None = None
    state: GoalState = GoalState.ACTIVE
    index: int = 0
    distance: float = float("inf")
    _nearest: float = float("inf")
    _nearest_time: float = 0.0

    def observe(self, robot: Array, now: float) -> None:
        """Take in where the robot is, `[3]`: pass waypoints, and notice when it is stuck."""
        while True:
            gap = float(np.linalg.norm(self.waypoints[self.index, :2] - robot[:2]))
            if self.on_last_leg or gap > _WAYPOINT_RADIUS:
                break
            self.index += 1
        legs = np.diff(self.waypoints[self.index :, :2], axis=0)
        self.distance = gap + float(np.linalg.norm(legs, axis=1).sum())
        if self.distance < self._nearest - 0.05:
            self._nearest, self._nearest_time = self.distance, now
        elif now - self._nearest_time > _PATIENCE:
            self.state = GoalState.STUCK

    def is_at(self, robot: Array, tolerance: float, yaw_tolerance: float) -> bool:
        """Whether the robot `[3]` is within m and rad of the last waypoint, or its own."""
        tolerance, yaw_tolerance = self.tolerances or (tolerance, yaw_tolerance)
        turn = abs(wrap_angle(self.waypoints[-1, 2] - robot[2]))
        return self.on_last_leg and self.distance <= tolerance and bool(turn <= yaw_tolerance)

    @property
    def on_last_leg(self) -> bool:
        """Whether the present waypoint is the one to stop at."""
        return self.index == len(self.waypoints) - 1


def approach(frame: np.void, pose: Array, stop_there: bool, limits: VelocityLimits) -> Array:
    """`[3]` the velocity that leads a timeline frame's path to `pose` `[3]`."""
    # Aiming from a little ahead makes up for the spring's lag.
    error = seen_from(frame["path"], pose)
    distance, lead = np.linalg.norm(error[:2]), 0.3 * frame["velocity"]
    bearing, final = np.arctan2(error[1], error[0]), wrap_angle(error[2])
    # Far away it faces the goal; near it, it takes the final heading and steps in any direction.
    far = np.clip((distance - 0.45) / 0.4, 0, 1) if stop_there else 1.0
    turn = bearing if far == 1 else final + far * wrap_angle(bearing - final)
    wanted = np.array([*(1.5 * (error[:2] - lead[:2]) if stop_there else error[:2] / distance), 0])
    wanted[:2] *= 1 - far * (1 - max(np.cos(bearing), 0) ** 2)
    pace = limits.within(_PACE)
    # Slowing down as a whole keeps the direction.
    wanted[:2] *= np.min((abs(pace.clamp(wanted)[:2]) + 0.02) / (abs(wanted[:2]) + 0.02))
    wanted[2] = 2 * (turn - lead[2])
    return pace.clamp(wanted)


def last_steps(frame: np.void, seam: int, pose: Array, limits: VelocityLimits) -> Arrival | None:
    """The arrival at `pose` from `frame`, the timeline's frame `seam`, if it is within limits."""
    velocity = coming_to_rest(frame, pose, TWO_STEPS, TWO_STEPS)[1]
    if np.abs(limits.within(_PACE).clamp(velocity) - velocity).max() > 0.02:
        return None
    return Arrival(pose, seam + TWO_STEPS, seam + PLAN_FRAMES)
