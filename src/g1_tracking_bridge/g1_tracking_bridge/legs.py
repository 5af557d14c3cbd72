"""What the legs tell: the weight on each foot, and how far the robot has walked."""

import numpy as np
from transforms3d.quaternions import quat2mat

from g1_model.arrays import Array
from g1_model.kinematics import SKELETON, leg_transforms, pelvis_transforms, transform_points
from g1_model.pose import placed
from g1_model.robot import MODEL, SOLE_POINTS
from g1_model.unitree import LowState
from g1_tracking_bridge.locator import heading_of

WEIGHT = 9.81 * sum(inertia.mass for inertia in MODEL.inertias)  # N
_LEG_AXES = np.eye(3)[SKELETON.axes[:6]]
_STRAIGHT_KNEE = 1e-5  # Keeps the force finite where a straight knee does not feel it.
_CONTACT_DEPTH = 0.004  # m: a sole point this much higher is e times less likely to be planted.
_FOOT_DEPTH = 0.002  # m: the same for a whole foot, where the torques tell nothing.
_SMOOTHING_TIME = 0.04  # s, of the velocity


def _legs(sensed: LowState) -> Array:
    """`[2, 6, 4, 4]` the legs' links about the pelvis, in the IMU's world frame."""
    pelvis = pelvis_transforms(np.concatenate([np.zeros(3), sensed.quaternion])[None])
    return leg_transforms(pelvis, sensed.q[None, :12])[0]


def _loads(legs: Array, tau: Array) -> Array:
    axes = np.einsum("ljab,jb->lja", legs[..., :3, :3], _LEG_AXES)
    levers = legs[:, -1:, :3, 3] - legs[..., :3, 3]
    # [2, 6, 6] each joint's torque, for a unit force and moment at the ankle.
    effect = np.concatenate([np.cross(axes, levers), axes], axis=-1)
    across = effect.swapaxes(1, 2)
    normal = across @ effect + _STRAIGHT_KNEE * np.eye(6)
    return -np.linalg.solve(normal, across @ tau[:12].reshape(2, 6, 1))[:, 2, 0] / WEIGHT


def foot_loads(sensed: LowState) -> Array:
    """`[2]` the share of the robot's weight that each leg's motors hold up."""
    return _loads(_legs(sensed), sensed.tau)


class LegOdometry:
    """Follows the pelvis by taking the loaded sole points to be at rest.

    The frame begins under the pelvis, along its heading. Heading is the IMU's, and drifts with it.

    Attributes:
        qpos: `[36]` the robot's pose. Its height is that above the lowest sole point.
        twist: `[6]` the pelvis's linear (m/s) and angular (rad/s) velocity, in its own frame.
    """

    def __init__(self, sensed: LowState) -> None:
        self._origin = (0.0, 0.0, -heading_of(sensed.quaternion))
        self._position, self._velocity = np.zeros(3), np.zeros(3)
        self._soles, self._support = self._contacts(sensed)
        self.update(sensed, _SMOOTHING_TIME)

    def update(self, sensed: LowState, elapsed: float) -> None:
        """Take in a state that was sensed `elapsed` s after the last."""
        soles, support = self._contacts(sensed)
        weights = support * self._support
        step = weights @ (self._soles - soles) / weights.sum()
        self._soles, self._support = soles, support
        self._position += step
        self._position[2] = -soles[:, 2].min()
        self._velocity += (step - self._velocity * elapsed) / max(elapsed, _SMOOTHING_TIME)
        self.qpos = placed(np.r_[self._position, sensed.quaternion, sensed.q], self._origin)
        self.twist = np.r_[self._velocity @ quat2mat(sensed.quaternion), sensed.gyroscope]

    @staticmethod
    def _contacts(sensed: LowState) -> tuple[Array, Array]:
        """The sole points `[8, 3]` about the pelvis, and how surely each is planted `[8]`."""
        legs = _legs(sensed)
        soles = transform_points(legs[:, -1], SOLE_POINTS)
        lowest = soles[..., 2].min(axis=1, keepdims=True)
        feet = _loads(legs, sensed.tau).clip(0, 1)[:, None] ** 2
        feet += 0.01 * np.exp((lowest.min() - lowest) / _FOOT_DEPTH)
        points = np.exp((lowest - soles[..., 2]) / _CONTACT_DEPTH)
        return soles.reshape(8, 3), (feet * points / points.sum(axis=1, keepdims=True)).ravel()
