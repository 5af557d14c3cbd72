"""The general motion tracker of wbc-mjlab/wbc-g1-deploy, run from the user's copy of its policy."""

from pathlib import Path

import numpy as np
from transforms3d.quaternions import quat2mat

from g1_model.arrays import Array
from g1_model.kinematics import link_transforms
from g1_model.reference import Reference
from g1_model.robot import JOINT_COUNT, TORSO_LINK
from g1_model.unitree import DAMPING, MOTOR_KINDS, STIFFNESS, LowCmd, LowState
from g1_tracking_bridge.trackers.base import Envelope, Tracker
from g1_tracking_bridge.trackers.policy_file import load_policy

DEFAULT_JOINTS = np.array(
    [-0.1, 0, 0, 0.3, -0.2, 0] * 2
    + [0, 0, 0]
    + [0.35, 0.18, 0, 0.87, 0, 0, 0]
    + [0.35, -0.18, 0, 0.87, 0, 0, 0]
)
ACTION_SCALES = np.array([0.5183, 0.3305, 0.5596, 0.5596, 0.1281])[MOTOR_KINDS]  # [29] rad

# The policy sees neither position nor heading. Their errors go in as extra reference velocity.
_ERROR_GAINS = np.array([1.0, 1.0, 2.0])  # 1/s
_MAX_CORRECTION = np.array([0.5, 0.5, 1.0])  # m/s, m/s, rad/s
_CORRECTED = [1, 2, 6]  # Where the observation has forward, left and yaw velocity.

_TENSORS = {"obs": 132, "actions": JOINT_COUNT}
_SOURCE = "config/policy/wbc/params/policy.onnx of wbc-mjlab/wbc-g1-deploy"


class Wbc(Tracker):
    """A policy that adds a residual to the reference's joint angles.

    Args:
        path: Its ONNX file.
    """

    label = "wbc tracker"
    envelope = Envelope(forward=1.2, backward=0.6, sideways=0.4, yaw_rate=1.2)

    def __init__(self, path: str | Path) -> None:
        self._session = load_policy(Path(path).expanduser(), "wbc", _TENSORS, _SOURCE)
        self._action = np.zeros(JOINT_COUNT)

    def follow(self, reference: Reference) -> None:
        """Work out the reference's share of the observation, for every frame at once."""
        self._reference = reference
        self._features = _reference_features(reference)

    def command(self, state: LowState, error: Array, now: float) -> LowCmd:
        """Run the policy once."""
        frame = max(0.0, (now - self._reference.start) * self._reference.fps)
        rows = self._features[min(int(frame), len(self._features) - 1) :][:2]
        wanted = rows[0] + frame % 1 * (rows[-1] - rows[0])
        wanted[_CORRECTED] += (_ERROR_GAINS * error).clip(-_MAX_CORRECTION, _MAX_CORRECTION)
        gravity = -quat2mat(state.quaternion)[2]
        observation = np.concatenate(
            [wanted, state.gyroscope, gravity, state.q - DEFAULT_JOINTS, state.dq, self._action],
            dtype=np.float32,
        )
        self._action = self._session.run(["actions"], {"obs": observation[None]})[0][0]
        target = wanted[10:] + ACTION_SCALES * self._action
        return LowCmd(state.mode_machine, q=target, kp=STIFFNESS, kd=DAMPING)


def _reference_features(reference: Reference) -> Array:
    """`[T, 39]` the torso's height; its velocity, spin and gravity in its own frame; the joints."""
    torso = link_transforms(reference.qpos)[:, TORSO_LINK]
    # The rate of a transform, seen from itself, holds the spin's skew matrix and the velocity.
    rate = torso[:, :3, :3].swapaxes(1, 2) @ np.gradient(torso[:, :3], 1 / reference.fps, axis=0)
    rate[-1] = 0  # The last frame is held.
    spin = (rate[:, [2, 0, 1], [1, 2, 0]] - rate[:, [1, 2, 0], [2, 0, 1]]) / 2
    return np.hstack([torso[:, 2, 3:], rate[..., 3], spin, -torso[:, 2, :3], reference.qpos[:, 7:]])
