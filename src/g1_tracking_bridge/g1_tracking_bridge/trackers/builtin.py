"""The project's own tracker: a small policy that was trained on the planner's motion."""

from pathlib import Path

import numpy as np

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.reference import Reference
from g1_model.unitree import LowCmd, LowState
from g1_tracking_bridge.trackers.base import Envelope, Tracker
from g1_tracking_bridge.trackers.builtin_cues import DRIVEN, Cues
from g1_tracking_bridge.trackers.builtin_io import (
    DAMPING,
    FORMAT_VERSION,
    OBSERVATION_SIZE,
    STIFFNESS,
    Controller,
)
from g1_tracking_bridge.trackers.policy_file import load_policy

MODEL_DIR = Path(__file__).parents[1] / "models"
POLICY_FILE = "policy.onnx"
# The envelope of a policy that records none.
WALKING = Envelope(forward=1.2, backward=0.6, sideways=0.4, yaw_rate=1.2)
_TENSORS = {"observation": OBSERVATION_SIZE, "action": DRIVEN}
_SOURCE = f"the {POLICY_FILE} that `motionbricks train tracker` writes"


class Builtin(Tracker):
    """Corrects the reference's legs and waist. The arms follow it with gravity compensated.

    Args:
        path: A policy's ONNX file, or the run's folder that holds it.
    """

    label = "built-in tracker"

    def __init__(self, path: str | Path) -> None:
        path = Path(path).expanduser()
        if path.is_dir():
            path /= POLICY_FILE
        self._session = load_policy(path, "builtin", _TENSORS, _SOURCE)
        metadata = self._session.get_modelmeta().custom_metadata_map
        version = metadata.get("format_version")
        if version != str(FORMAT_VERSION):
            raise InputError(
                f"{path} has format version {version}; this release runs version {FORMAT_VERSION}"
            )
        recorded = metadata["envelope"].split() if "envelope" in metadata else WALKING
        self.envelope = Envelope(*finite_array(recorded, (4,), f"the envelope of {path}").tolist())
        self._controller = Controller()
        self._cues: Cues | None = None

    def reset(self) -> None:
        """Forget the last actions."""
        self._controller = Controller()

    def follow(self, reference: Reference) -> None:
        """Work out the reference's share of the observation, for every frame at once."""
        if not (self._cues and self._cues.cover(reference)):
            self._cues = Cues(reference)

    def command(self, state: LowState, error: Array, now: float) -> LowCmd:
        """Run the policy once."""
        assert self._cues
        cues = self._cues.at(np.array([now]))
        sensed = state.quaternion, state.gyroscope, state.q, state.dq, error
        observation = self._controller.observe(cues, *(values[None] for values in sensed))
        (action,) = self._session.run(None, {"observation": observation})
        q, dq, tau = self._controller.act(cues, action)
        return LowCmd(state.mode_machine, q[0], dq[0], tau[0], STIFFNESS, DAMPING)
