"""Carries out interactions. Each is a generator that the planner resumes once a tick."""

from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from g1_model.arrays import Array
from g1_model.kinematics import sole_points
from g1_model.motion import FPS
from g1_model.objects import KeyframeSet
from g1_model.shapes import palms
from motionbricks_planner.goal import Goal, GoalState
from motionbricks_planner.objects.approach import approach
from motionbricks_planner.objects.choice import choose
from motionbricks_planner.objects.interaction import Interaction, InteractionError, Mark, Moment
from motionbricks_planner.objects.key_poses import TOLERANCE, KeyPose, key_pose, stance_of
from motionbricks_planner.objects.moves import Move
from motionbricks_planner.objects.scene import Scene
from motionbricks_planner.objects.site import Site, placements, sides
from motionbricks_planner.style import Style

_LOOSE_TOLERANCES = (0.15, 0.4)  # m and rad, for a step back.
_GRASP_FRAMES = 8  # Before and after the hands close or open.
_MAX_GRIP_GAP = 0.3  # m between the hands and an object that is taken to be in them.

_Result = TypeVar("_Result")
_Script = Generator[Goal | Move | None, None, _Result]


@dataclass(frozen=True, eq=False)
class _Engagement:
    """What the robot stays with until it is told: `sets` lead out of it, unless it is `carried`."""

    site: Site
    sets: Sequence[KeyframeSet]
    carried: bool


