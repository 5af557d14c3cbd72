"""Writes the timeline: each intent, move or clip becomes motion that joins what is under way."""

from dataclasses import replace

import numpy as np

from g1_model.arrays import Array
from g1_model.kinematics import sole_points
from g1_model.layout import END_FRAMES, POSTURE_COLUMNS
from g1_model.motion import FPS
from g1_model.pose import (
    frame_change,
    ground_pose,
    in_world,
    interpolate,
    placed,
    split_pose,
    wrap_angle,
)
from g1_model.robot import WAIST
from motionbricks_planner.backbone import Backbone
from motionbricks_planner.locomotion import PLAN_FRAMES, Arrival, Drive, key_rows, keyframes
from motionbricks_planner.objects import Move
from motionbricks_planner.splice import splice
from motionbricks_planner.style import Style
from motionbricks_planner.timeline import FRAME, Timeline

_REPLAN_FRAMES = 8  # A plan is replaced after so many, which leaves 1.3 s ahead at the least.
_SHORTEST_PLAN = 16
_TEMPERATURE = 0.1  # Low: the likeliest gait is the easiest to track.
_PAST_FRAMES = 16  # Enough to see the present swing's start.
# m, m and rad by which the robot may be off its timeline.
_SLACK, _NO_SLACK = np.array([0.3, 0.3, 0.6]), np.array([0.003, 0.003, 0.005])


class Composer:
    """Frames are numbered at 30 fps. A `seam` is the last that must not change.

    Attributes:
        timeline: What has been planned.
        intent: What it was planned for.
        style: What it was planned in.
    """

    timeline: Timeline
    intent: Drive | Arrival
    style: Style

    def __init__(self, backbone: Backbone, seed: int) -> None:
        self._backbone, self._rng = backbone, np.random.default_rng(seed)
        self._seam = 0
        self._keys: Array = np.zeros(0, int)  # The frames at which the last walk had keyframes.

    def rests_by(self, frame: float) -> bool:
        """Whether the motion has come to its end by this frame."""
        return isinstance(self.intent, Arrival) and self.intent.end <= frame

    def keyframes(self, after: float) -> Array:
        """`[K, 3]` m: where the keyframes of a walk want the pelvis, beyond the frame `after`."""
        keys = [self.timeline.at(key) for key in self._keys if after < key <= self.timeline.last]
        return np.reshape([[*key["path"][:2], key["posture"][0]] for key in keys], (-1, 3))

    def past(self, seam: int) -> Array:
        """The timeline's frames that lead up to the seam."""
        return self.timeline.between(seam - _PAST_FRAMES + 1, seam + 1)

    def stand(self, pose: Array, frame: int, style: Style, floor: float) -> None:
        """Begin anew in a stance at the ground pose `[3]`, on a floor at that height, m."""
        frames = np.zeros(1, FRAME)
        frames["qpos"], frames["path"] = placed(style.stance, pose), pose
        frames["qpos"][:, 2] += floor
        frames["contacts"], frames["posture"] = True, style.postures[0]
        self.timeline = Timeline(frame, frames)
        self.intent = Arrival(pose, frame - PLAN_FRAMES, frame)
        self._seam, self.style = frame, style

    def hold_last(self, frame: int) -> None:
        """Begin anew in the pose that the timeline ends with."""
        self.timeline = Timeline(frame, self.timeline.frames[-1:])
        self.intent = Arrival(self.timeline.at(frame)["path"], frame, frame, tries=0)

    def walk(self, intent: Drive | Arrival, seam: int, style: Style, floor: float) -> None:
        """Replan, if the intent or the style has changed or the plan is old."""
        count = intent.end - seam if isinstance(intent, Arrival) else PLAN_FRAMES
        old = seam - self._seam >= _REPLAN_FRAMES and count >= _SHORTEST_PLAN
        if not old and intent.same_as(self.intent) and style is self.style:
            return
        first = seam - _PAST_FRAMES + 1
        frames = self.timeline.between(first, seam + count + 1)
        frames["qpos"][:, 2] -= floor  # The backbone knows only a floor at 0.
        past, planned = frames[:_PAST_FRAMES], frames[_PAST_FRAMES - 1 :]
        future = intent.follow(planned, seam)
        stance = intent.pose if isinstance(intent, Arrival) else None
        request = keyframes(past, future, style, stance)
        qpos, contacts = self._backbone.generate(request, self._rng, _TEMPERATURE)
        future = future[1:]
        future["qpos"], future["contacts"] = qpos[END_FRAMES:], contacts[END_FRAMES:]
        if style.rigid:
            future["qpos"][:, 7 + WAIST.start :] = style.stance[7 + WAIST.start :]
        splice(past, planned[1:], future, stance is not None)
        frames[_PAST_FRAMES:] = future
        frames["qpos"][:, 2] += floor
        self.timeline, self.intent = Timeline(first, frames), intent
        self._seam, self.style, self._keys = seam, style, seam + key_rows(count + 1)

    def move(self, move: Move, seam: int) -> None:
        """Go to an interaction's key pose."""
        future = np.zeros(move.frames, FRAME)
        future["qpos"], future["contacts"] = move.fill(
            self.past(seam)["qpos"][-END_FRAMES:],
            lambda request: self._backbone.generate(request, self._rng, _TEMPERATURE)[0],
        )
        ground, body = split_pose(future["qpos"])
        body[:, 0] -= sole_points(future["qpos"][-1:])[..., 2].min()
        future["path"], future["posture"] = ground, body[:, POSTURE_COLUMNS]
        self.perform(future, seam)

    def perform(self, future: Array, seam: int) -> None:
        """Go on with finished timeline frames, which end at rest."""
        self.timeline = Timeline(seam - _PAST_FRAMES + 1, np.concatenate([self.past(seam), future]))
        self.intent = Arrival(future["path"][-1], seam, self.timeline.last, tries=0)
        self._keys = self._keys[:0]

    def take_up(self, robot: Array, seen: float, exactly: bool) -> None:
        """Move the timeline onto a robot that has been pushed or held back.

        The bridge takes such a move for a change of frame, so it does not disturb the robot.

        Args:
            robot: `[3]` its ground pose.
            seen: When it was there, s.
            exactly: Leave no slack, as before a reach for an object.
        """
        timeline = self.timeline
        planned = ground_pose(interpolate(timeline.frames["qpos"], seen * FPS - timeline.first))
        gap = robot - planned
        gap[2] = wrap_angle(gap[2])
        sizes = np.array([np.hypot(*gap[:2])] * 2 + [abs(gap[2])])
        if (sizes > (_NO_SLACK if exactly else _SLACK)).any():
            kept = 0 if exactly else (_SLACK / (sizes + 1e-9)).clip(max=1)
            change = frame_change(planned, planned + gap * (1 - kept))
            self.timeline = timeline.moved(change)
            if isinstance(self.intent, Arrival):
                self.intent = replace(self.intent, pose=in_world(change, self.intent.pose))
