"""The run-time loop: commands in, reference motion out. It is handed the time, and has no ROS."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.kinematics import sole_points
from g1_model.layout import END_FRAMES, POSTURE_COLUMNS
from g1_model.metrics import stance_error
from g1_model.motion import FPS
from g1_model.objects import Prop
from g1_model.pose import (
    frame_change,
    ground_pose,
    in_world,
    interpolate,
    placed,
    seen_from,
    split_pose,
    wrap_angle,
)
from g1_model.reference import Reference
from g1_model.robot import WAIST
from motionbricks_planner import goal as goals
from motionbricks_planner.backbone import Backbone
from motionbricks_planner.goal import Goal, GoalState
from motionbricks_planner.limits import VelocityLimits
from motionbricks_planner.locomotion import PLAN_FRAMES, Arrival, Drive, keyframes
from motionbricks_planner.objects import Interaction, InteractionError, Interactor, Moment, Move
from motionbricks_planner.splice import splice
from motionbricks_planner.style import Style
from motionbricks_planner.style_files import load_styles
from motionbricks_planner.timeline import FRAME, Timeline

LEAD = 0.1  # s of the future that a replan leaves alone, because it may have been played.
KINEMATIC = "none"
_REPLAN_FRAMES = 8  # A plan is replaced after so many, which leaves 1.3 s ahead at the least.
_SHORTEST_PLAN = 16
_TEMPERATURE = 0.1  # Low: the likeliest gait is the easiest to track.
_PAST_FRAMES = 16  # Enough to see the present swing's start.
_DEAD_ZONE = np.array([0.02, 0.02, 0.03])  # m/s, m/s, rad/s
_UNEVEN = 0.025  # m that a sole point may be off an even stance before another step is taken.
# m, m and rad by which the robot may be off its timeline.
_WALKING_SLACK, _STANDING_SLACK = np.array([0.3, 0.3, 0.6]), np.array([0.003, 0.003, 0.005])
_ODOMETRY_TIMEOUT = 0.5  # s
_MAX_TICK_GAP = 0.5  # s


@dataclass(frozen=True)
class PlannerCfg:
    """The planner's settings.

    Attributes:
        limits: Commands are clamped to them, and to the style's.
        command_timeout: A velocity that is not repeated within this time stops the robot, s.
        goal_tolerance: How near a goal counts as reached, m; `goal_yaw_tolerance` in rad.
        style_dir: A folder of more styles.
        tracker: What follows the motion, as `--tracker` names it. Under any but `none`,
            accelerations are bounded, and only validated interactions are done.
        unvalidated: Do the other interactions too. It is for validating them in simulation.
    """

    limits: VelocityLimits = field(default_factory=VelocityLimits)
    command_timeout: float = 0.5
    goal_tolerance: float = 0.02
    goal_yaw_tolerance: float = 0.05
    style_dir: str | Path | None = None
    tracker: str = "builtin"
    unvalidated: bool = False

    def __post_init__(self) -> None:
        for name in ("command_timeout", "goal_tolerance", "goal_yaw_tolerance"):
            if not 0 < getattr(self, name) < math.inf:
                raise InputError(f"{name} is {getattr(self, name)}; it must be above 0 and finite")


class Planner:
    """Keeps a timeline of future motion that follows the commands.

    Attributes:
        velocity: `[3]` the clamped command that the last tick acted on.
        plan_seconds: How long the last replan took.
        objects: What it knows of objects, and what it is doing with them.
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
        trusting = self.cfg.unvalidated or self.cfg.tracker == KINEMATIC
        self.objects = Interactor(None if trusting else self.cfg.tracker)
        self._rng = np.random.default_rng(seed)
        self._command, self._command_time = np.zeros(3), -math.inf
        self._odometry, self._odometry_time = np.zeros(3), -math.inf
        self._goal: Goal | None = None
        self._errand: Goal | None = None  # The last goal that an interaction set.
        self._arriving_at: Goal | None = None  # The goal whose last steps are planned.
        self._stand_at(finite_array(start, (3,), "start"), 0)
        self._last_tick = 0.0

    @property
    def limits(self) -> VelocityLimits:
        """What commands are clamped to: the settings', the style's and the backbone's range."""
        return self.cfg.limits.within(self._gait.limits).within(VelocityLimits())

    @property
    def _gait(self) -> Style:
        """The style in force. Near an object, a style's arms would be in the way."""
        plain = self.objects.interaction or self.objects.engaged_with
        return self.objects.carrying or (self.styles["walk"] if plain else self.style)

    def set_velocity(self, velocity: ArrayLike, now: float) -> None:
        """Walk at forward, left (m/s) and yaw rate (rad/s) for a while. It cancels a goal."""
        command = finite_array(velocity, (3,), "velocity")
        self.stop()
        self._command, self._command_time = command, now

    def stop(self) -> None:
        """Drop the velocity, cancel the goal or the interaction, and come to a stance."""
        self.objects.cancel()
        self._stop_walking()

    def _stop_walking(self) -> None:
        self._command_time = -math.inf
        if self._goal:
            self._goal.state, self._goal = GoalState.CANCELLED, None

    def set_style(self, name: str, height: float | None = None) -> None:
        """Change to a style as in `Style.named`, optionally with the pelvis at `height` m."""
        style = Style.named(name, self.styles)
        self.style = style if height is None else style.at_height(height)

    def observe_odometry(self, pose: ArrayLike, now: float) -> None:
        """Take in the robot's x, y (m) and yaw (rad), on which goals close."""
        self._odometry, self._odometry_time = finite_array(pose, (3,), "odometry"), now

    def set_goal(self, waypoints: ArrayLike, now: float) -> Goal:
        """Walk through `[N, 3]` waypoints in the odometry frame, and stand at the last."""
        points = finite_array(waypoints, (None, 3), "waypoints")
        if not 1 <= len(points) <= goals.MAX_WAYPOINTS:
            raise InputError(f"a goal has 1 to {goals.MAX_WAYPOINTS} waypoints, not {len(points)}")
        if not self._has_odometry(now):
            raise goals.NoOdometryError(
                "a goal needs odometry, and none has come in the last 0.5 s"
            )
        if self.objects.posing and not self.objects.interaction:
            raise InputError(f"the robot is at {self.objects.engaged_with}; release it first")
        if np.abs(points[:, :2] - self._odometry[:2]).max() > goals.MAX_DISTANCE:
            raise InputError(f"a waypoint is more than {goals.MAX_DISTANCE:g} m away")
        self.stop()
        self._goal = Goal(points)
        self._goal.observe(self._odometry, now)
        return self._goal

    def observe_objects(self, props: Iterable[Prop], now: float) -> None:
        """Take in objects that have been seen, in the odometry frame. Others are remembered."""
        self.objects.scene.observe(props, now)

    def interact(self, name: str, now: float, release: bool = False) -> Interaction:
        """Walk to an object and use it, or `release` it. Raises `InteractionError` if it cannot."""
        if not self._has_odometry(now):
            raise InteractionError(GoalState.NO_ODOMETRY, "none has come in the last 0.5 s")
        if not getattr(self.backbone, "mid_keyframes", True):
            why = "this backbone takes no keyframes between its start and its end"
            raise InteractionError(GoalState.WRONG_STATE, why)
        interaction = self.objects.begin(name, release, now)
        self._stop_walking()
        return interaction

    def tick(self, now: float) -> Reference:
        """Replan if the intent has changed or the plan is old; return the future from `now`."""
        started = time.perf_counter()
        present, seam = math.floor(now * FPS + 1e-6), math.ceil((now + LEAD) * FPS - 1e-6)
        self._recover_from_gap(now, present)
        timeline = self._take_up(now, present)
        if self.objects.interaction:
            self._interact(now, seam)
        if self.objects.posing:
            self._stop_walking()
        else:
            self._walk(now, present, seam)
        if self._timeline is not timeline:
            self.plan_seconds = time.perf_counter() - started
        last = max(self._timeline.last, seam + PLAN_FRAMES * isinstance(self._intent, Arrival))
        frames = self._timeline.between(present, last + 1)
        return Reference(present / FPS, frames["qpos"].copy(), frames["contacts"].copy())

    def _walk(self, now: float, present: int, seam: int) -> None:
        intent = self._decide(now, present, seam)
        count = intent.end - seam if isinstance(intent, Arrival) else PLAN_FRAMES
        old = seam - self._planned_seam >= _REPLAN_FRAMES and count >= _SHORTEST_PLAN
        if old or not intent.same_as(self._intent) or self._gait is not self._planned_style:
            self._replan(intent, seam, count)

    def _interact(self, now: float, seam: int) -> None:
        robot = self._odometry if self._has_odometry(now) else None
        own_goal = self._goal is self._errand
        order = self.objects.advance(Moment(now, seam, self._timeline.at(seam)["qpos"], robot))
        if isinstance(order, Goal) and order.state is GoalState.ACTIVE:
            self._goal = self._errand = order
        elif isinstance(order, Move):
            self._move(order, seam)
        elif own_goal and not self.objects.interaction:
            self._goal = None
        if self.objects.posing:
            self.velocity, self._planned_style = np.zeros(3), self._gait

    def _move(self, move: Move, seam: int) -> None:
        first = seam - _PAST_FRAMES + 1
        frames = self._timeline.between(first, seam + move.frames + 1)
        future = frames[_PAST_FRAMES:]
        future[:] = 0
        future["qpos"], future["contacts"] = move.fill(
            frames["qpos"][_PAST_FRAMES - END_FRAMES : _PAST_FRAMES],
            lambda request: self.backbone.generate(request, self._rng, _TEMPERATURE)[0],
        )
        ground, body = split_pose(future["qpos"])
        body[:, 0] -= sole_points(future["qpos"][-1:])[..., 2].min()
        future["path"], future["posture"] = ground, body[:, POSTURE_COLUMNS]
        self._timeline = Timeline(first, frames)
        self._intent = Arrival(ground[-1], seam, seam, tries=0)

    def _take_up(self, now: float, present: int) -> Timeline:
        """Move the timeline onto a robot that has been pushed or held back.

        The bridge takes such a move for a change of frame, so it does not disturb the robot.
        """
        intent = self._intent
        if self._has_odometry(now) and not self.objects.posing:
            frames, time = self._timeline, self._odometry_time * FPS - self._timeline.first
            planned = ground_pose(interpolate(frames.frames["qpos"], time))
            gap = self._odometry - planned
            gap[2] = wrap_angle(gap[2])
            standing = isinstance(intent, Arrival) and intent.end <= present
            slack = _STANDING_SLACK if standing else _WALKING_SLACK
            sizes = np.array([np.hypot(*gap[:2])] * 2 + [abs(gap[2])])
            if (sizes > slack).any():
                kept = (slack / (sizes + 1e-9)).clip(max=1) * (not standing)
                change = frame_change(planned, planned + gap * (1 - kept))
                self._timeline = frames.moved(change)
                if isinstance(intent, Arrival):
                    self._intent = replace(intent, pose=in_world(change, intent.pose))
        return self._timeline

    def _has_odometry(self, now: float) -> bool:
        return 0 <= now - self._odometry_time <= _ODOMETRY_TIMEOUT

    def _stand_at(self, pose: Array, frame: int) -> None:
        frames = np.zeros(1, FRAME)
        frames["qpos"], frames["path"] = placed(self._gait.stance, pose), pose
        frames["qpos"][:, 2] += self.objects.floor
        frames["contacts"], frames["posture"] = True, self._gait.postures[0]
        self._timeline = Timeline(frame, frames)
        self._intent: Drive | Arrival = Arrival(pose, frame - PLAN_FRAMES, frame)
        self._planned_seam, self._planned_style = frame, self._gait

    def _recover_from_gap(self, now: float, present: int) -> None:
        """After a stall or a jump of the clock the bridge has stopped the robot, so begin anew."""
        gap, self._last_tick = now - self._last_tick, now
        standing = isinstance(self._intent, Arrival) and self._intent.end <= (now - gap) * FPS
        if self.objects.posing and not 0 <= gap <= _MAX_TICK_GAP:
            # The bridge has played the move to its end, which may be on a chair.
            self.stop()
            self._timeline = Timeline(present, self._timeline.frames[-1:])
            self._intent = Arrival(self._timeline.at(present)["path"], present, present, tries=0)
        elif gap < 0 or (gap > _MAX_TICK_GAP and not standing):
            self.stop()
            last_played = self._timeline.at(round((now - gap) * FPS))["path"]
            self._stand_at(self._odometry if self._has_odometry(now) else last_played, present)

    def _decide(self, now: float, present: int, seam: int) -> Drive | Arrival:
        frame, self.velocity = self._timeline.at(seam), np.zeros(3)
        arrival = self._intent if isinstance(self._intent, Arrival) else None
        if self._goal:
            self._observe_goal(self._goal, now, arrival is not None and present >= arrival.end)
        if self._goal and not (
            arrival and self._arriving_at is self._goal and present < arrival.end
        ):
            # The robot is never quite on its reference, so the goal is seen from the robot.
            ahead = seen_from(self._odometry, self._goal.waypoints[self._goal.index])
            then = self._timeline.at(round(self._odometry_time * FPS))
            pose, limits = in_world(ground_pose(then["qpos"]), ahead), self.limits
            if self._goal.on_last_leg and (last := goals.last_steps(frame, seam, pose, limits)):
                self._arriving_at = self._goal
                return last
            self.velocity = goals.approach(frame, pose, self._goal.on_last_leg, limits)
        elif 0 <= now - self._command_time <= self.cfg.command_timeout:
            self.velocity = self.limits.clamp(self._command)
        if (np.abs(self.velocity) > _DEAD_ZONE).any():
            self._arriving_at = None
            physical = self.cfg.tracker != KINEMATIC
            return Drive.towards(frame, self.velocity) if physical else Drive(self.velocity)
        cancelled = self._arriving_at is not self._goal
        if arrival is None or (cancelled and seam < arrival.still):
            self._arriving_at = None
            return Arrival.stopping(frame, seam)
        if self._gait is not self._planned_style:
            return replace(arrival, end=seam + PLAN_FRAMES)
        ending = self._timeline.at(arrival.end)["qpos"]
        ending[2] -= self.objects.floor
        if arrival.tries and seam < arrival.end and stance_error(ending) > _UNEVEN:
            return arrival.again(seam)
        return arrival

    def _observe_goal(self, goal: Goal, now: float, standing: bool) -> None:
        if self._has_odometry(now):
            goal.observe(self._odometry, now)
        else:
            goal.state = GoalState.NO_ODOMETRY
        tolerances = self.cfg.goal_tolerance, self.cfg.goal_yaw_tolerance
        if standing and goal.state is GoalState.ACTIVE and goal.is_at(self._odometry, *tolerances):
            goal.state = GoalState.REACHED
        if goal.state is not GoalState.ACTIVE:
            self._goal = None

    def _replan(self, intent: Drive | Arrival, seam: int, count: int) -> None:
        first = seam - _PAST_FRAMES + 1
        frames = self._timeline.between(first, seam + count + 1)
        frames["qpos"][:, 2] -= self.objects.floor  # The backbone knows only a floor at 0.
        past, planned = frames[:_PAST_FRAMES], frames[_PAST_FRAMES - 1 :]
        future = intent.follow(planned, seam)
        stance = intent.pose if isinstance(intent, Arrival) else None
        request = keyframes(past, future, self._gait, stance)
        qpos, contacts = self.backbone.generate(request, self._rng, _TEMPERATURE)
        future = future[1:]
        future["qpos"], future["contacts"] = qpos[END_FRAMES:], contacts[END_FRAMES:]
        if self._gait.rigid:
            future["qpos"][:, 7 + WAIST.start :] = self._gait.stance[7 + WAIST.start :]
        splice(past, planned[1:], future, stance is not None)
        frames[_PAST_FRAMES:] = future
        frames["qpos"][:, 2] += self.objects.floor
        self._timeline, self._intent = Timeline(first, frames), intent
        self._planned_seam, self._planned_style = seam, self._gait