class Interactor:
    """The planner's dealings with objects.

    Args:
        tracker: Only what has been validated under this tracker is done. None allows everything.

    Attributes:
        scene: The objects that have been seen.
        interaction: The one in progress.
        grasped: The name of the object that the hands should hold now, or "".
        posing: Whether the robot is held in a pose, and so cannot walk.
        carrying: The style that keeps the hands on what they hold.
        floor: The height of what the robot stands on, m.
    """

    def __init__(self, tracker: str | None) -> None:
        self.scene, self._tracker = Scene(), tracker
        self.interaction: Interaction | None = None
        self.grasped, self.posing, self.floor = "", False, 0.0
        self.carrying: Style | None = None
        self._engagement: _Engagement | None = None
        self._script: _Script[None]
        self._moment: Moment

    @property
    def engaged_with(self) -> str:
        """The object that the robot carries, sits or stands on until it is released, or ""."""
        return self._engagement.site.prop.name if self._engagement else ""

    def begin(self, name: str, release: bool, now: float) -> Interaction:
        """Start to use an object or to release it, or raise `InteractionError`."""
        if self.interaction and (self.posing or self.floor):
            raise InteractionError(GoalState.WRONG_STATE, f"{self.interaction.name} is in use")
        engaged = self.engaged_with
        if (release and not engaged) or (engaged and not (release and name in ("", engaged))):
            why = f"release {engaged} first" if engaged else "there is nothing to release"
            raise InteractionError(GoalState.WRONG_STATE, why)
        if not release:
            self.scene.check_usable(name, now)
        self.cancel()
        if self.interaction:
            self._end(self.interaction)
        self.interaction = Interaction(engaged or name)
        self._script = (
            self._release(self.interaction) if release else self._engage(self.interaction)
        )
        return self.interaction

    def cancel(self) -> None:
        """End the interaction in progress, as soon as the robot can be in a safe stance."""
        if self.interaction and not self.interaction.ending:
            self.interaction.ending = InteractionError(GoalState.CANCELLED)

    def advance(self, moment: Moment) -> Goal | Move | None:
        """What the planner is to do from this tick on. None leaves it doing what it is."""
        job, self._moment = self.interaction, moment
        if job:
            try:
                return next(self._script)
            except StopIteration:
                self._end(job)
            except InteractionError as error:
                job.ending = error
                self._end(job)
        return None

    def _end(self, job: Interaction) -> None:
        self._script.close()
        job.state = job.ending.state if job.ending else GoalState.REACHED
        job.detail, self.interaction = job.ending.detail if job.ending else "", None
        self.posing = bool(self._engagement and not self._engagement.carried)

    def _engage(self, job: Interaction) -> _Script[None]:
        arrived: Site | None = None
        while not arrived:
            sites = sides(
                self.scene[job.name], self.scene.others(job.name), self._moment.robot_for(job)
            )
            site = yield from choose(job, sites, False, self._tracker, self._moment.robot_for(job))
            arrived = yield from approach(job, site, False, self.scene, lambda: self._moment)
        yield from self._perform(job, arrived, arrived.use.engage[1:], arrived.use.release, True)
        seen = job.name in self.scene and self.scene.age(job.name, self._moment.now) < 0.5
        if self.grasped and seen:
            hands = palms(self._moment.qpos[None])[0].mean(axis=0)
            if np.linalg.norm(self.scene[job.name].centre - hands) > _MAX_GRIP_GAP:
                self.grasped, self.carrying, self._engagement = "", None, None
                raise InteractionError(GoalState.GRASP_FAILED)

    def _release(self, job: Interaction) -> _Script[None]:
        assert self._engagement
        site, sets = self._engagement.site, self._engagement.sets
        if self._engagement.carried:
            held = replace(site.prop, size=site.size)
            sites = placements(held, self.scene.others(job.name), self._moment.robot_for(job))
            site = yield from choose(job, sites, True, self._tracker, self._moment.robot_for(job))
            yield from approach(job, site, True, self.scene, lambda: self._moment)
            yield from self._perform(job, site, site.use.release[1:], (), True)
        else:
            self._engagement = None
            yield from self._perform(job, site, sets, (), False)

    def _perform(
        self,
        job: Interaction,
        site: Site,
        sets: Sequence[KeyframeSet],
        release: Sequence[KeyframeSet],
        reversible: bool,
    ) -> _Script[None]:
        """Go through `sets`. To end early: back while `reversible`, or else on to a walk."""
        way_back: list[Move] = []
        pose: KeyPose | None = None
        left = deque(sets)
        while left:
            key = left[0]
            if job.ending and (reversible or key.stand is not None):
                break
            job.phase = key.name
            if key.stand is not None:
                yield from self._walk(job, site, key)
                pose, way_back = None, []
                if job.ending:
                    break
                left.popleft()
                continue
            self.posing, qpos = True, self._moment.qpos
            goal = key_pose(site, key, pose.qpos if pose else qpos, bool(self.grasped))
            pose = pose or KeyPose.held(qpos, goal.boxes, bool(self.grasped))
            if goal.miss > TOLERANCE and not key.drop_frames and reversible:
                why = f"{key.name} is missed by {100 * goal.miss:.0f} cm"
                job.ending = InteractionError(GoalState.OUT_OF_REACH, why)
                break
            frames = round(key.seconds * FPS)
            due = (self._moment.seam + frames) / FPS
            job.marks.append(Mark(key.name, due, not key.drop_frames, goal.targets))
            way_back.append(Move.between(goal, pose, frames))
            yield from self._play(Move.between(pose, goal, frames), key.drop_frames)
            pose, reversible = goal, reversible and not any("foot" in name for name in key.targets)
            if key.grasp is not None and not (job.ending and reversible):
                reversible = False
                yield from self._grasp(site, key.grasp)
            self._stand_in(goal.qpos)
            left.popleft()
        else:
            if release and not self.grasped and not (job.ending and reversible):
                self._engagement = _Engagement(site, release, carried=False)
        if job.ending and reversible:
            job.phase = "backing out"
            for move in reversed(way_back):
                yield from self._play(move, 0)
                self._stand_in(move.goal.qpos)
        elif self.floor and job.ending:
            self._engagement = _Engagement(site, tuple(left), carried=False)

    def _walk(self, job: Interaction, site: Site, key: KeyframeSet) -> _Script[None]:
        stance = stance_of(sole_points(self._moment.qpos[None])[0])
        goal = Goal(site.stand(key, stance)[None], _LOOSE_TOLERANCES if key.from_robot else None)
        self.posing = False
        while goal.state is GoalState.ACTIVE and not job.ending:
            yield goal
        if goal.state is not GoalState.REACHED:
            job.ending = job.ending or InteractionError(goal.state)
            if self.floor:  # It must have come to its stance before it can be held in it.
                yield from self._wait(round(2 * FPS))

    def _play(self, move: Move, drop_frames: int) -> _Script[None]:
        end = self._moment.seam + move.frames
        yield move
        # Ticks are three frames apart, so this is never more than `drop_frames` early.
        yield from self._wait(end - drop_frames - self._moment.seam)

    def _wait(self, frames: int) -> _Script[None]:
        end = self._moment.seam + frames
        while 0 < end - self._moment.seam <= frames:  # A clock that jumps back ends the wait.
            yield None

    def _grasp(self, site: Site, closing: bool) -> _Script[None]:
        yield from self._wait(_GRASP_FRAMES)
        self.grasped = site.prop.name if closing else ""
        self._engagement = _Engagement(site, (), carried=True) if closing else None
        if not closing:
            self.scene.put(site.prop, self._moment.now)
        yield from self._wait(_GRASP_FRAMES)

    def _stand_in(self, qpos: Array) -> None:
        """Make ready to walk on from a pose `[36]`."""
        lowest = float(sole_points(qpos[None])[..., 2].min())
        self.floor = lowest if lowest > 0.01 else 0.0
        self.carrying = Style.holding(qpos, self.floor) if self.grasped else None
