"""Where the robot is on the floor plan, from its IMU and from odometry while there is any."""

import math

import numpy as np

from g1_model.arrays import Array
from g1_model.pose import frame_change

ODOMETRY_TIMEOUT = 0.3  # s
MAX_ODOMETRY_STEP = 0.5  # m or rad between samples; more is a change of frame, not motion


def heading_of(quaternion: Array) -> float:
    """As `g1_model.pose.heading` for one wxyz `[4]`, in a tenth of its time."""
    w, _, _, z = quaternion.tolist()
    return math.remainder(2 * math.atan2(z, w), math.tau)


class Locator:
    """Takes heading from the IMU at every tick, and corrects it and position by odometry.

    Attributes:
        pose: `[3]` the pelvis's x, y (m) and heading (rad) in the odometry frame.
    """

    def __init__(self) -> None:
        self.pose = np.zeros(3)
        self._imu_to_odometry = 0.0  # rad
        self._sample: Array | None = None
        self._sample_time = -math.inf
        self._located = False

    def observe(self, odometry: Array, now: float) -> None:
        """Keep a ground pose `[3]` for the next `update`."""
        self._sample, self._sample_time = odometry, now

    def update(self, imu_heading: float, expected: Array, now: float) -> Array | None:
        """Bring `pose` up to date.

        Args:
            imu_heading: rad, from any zero.
            expected: `[2]` m: where the robot is taken to be while there is no odometry.
            now: The time, s.

        Returns:
            Where odometry has just begun, resumed or jumped, the `origin` `[3]` for `placed` that
            takes the old frame to the new. Otherwise None.
        """
        fresh = abs(now - self._sample_time) < ODOMETRY_TIMEOUT
        sample, self._sample = self._sample, None
        x, y = (self.pose[:2] if self._located else expected).tolist()
        self.pose = np.array([x, y, imu_heading + self._imu_to_odometry])
        if sample is None or not fresh:
            self._located &= fresh
            return None
        step = max(map(abs, self.offset_to(*sample.tolist())))
        continuous = self._located and step < MAX_ODOMETRY_STEP
        change = None if continuous else frame_change(self.pose, sample)
        self.pose, self._imu_to_odometry, self._located = sample, sample[2] - imu_heading, True
        return change

    def offset_to(self, x: float, y: float, yaw: float) -> tuple[float, float, float]:
        """A ground pose as the robot sees it: forward, left (m) and heading (rad)."""
        own_x, own_y, own_yaw = self.pose.tolist()
        x, y, cos, sin = x - own_x, y - own_y, math.cos(own_yaw), math.sin(own_yaw)
        return cos * x + sin * y, cos * y - sin * x, math.remainder(yaw - own_yaw, math.tau)
