"""The motion that the tracker is to follow, kept on the robot and in the odometry frame."""

import math
from dataclasses import replace

import numpy as np

from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.pose import frame_change, ground_pose
from g1_model.reference import Reference
from g1_model.robot import QPOS_SIZE, STANCE_JOINTS
from g1_tracking_bridge.guard import check_joinable, checked_reference
from g1_tracking_bridge.locator import Locator, heading_of
from g1_tracking_bridge.trackers import Tracker
from g1_tracking_bridge.transitions import (
    BRAKE_TIME,
    Engagement,
    ends_still,
    is_still,
    moved,
    standing,
    stopping,
)

REFERENCE_TIMEOUT = 0.45  # s without an accepted reference
# How far the plan may be from a robot that was pushed or blocked, so that it never hurries after.
LEASH, STILL_LEASH, YAW_LEASH = 0.3, 0.02, 0.6  # m, m while the plan is still, rad
_STILL_AHEAD = 0.3  # s


class Course:
    """Holds the plan, and hands the tracker every change of it. Each `now` is in seconds.

    Attributes:
        plan: What the tracker follows.
        robot: Where the robot is.
    """

    def __init__(self, tracker: Tracker, leash: bool) -> None:
        self.plan = standing(np.zeros(3), STANCE_JOINTS, 0.0)
        self.robot = Locator()
        self._tracker = tracker
        self._leash = leash and not tracker.kinematic
        self._accepted: Reference | None = None  # The planner's last, in its first one's frame.
        self._accepted_time = 0.0
        self._refusal = ""
        self._engagement = Engagement(0.0, np.zeros(3), np.zeros(QPOS_SIZE))
        self._sampled: tuple[float, Array] | None = None

    def target(self, time: float) -> Array:
        """`[36]` the plan's pose at `time`. A tick asks for it several times; do not change it."""
        if self._sampled is None or self._sampled[0] != time:
            self._sampled = time, self.plan.sample(time)
        return self._sampled[1]

    def error(self, now: float) -> Array:
        """`[3]` the plan minus the robot, as that sees it: forward, left (m) and heading (rad)."""
        target = self.target(now)
        return np.array(
            self.robot.offset_to(target.item(0), target.item(1), heading_of(target[3:7]))
        )

    def locate(self, quaternion: Array, now: float) -> None:
        """Take in the IMU's wxyz `[4]`."""
        change = self.robot.update(heading_of(quaternion), self.target(now)[:2], now)
        if change is not None:  # The frame has moved and the robot has not: do not chase it.
            self._engagement = self._engagement.moved(change)
            self._follow(moved(self.plan, change))

    def stand(self, joints: Array, now: float) -> None:
        """Go from the measured `joints` `[29]` to the stance, where the robot is."""
        self._accepted = None
        self._follow(standing(self.robot.pose, joints, now))

    def accept(self, reference: Reference, now: float) -> None:
        """Follow `reference`, or raise `InputError` and go on with the last good one."""
        try:
            reference = checked_reference(reference, self._accepted, now)
            if self._accepted is None:
                held = self.plan.sample(now)
                check_joinable(reference.sample(now), held)
                held[:2] = self.robot.pose[:2]
                self._engagement = Engagement.begin(reference, held, now)
        except InputError as error:
            self._refusal = f"reference refused: {error}"
            raise InputError(self._refusal) from error
        self._accepted, self._accepted_time, self._refusal = reference, now, ""
        plan = self._engagement.apply(reference)
        self._follow(self._leashed(plan, now) if self._leash else plan)

    def lapse(self, now: float) -> str:
        """Why the planner's references can be followed no longer, or ""."""
        if now - self._accepted_time > REFERENCE_TIMEOUT:
            return self._refusal or "the planner's references stopped"
        if self.plan.end - now < BRAKE_TIME and not ends_still(self.plan):
            return "the reference ran out in mid-motion"
        return ""

    def stop(self, now: float, upright: bool = False) -> None:
        """Leave the planner's reference, as `stopping` does."""
        self._accepted = None
        self._follow(stopping(self.plan, now, upright))

    def shift(self, seconds: float) -> None:
        """Move the plan onto a clock that has jumped."""
        self._follow(replace(self.plan, start=self.plan.start + seconds))

    def _leashed(self, plan: Reference, now: float) -> Reference:
        target = ground_pose(plan.sample(now))
        away = target - self.robot.pose
        distance, turn = math.hypot(*away[:2]), math.remainder(away[2], math.tau)
        still = distance > STILL_LEASH and is_still(plan, now, now + _STILL_AHEAD)
        length = STILL_LEASH if still else LEASH
        if distance <= length and abs(turn) <= YAW_LEASH:
            return plan
        slack = np.r_[
            away[:2] * length / max(distance, length), np.clip(turn, -YAW_LEASH, YAW_LEASH)
        ]
        change = frame_change(target, self.robot.pose + slack)
        self._engagement = self._engagement.moved(change)
        return moved(plan, change)

    def _follow(self, plan: Reference) -> None:
        self.plan, self._sampled = plan, None
        self._tracker.follow(plan)
