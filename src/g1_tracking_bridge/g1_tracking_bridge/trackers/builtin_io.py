"""The built-in policy's observations and actions, for N robots at once. Training shares this code.

A change to the meaning of any column needs a new `FORMAT_VERSION`, and a newly trained policy.
"""

import numpy as np

from g1_model import unitree
from g1_model.arrays import Array
from g1_model.kinematics import leg_transforms, pelvis_transforms, transform_points
from g1_model.robot import JOINT_COUNT, SOLE_POINTS
from g1_tracking_bridge.trackers.builtin_cues import CUE, DRIVEN, foot_features, levelled

FORMAT_VERSION = 1
OBSERVATION_SIZE = 213

# Legs and waist are stiffer than is customary: the motors' own loop has no delay, the policy has.
STIFFNESS = np.r_[[100, 100, 60, 120, 50, 30] * 2, 80, 80, 80, unitree.STIFFNESS[DRIVEN:]]
DAMPING = np.r_[[4, 5, 2.5, 5, 2.5, 1.5] * 2, 3, 3.5, 3.5, unitree.DAMPING[DRIVEN:]]
# At Unitree's gains, a 1 kg load would pull the hands down by 6 cm.
_SHOULDERS_AND_ELBOWS = np.r_[15:19, 22:26]
STIFFNESS[_SHOULDERS_AND_ELBOWS], DAMPING[_SHOULDERS_AND_ELBOWS] = 40, 1.6
ACTION_TORQUES = np.r_[[25, 25, 12, 35, 14, 5] * 2, 10, 12, 12]  # [15] N m for an action of 1
MAX_ACTION = 5.0
MAX_POSITION_ERROR = 0.3  # m; the policy is shown no more
MAX_HEADING_ERROR = 0.6  # rad

WRISTLESS = np.r_[0:19, 22:26]  # The joints whose angles the policy sees.
_STANCE_DEPTH = 0.008  # m: a sole point this much higher is e times less likely to be planted.
_SMOOTHING = 0.15  # The share of each tick in the running mean of the velocity error.
_INSTANT = 1e-7  # s over which the soles' velocities are taken.
_MOMENTS = np.reshape([0, _INSTANT], (2, 1, 1))
_EACH_FOOT = np.kron(np.eye(2), np.full(4, 0.25))  # [2, 8] the mean of its points
_SKEW = np.pad(np.cross(np.eye(3)[:, None], np.eye(3)), [(0, 0), (0, 1), (0, 1)])
_SKEW = _SKEW.swapaxes(1, 2).reshape(3, 16)
_ACTION_ANGLES = ACTION_TORQUES / STIFFNESS[:DRIVEN]


class Controller:
    """Everything around the policy's network: what goes in, what it remembers, what comes out.

    Attributes:
        actions: `[N, 2, 15]` the last action, and the one before.
    """

    def __init__(self, count: int = 1) -> None:
        self.actions = np.zeros((count, 2, DRIVEN))
        self._drift = np.zeros((count, 3))
        self._rates = np.zeros((count, 15))

    def forget(self, robots: Array) -> None:
        """Clear the memory of the robots with these indices."""
        self.actions[robots] = self._drift[robots] = self._rates[robots] = 0

    def observe(
        self, cues: Array, quaternion: Array, gyroscope: Array, q: Array, dq: Array, error: Array
    ) -> Array:
        """`[N, OBSERVATION_SIZE]` the policy's input. Call it once a tick.

        Args:
            cues: `[N, C]` from `Cues.at`.
            quaternion: `[N, 4]` as in `LowState`, like the next three.
            gyroscope: `[N, 3]`.
            q: `[N, 29]`.
            dq: `[N, 29]`.
            error: `[N, 3]` as for `Tracker.command`.
        """
        count = len(cues)
        pelvis = pelvis_transforms(levelled(np.hstack([np.zeros((count, 3)), quaternion])))
        soles, sole_velocities = _sole_motion(pelvis, gyroscope, q, dq)
        feet, lifts = foot_features(soles)
        # Leg odometry: the lowest sole points are taken to be at rest on the floor.
        floor = soles[..., 2].min(axis=1, keepdims=True)
        weights = np.exp((floor - soles[..., 2]) / _STANCE_DEPTH)[:, None]
        velocity = -(weights @ sole_velocities)[:, 0] / weights.sum(axis=2)
        velocity_error = velocity - cues[:, CUE["velocity"]]
        self._drift += _SMOOTHING * (velocity_error - self._drift)

        joints, speeds = cues[:, CUE["joints"]], cues[:, CUE["speeds"]][:, :DRIVEN]
        spin_error, speed_error = gyroscope - cues[:, CUE["spin"]], dq[:, :DRIVEN] - speeds
        rates, earlier = np.concatenate([spin_error, speed_error[:, :12]], 1), self._rates
        self._rates = rates
        distance = np.maximum(np.hypot(error[:, :1], error[:, 1:2]), MAX_POSITION_ERROR)
        return np.concatenate(
            [
                cues[:, : CUE["joints"].start + DRIVEN],
                speeds[:, :12],
                cues[:, CUE["future"]],
                pelvis[:, 2, :3] - cues[:, CUE["up"]],
                (q - joints).take(WRISTLESS, axis=1),
                rates,
                speed_error[:, 12:],
                earlier,
                feet - cues[:, CUE["feet"]],
                lifts - floor - cues[:, CUE["lifts"]],
                (_EACH_FOOT @ sole_velocities).reshape(count, 6),
                -floor - cues[:, CUE["height"]],
                velocity_error,
                self._drift,
                # Any spot will do for a stance, and chasing one costs extra steps.
                error[:, :2] * (MAX_POSITION_ERROR / distance) * cues[:, CUE["stepping"]],
                error[:, 2:].clip(-MAX_HEADING_ERROR, MAX_HEADING_ERROR),
                cues[:, CUE["stepping"]],
                self.actions.reshape(count, -1),
            ],
            axis=1,
            dtype=np.float32,
        )

    def act(self, cues: Array, action: Array) -> tuple[Array, Array, Array]:
        """The `q`, `dq` and `tau` of a `LowCmd`, each `[N, 29]`, for an action `[N, 15]`."""
        action = action.clip(-MAX_ACTION, MAX_ACTION)
        # In a stance the hands may be at work, and the waist is more exact when it is left alone.
        action[:, 12:] *= cues[:, CUE["stepping"]]
        self.actions[:, 1] = self.actions[:, 0]
        self.actions[:, 0] = action
        q, dq, tau = cues[:, CUE["feed_forward"]].reshape(-1, 3, JOINT_COUNT).swapaxes(0, 1).copy()
        q[:, :DRIVEN] += action * _ACTION_ANGLES
        return q, dq, tau


def _sole_motion(pelvis: Array, gyroscope: Array, q: Array, dq: Array) -> tuple[Array, Array]:
    """Sole points and their velocities, each `[N, 8, 3]`, about a pelvis `[N, 4, 4]` at rest."""
    moved = pelvis + _MOMENTS[..., None] * (pelvis @ (gyroscope @ _SKEW).reshape(-1, 4, 4))
    angles = q[:, :12] + _MOMENTS * dq[:, :12]
    feet = leg_transforms(moved.reshape(-1, 4, 4), angles.reshape(-1, 12))[:, :, -1]
    now, later = transform_points(feet, SOLE_POINTS).reshape(2, -1, 8, 3)
    return now, (later - now) / _INSTANT
