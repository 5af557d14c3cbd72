"""The run-time loop: commands in, reference motion out. It is handed the time, and has no ROS."""

import math
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError, UnknownNameError
from g1_model.layout import END_FRAMES
from g1_model.motion import FPS
from g1_model.pose import ground_pose, placed, wrap_angle
from g1_model.reference import Reference
from motionbricks_planner import goal as goals
from motionbricks_planner.backbone import Backbone
from motionbricks_planner.goal import Goal, GoalState
from motionbricks_planner.limits import VelocityLimits
from motionbricks_planner.locomotion import Arrival, arrive, drive, keyframes, stepping
from motionbricks_planner.splice import FADE_FRAMES, splice
from motionbricks_planner.style_files import load_styles
from motionbricks_planner.timeline import FRAME, Timeline

LEAD = 0.1  # s of the future that a replan leaves alone, because it may have been played.
_PLAN_FRAMES = 48  # After the seam.
_REPLAN_FRAMES = 8  # A plan is replaced after so many, which leaves 1.3 s ahead at the least.
_SHORTEST_PLAN = 16
_PAST_FRAMES = 16  # Enough to see the present swing's start.
_STOP_FRAMES = 40
_DEAD_ZONE = np.array([0.02, 0.02, 0.03])  # m/s, m/s, rad/s
_MAX_CHANGE = np.array([1.3, 0.8, 2.5])  # The spring is never stretched further.
_ODOMETRY_TIMEOUT = 0.5  # s


@dataclass(frozen=True)
class PlannerCfg:
    """The planner's settings.

    Attributes:
        limits: Commands are clamped to them, and to the style's.
        command_timeout: A velocity that is not repeated within this time stops the robot, s.
        goal_tolerance: How near a goal counts as reached, m; `goal_yaw_tolerance` in rad.
        style_dir: A folder of more styles.
    """

    limits: VelocityLimits = field(default_factory=VelocityLimits)
    command_timeout: float = 0.5
    goal_tolerance: float = 0.02
    goal_yaw_tolerance: float = 0.05
    style_dir: str | Path | None = None

    def __post_init__(self) -> None:
        for name in ("command_timeout", "goal_tolerance", "goal_yaw_tolerance"):
            if not 0 < getattr(self, name) < math.inf:
                raise InputError(f"{name} is {getattr(self, name)}; it must be above 0 and finite")


