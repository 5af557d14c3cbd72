"""The `sonic:PATH` tracker: SONIC's encoder and decoder, run in this process."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from g1_model.arrays import Array
from g1_model.isaaclab import FROM_ISAACLAB, TO_ISAACLAB
from g1_model.pose import heading, yaw_rotation
from g1_model.reference import Reference
from g1_model.robot import JOINT_COUNT
from g1_model.unitree import DAMPING, STIFFNESS, TORQUE_LIMITS, LowCmd, LowState
from g1_tracking_bridge.locator import heading_of
from g1_tracking_bridge.trackers import sonic_rows
from g1_tracking_bridge.trackers.base import Tracker
from g1_tracking_bridge.trackers.policy_file import load_policy
from g1_tracking_bridge.trackers.sonic_files import (
    CONFIG,
    DECODER,
    ENCODER,
    FRAMES,
    REPOSITORY,
    model_folder,
    read_layout,
)
from g1_tracking_bridge.trackers.sonic_wire import ROW_TIME

DEFAULT_JOINTS = np.array(
    [-0.312, 0, 0, 0.669, -0.363, 0] * 2
    + [0, 0, 0]
    + [0.2, 0.2, 0, 0.6, 0, 0, 0]
    + [0.2, -0.2, 0, 0.6, 0, 0, 0]
)
# SONIC was trained for a G1 whose hip pitch has the knee's drive.
_DRIVES = np.arange(JOINT_COUNT)
_DRIVES[[0, 6]] = 3
_STIFFNESS, _DAMPING = STIFFNESS[_DRIVES], DAMPING[_DRIVES]
_ACTION_SCALES = TORQUE_LIMITS[_DRIVES] / (4 * _STIFFNESS)  # [29] rad

_TOKEN_SIZE = 64
# A tick's history: gyroscope, joint angles, joint speeds, the action before, gravity.
_SENSES = (3, JOINT_COUNT, JOINT_COUNT, JOINT_COUNT, 3)


class SonicPolicy(Tracker):
    """Encodes the reference's future as a token, and decodes that with the robot's past.

    Args:
        path: As for `model_folder`.
    """

    label = "SONIC, in process"
    envelope = sonic_rows.ENVELOPE

    def __init__(self, path: str) -> None:
        folder = model_folder(path)
        self._layout = read_layout(folder / CONFIG)
        source = f"the file of {REPOSITORY} that goes with this {CONFIG}"
        encoder = {"obs_dict": self._layout.width, "encoded_tokens": _TOKEN_SIZE}
        decoder = {"obs_dict": _TOKEN_SIZE + FRAMES * sum(_SENSES), "action": JOINT_COUNT}
        self._encoder = load_policy(folder / ENCODER, "SONIC encoder", encoder, source)
        self._decoder = load_policy(folder / DECODER, "SONIC decoder", decoder, source)
        self.reset()

    def reset(self) -> None:
        """Begin with the history that NVIDIA's deployment begins with."""
        self._history = [np.zeros((FRAMES, size)) for size in _SENSES]  # Oldest first.
        self._history[-1][:, 2] = 1  # What it makes of gravity with a quaternion of zeros.
        self._action = np.zeros(JOINT_COUNT)  # In IsaacLab's order.

    def follow(self, reference: Reference) -> None:
        """Take a new future."""
        self._reference = reference

    def command(self, state: LowState, error: Array, now: float) -> LowCmd:
        """Run both networks once. They see the heading's error, but not the position's."""
        pelvis = Rotation.from_quat(state.quaternion, scalar_first=True)
        turn = heading_of(state.quaternion) + error[2] - heading(self._reference.sample(now))
        (token,) = self._encoder.run(None, {"obs_dict": self._future(pelvis, turn, now)})
        senses = (
            state.gyroscope,
            (state.q - DEFAULT_JOINTS)[TO_ISAACLAB],
            state.dq[TO_ISAACLAB],
            self._action,
            -pelvis.as_matrix()[2],
        )
        self._history = [
            np.vstack([past[1:], sense]) for past, sense in zip(self._history, senses, strict=True)
        ]
        observation = np.concatenate([token, *self._history], axis=None, dtype=np.float32)
        self._action = self._decoder.run(None, {"obs_dict": observation[None]})[0][0]
        target = DEFAULT_JOINTS + _ACTION_SCALES * self._action[FROM_ISAACLAB]
        return LowCmd(state.mode_machine, q=target, kp=_STIFFNESS, kd=_DAMPING)

    def _future(self, pelvis: Rotation, turn: float, now: float) -> Array:
        """`[1, width]` the encoder's input. Its mode is 0, and so is all that other modes read."""
        layout = self._layout
        times = now + np.arange(FRAMES) * layout.stride * ROW_TIME
        rows = sonic_rows.sampled(self._reference, times, turn)
        if layout.level:
            x, y, _ = pelvis.as_matrix()[:, 0]
            pelvis = yaw_rotation(math.atan2(y, x))
        relative = pelvis.inv() * Rotation.from_quat(rows.quaternions, scalar_first=True)
        observation = np.zeros((1, layout.width), np.float32)
        observation[0, layout.joints] = rows.joints[:, TO_ISAACLAB].ravel()
        observation[0, layout.speeds] = rows.speeds[:, TO_ISAACLAB].ravel()
        observation[0, layout.rotations] = relative.as_matrix()[..., :2].ravel()
        return observation
