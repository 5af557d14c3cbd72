"""The run-time loop: commands in, reference motion out. It is handed the time, and has no ROS."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.metrics import stance_error
from g1_model.motion import FPS
from g1_model.objects import Prop
from g1_model.pose import (
    ground_pose,
    in_world,
    seen_from,
)
from g1_model.reference import Reference
from motionbricks_planner import goal as goals
from motionbricks_planner.backbone import Backbone
from motionbricks_planner.clip import Clip, NotStandingError, Performance, staged
from motionbricks_planner.composer import Composer
from motionbricks_planner.config import PlannerCfg
from motionbricks_planner.goal import Goal, GoalState
from motionbricks_planner.limits import VelocityLimits
from motionbricks_planner.locomotion import PLAN_FRAMES, Arrival, Drive
from motionbricks_planner.objects import Interaction, InteractionError, Interactor, Moment, Move
from motionbricks_planner.style import Style
from motionbricks_planner.style_files import load_styles

LEAD = 0.1  # s of the future that a replan leaves alone, because it may have been played.
_DEAD_ZONE = np.array([0.02, 0.02, 0.03])  # m/s, m/s, rad/s
_UNEVEN = 0.025  # m that a sole point may be off an even stance before another step is taken.
_ODOMETRY_TIMEOUT = 0.5  # s
_MAX_TICK_GAP = 0.5  # s


class Planner:
    """Keeps a timeline of future motion that follows the commands.

    Attributes:
        velocity: `[3]` the clamped command that the last tick acted on.
        plan_seconds: How long the last replan took.
        objects: What it knows of objects, and what it is doing with them.
        performance: The clip that is being played.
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
        strict = self.cfg.physical and not self.cfg.unvalidated
        self.objects = Interactor(self.cfg.tracker if strict else None)
        self.performance: Performance | None = None
        self._composer = Composer(backbone, seed)
        self._command, self._command_time = np.zeros(3), -math.inf
        self._odometry, self._odometry_time = np.zeros(3), -math.inf
        self._goal: Goal | None = None
        self._errand: Goal | None = None  # The last goal that an interaction set.
        self._arriving_at: Goal | None = None  # The goal whose last steps are planned.
        self._composer.stand(finite_array(start, (3,), "start"), 0, self.style, 0.0)
        self._last_tick = 0.0

    @property
    def limits(self) -> VelocityLimits:
        """What commands are clamped to: the settings', the style's and the backbone's range."""
        gait = self._gait
        limits = self.cfg.limits.within(gait.limits).within(VelocityLimits())
        return limits.within(gait.physical_limits) if self.cfg.physical else limits

    @property
    def goal(self) -> Goal | None:
        """The goal from `set_goal` that is being walked to."""
        return None if self._goal is self._errand else self._goal

    @property
    def idle(self) -> bool:
        """Whether, at the last tick, the robot stood still and had nothing to do with an object."""
        busy = self._goal or self.objects.interaction or self.objects.engaged_with
        return self._composer.rests_by(self._last_tick * FPS) and not busy

    @property
    def keyframes(self) -> list[Array]:
        """Each `[3]` m: the pelvis's keyframes in the walk ahead, then those of an interaction."""
        job = self.objects.interaction
        return [*self._composer.keyframes(self._last_tick * FPS), *(job.preview if job else ())]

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
        if self.performance:  # As if it were walking, so that the next tick plans a stop.
            self.performance.state, self.performance = GoalState.CANCELLED, None
            self._composer.intent = Drive(np.zeros(3))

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
        if self.objects.posing or self.objects.floor:
            raise InputError("the robot is busy with an object; wait, or release it")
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
        if not self.backbone.mid_keyframes:
            why = "this backbone takes no keyframes between its start and its end"
            raise InteractionError(GoalState.WRONG_STATE, why)
        interaction = self.objects.begin(name, release, now)
        self._stop_walking()
        return interaction

    def play(self, clip: Clip, now: float) -> Performance:
        """Move into `clip` and back to a stance. Raises `NotStandingError` unless it is `idle`."""
        if not self.idle:
            raise NotStandingError("the robot must stand still, clear of objects, to play a clip")
        seam = _seam(now)
        future = staged(clip, self._composer.past(seam), self._gait.stance, self.backbone)
        self.stop()
        self._composer.perform(future, seam)
        self.performance = Performance(seam + len(future))
        return self.performance

    def tick(self, now: float) -> Reference:
        """Replan if the intent has changed or the plan is old; return the future from `now`."""
        started = time.perf_counter()
        present, seam = math.floor(now * FPS + 1e-6), _seam(now)
        self._recover_from_gap(now, present)
        composer = self._composer
        if self._has_odometry(now) and not self.objects.posing:
            exactly = self.objects.interaction is not None and composer.rests_by(present)
            composer.take_up(self._odometry, self._odometry_time, exactly)
        timeline = composer.timeline
        if self.objects.interaction:
            self._interact(now, seam)
        if self.performance and present >= self.performance.end:
            self.performance.state, self.performance = GoalState.REACHED, None
        if self.objects.posing:
            self._stop_walking()
        elif not self.performance:
            composer.walk(self._decide(now, present, seam), seam, self._gait, self.objects.floor)
        if composer.timeline is not timeline:
            self.plan_seconds = time.perf_counter() - started
        last = composer.timeline.last
        if isinstance(composer.intent, Arrival):
            last = max(seam + PLAN_FRAMES, last if self.objects.posing else 0)
        frames = composer.timeline.between(present, last + 1)
        return Reference(present / FPS, frames["qpos"].copy(), frames["contacts"].copy())

    def _interact(self, now: float, seam: int) -> None:
        robot = self._odometry if self._has_odometry(now) else None
        own_goal = self._goal is self._errand
        order = self.objects.advance(
            Moment(now, seam, self._composer.timeline.at(seam)["qpos"], robot)
        )
        if isinstance(order, Goal) and order.state is GoalState.ACTIVE:
            self._goal = self._errand = order
        elif isinstance(order, Move):
            self._composer.move(order, seam)
        elif own_goal and not self.objects.interaction:
            self._goal = None
        if self.objects.interaction:  # A velocity has only asked it to end.
            self._command_time = -math.inf
        if self.objects.posing:
            self.velocity, self._composer.style = np.zeros(3), self._gait

    def _has_odometry(self, now: float) -> bool:
        return 0 <= now - self._odometry_time <= _ODOMETRY_TIMEOUT

    def _recover_from_gap(self, now: float, present: int) -> None:
        """After a stall or a jump of the clock the bridge has stopped the robot, so begin anew."""
        gap, self._last_tick = now - self._last_tick, now
        standing = self._composer.rests_by((now - gap) * FPS)
        if self.objects.posing and not 0 <= gap <= _MAX_TICK_GAP:
            # The bridge has played the move to its end, which may be on a chair.
            self.stop()
            self._composer.hold_last(present)
        elif gap < 0 or (gap > _MAX_TICK_GAP and not standing):
            self.stop()
            last_played = self._composer.timeline.at(round((now - gap) * FPS))["path"]
            pose = self._odometry if self._has_odometry(now) else last_played
            self._composer.stand(pose, present, self._gait, self.objects.floor)

    def _decide(self, now: float, present: int, seam: int) -> Drive | Arrival:
        frame, self.velocity = self._composer.timeline.at(seam), np.zeros(3)
        arrival = self._composer.intent if isinstance(self._composer.intent, Arrival) else None
        if self._goal:
            self._observe_goal(self._goal, now, arrival is not None and present >= arrival.end)
        if self._goal and not (
            arrival and self._arriving_at is self._goal and present < arrival.end
        ):
            # The robot is never quite on its reference, so the goal is seen from the robot.
            ahead = seen_from(self._odometry, self._goal.waypoints[self._goal.index])
            then = self._composer.timeline.at(round(self._odometry_time * FPS))
            pose, limits = in_world(ground_pose(then["qpos"]), ahead), self.limits
            if self._goal.on_last_leg and (last := goals.last_steps(frame, seam, pose, limits)):
                self._arriving_at = self._goal
                return last
            self.velocity = goals.approach(frame, pose, self._goal.on_last_leg, limits)
        elif 0 <= now - self._command_time <= self.cfg.command_timeout:
            self.velocity = self.limits.clamp(self._command)
        if (np.abs(self.velocity) > _DEAD_ZONE).any():
            self._arriving_at = None
            bounded = self.cfg.physical
            return Drive.towards(frame, self.velocity) if bounded else Drive(self.velocity)
        cancelled = self._arriving_at is not self._goal
        if arrival is None or (cancelled and seam < arrival.still):
            self._arriving_at = None
            return Arrival.stopping(frame, seam)
        if self._gait is not self._composer.style:
            return replace(arrival, end=seam + PLAN_FRAMES)
        ending = self._composer.timeline.at(arrival.end)["qpos"]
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


def _seam(now: float) -> int:
    return math.ceil((now + LEAD) * FPS - 1e-6)