class Planner:
    """Keeps a timeline of future motion that follows the commands.

    Attributes:
        velocity: `[3]` the clamped command that the last tick acted on.
        plan_seconds: How long the last replan took.
    """

    def __init__(
        self,
        backbone: Backbone,
        cfg: PlannerCfg | None = None,
        start: ArrayLike = (0.0, 0.0, 0.0),
        seed: int = 0,
    ) -> None:
        """Begin standing at `start`: x, y (m) and yaw (rad) in the odometry frame."""
        self.backbone, self.cfg = backbone, cfg or PlannerCfg()
        self.styles = load_styles(self.cfg.style_dir)
        self.style = self.styles["walk"]
        self.velocity, self.plan_seconds = np.zeros(3), 0.0
        self._rng = np.random.default_rng(seed)
        self._command, self._command_time = np.zeros(3), -math.inf
        self._odometry, self._odometry_time = np.zeros(3), -math.inf
        self._goal: Goal | None = None
        self._stand_at(finite_array(start, (3,), "start"), 0)
        self._last_tick = -math.inf

    @property
    def limits(self) -> VelocityLimits:
        """What commands are clamped to: the settings', the style's and the backbone's range."""
        return self.cfg.limits.within(self.style.limits).within(VelocityLimits())

    def set_velocity(self, velocity: ArrayLike, now: float) -> None:
        """Walk at forward, left (m/s) and yaw rate (rad/s) for a while. It cancels a goal."""
        command = finite_array(velocity, (3,), "velocity")
        self.stop()
        self._command, self._command_time = command, now

    def stop(self) -> None:
        """Drop the velocity, cancel the goal, and come to a stance."""
        self._command_time = -math.inf
        if self._goal:
            self._goal.state, self._goal = GoalState.CANCELLED, None

    def set_style(self, name: str, height: float | None = None) -> None:
        """Change to one of `styles`, optionally with the pelvis `height` m above the floor."""
        if name not in self.styles:
            raise UnknownNameError("style", name, self.styles)
        self.style = self.styles[name] if height is None else self.styles[name].at_height(height)

    def observe_odometry(self, pose: ArrayLike, now: float) -> None:
        """Take in the robot's x, y (m) and yaw (rad), on which goals close."""
        self._odometry, self._odometry_time = finite_array(pose, (3,), "odometry"), now

    def set_goal(self, waypoints: ArrayLike, now: float) -> Goal:
        """Walk through `[N, 3]` waypoints in the odometry frame, and stand at the last."""
        points = finite_array(waypoints, (None, 3), "waypoints")
        if not 1 <= len(points) <= goals.MAX_WAYPOINTS:
            raise InputError(f"a goal has 1 to {goals.MAX_WAYPOINTS} waypoints, not {len(points)}")
        if not 0 <= now - self._odometry_time <= _ODOMETRY_TIMEOUT:
            raise InputError("a goal needs odometry, and none has come in the last 0.5 s")
        if np.abs(points[:, :2] - self._odometry[:2]).max() > goals.MAX_DISTANCE:
            raise InputError(f"a waypoint is more than {goals.MAX_DISTANCE:g} m away")
        self.stop()
        self._goal = Goal(points)
        self._goal.observe(self._odometry, now)
        return self._goal

    def tick(self, now: float) -> Reference:
        """Replan if the command has changed or the plan is old; return the future from `now`."""
        started = time.perf_counter()
        present, seam = math.floor(now * FPS + 1e-6), math.ceil((now + LEAD) * FPS - 1e-6)
        if now < self._last_tick or (seam > self._timeline.last and not self._arrival):
            # The clock has jumped or the planner has stalled, and the bridge has stopped the robot.
            self.stop()
            fresh = 0 <= now - self._odometry_time <= _ODOMETRY_TIMEOUT
            self._stand_at(self._odometry if fresh else self._timeline.frames["path"][-1], present)
        self._last_tick = now
        before = self._arrival
        self.velocity = self._steer(now, present, seam)
        changed = (
            self._arrival is not before
            or self.style is not self._planned_style
            or (np.abs(self.velocity - self._planned_velocity) > _DEAD_ZONE / 2).any()
        )
        left = self._arrival.end - seam if self._arrival else _PLAN_FRAMES
        if changed or (seam - self._planned_seam >= _REPLAN_FRAMES and left >= _SHORTEST_PLAN):
            self._replan(seam, left)
            self.plan_seconds = time.perf_counter() - started
        stop = seam + _PLAN_FRAMES if self._arrival else self._timeline.last
        frames = self._timeline.between(present - 2, stop + 1)
        return Reference((present - 2) / FPS, frames["qpos"].copy(), frames["contacts"].copy())

    def _stand_at(self, pose: Array, frame: int) -> None:
        frames = np.zeros(1, FRAME)
        frames["qpos"], frames["path"] = placed(self.style.stance, pose), pose
        frames["contacts"], frames["posture"] = True, self.style.postures[0]
        self._timeline = Timeline(frame, frames)
        self._arrival: Arrival | None = Arrival(pose, frame, frame)
        self._arrival_goal: Goal | None = None
        self._planned_seam, self._planned_style = frame, self.style
        self._planned_velocity = np.zeros(3)

    def _steer(self, now: float, present: int, seam: int) -> Array:
        """Return the velocity to follow, or zero after setting `_arrival`."""
        limits = self.limits
        frame, command = self._timeline.at(seam), np.zeros(3)
        if self._goal:
            command = self._pursue(self._goal, now, present, seam, limits)
        elif 0 <= now - self._command_time <= self.cfg.command_timeout:
            command = limits.clamp(self._command)
        if (np.abs(command) > _DEAD_ZONE).any():
            self._arrival = self._arrival_goal = None
            reach = np.clip(command - frame["velocity"], -_MAX_CHANGE, _MAX_CHANGE)
            self._aim = frame["velocity"] + reach
            return command
        self._aim = np.zeros(3)
        if self._arrival is None or self._arrival_goal not in (None, self._goal):
            self._arrival_goal = None
            self._arrival = self._stopping(frame, seam)
        elif self.style is not self._planned_style:
            self._arrival = Arrival(self._arrival.pose, self._arrival.still, seam + _PLAN_FRAMES)
        return np.zeros(3)

    def _stopping(self, frame: np.void, seam: int) -> Arrival:
        speed = float(np.linalg.norm(frame["velocity"][:2]))
        moving = round(np.interp(speed, [0.5, 2.5], [22, 36]))
        coast = frame["velocity"] * moving / FPS / 2.2
        pose = placed(self.style.stance, coast)
        return Arrival(ground_pose(placed(pose, frame["path"])), seam + moving, seam + _PLAN_FRAMES)

    def _pursue(
        self, goal: Goal, now: float, present: int, seam: int, limits: VelocityLimits
    ) -> Array:
        if now - self._odometry_time > _ODOMETRY_TIMEOUT:
            goal.state = GoalState.NO_ODOMETRY
        else:
            goal.observe(self._odometry, now)
        error = goal.waypoints[goal.index] - self._odometry
        standing = self._arrival is not None and present >= self._arrival.end
        if (
            standing
            and goal.on_last_leg
            and math.hypot(*error[:2]) <= self.cfg.goal_tolerance
            and abs(wrap_angle(error[2])) <= self.cfg.goal_yaw_tolerance
        ):
            goal.state = GoalState.REACHED
        if goal.state is not GoalState.ACTIVE:
            self._goal = None
            if standing:
                self._arrival_goal = None
            return np.zeros(3)
        if self._arrival_goal is goal and not standing:
            return np.zeros(3)
        # The robot is never quite on its reference, so the reference aims beside the goal.
        then = self._timeline.at(round(self._odometry_time * FPS))
        pose, frame = ground_pose(then["qpos"]) + error, self._timeline.at(seam)
        moving = goals.arrival_frames(frame, pose, limits) if goal.on_last_leg else None
        if moving is None:
            return goals.approach(frame, pose, goal.on_last_leg, limits)
        self._arrival, self._arrival_goal = Arrival(pose, seam + moving, seam + _PLAN_FRAMES), goal
        return np.zeros(3)

    def _replan(self, seam: int, count: int) -> None:
        past = self._timeline.between(seam - _PAST_FRAMES + 1, seam + 1)
        arrival = self._arrival
        if arrival:
            future = arrive(past[-1], arrival.pose, arrival.still - seam, count + 1)
        else:
            future = drive(past[-1], self._aim, count + 1)
        planned = self._timeline.between(seam, seam + count + 1)
        future["stepping"] = stepping(
            planned["stepping"], arrival.still - seam if arrival else None
        )
        request = keyframes(past, future, self.style, arrival)
        qpos, contacts = self.backbone.generate(request, self._rng, 0.0)
        future = future[1:]
        future["qpos"], future["contacts"] = splice(
            past,
            planned[1 : 1 + FADE_FRAMES],
            qpos[END_FRAMES:],
            contacts[END_FRAMES:],
            arrival is not None,
        )
        self._timeline = Timeline(seam - _PAST_FRAMES + 1, np.concatenate([past, future]))
        self._planned_seam, self._planned_style = seam, self.style
        self._planned_velocity = self.velocity
