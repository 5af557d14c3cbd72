"""The trained networks, behind an engine."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from g1_model.arrays import Array
from g1_model.errors import InputError, MotionBricksError
from g1_model.layout import GRAPH_VERSION
from g1_model.motion import Motion
from g1_model.pose import in_world, join_pose
from g1_model.robot import LOWER_LIMITS, UPPER_LIMITS
from motionbricks_planner.engines import Engine, load_engine, wants_tensorrt
from motionbricks_planner.engines.self_check import graph_for
from motionbricks_planner.inbetween import Inbetween
from motionbricks_planner.keyframe import Keyframe
from motionbricks_planner.nvidia import NvidiaGraph, check_joint_order
from motionbricks_planner.request import Request

MODEL_DIR = Path(__file__).parent / "models"
DEFAULT_TEMPERATURE = 0.3


def model_file(model: str | Path | None) -> Path:
    """The file that `model` names: itself, a folder's `backbone.onnx`, or the shipped one."""
    path = Path(model or MODEL_DIR).expanduser()
    if path.is_dir():
        path /= "backbone.onnx"
    if not path.is_file():
        raise InputError(f"there is no model file {path}")
    return path


class Backbone:
    """Fills in the motion between keyframes.

    Attributes:
        mid_keyframes: Whether the model takes keyframes before its last four frames, and hands and
            feet. NVIDIA's does not.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine, self._graph = engine, graph_for(engine.input_shapes)
        self.mid_keyframes = self._graph.mid_keyframes

    @classmethod
    def load(cls, model: str | Path | None = None, engine: str = "auto") -> "Backbone":
        """Load an exported graph, a folder's `backbone.onnx`, or NVIDIA's G1 file.

        The default is the shipped model: in FP32 for TensorRT, and otherwise in INT8.
        """
        if not model and not wants_tensorrt(engine):
            model = MODEL_DIR / "backbone_int8.onnx"
        path = model_file(model)
        loaded = load_engine(path, engine)
        version = loaded.metadata.get("motionbricks_graph_version")
        if set(loaded.input_shapes) == NvidiaGraph.INPUTS:
            check_joint_order(path)
        elif version is None:
            raise InputError(
                f"{path} has no graph version, so `motionbricks export` did not write it, and it "
                f"is not NVIDIA's G1 model either: its inputs are {', '.join(loaded.input_shapes)}"
            )
        elif version != str(GRAPH_VERSION):
            raise InputError(
                f"{path} has graph version {version}; this release runs version {GRAPH_VERSION}, "
                "which `motionbricks export` writes"
            )
        return cls(loaded)

    def generate(
        self, request: Request, rng: np.random.Generator, temperature: float
    ) -> tuple[Array, Array]:
        """Return qpos `[T, 36]` and contacts `[T, 4]` as the networks make them, not cleaned up.

        Args:
            request: The constraints.
            rng: Draws the sampling noise.
            temperature: 0 takes the likeliest tokens, and 1 samples them as predicted.

        Raises:
            InputError: If the model cannot express a keyframe.
        """
        outputs = self.engine.run(self._graph.inputs(request, rng, temperature))
        ground, body, contacts = self._graph.motion(request, outputs)
        if not np.isfinite(ground.sum() + body.sum()):
            raise MotionBricksError(f"the backbone on {self.engine.name} gave non-finite motion")
        body[:, 3:] = np.minimum(np.maximum(body[:, 3:], LOWER_LIMITS), UPPER_LIMITS)
        return join_pose(in_world(request.origin, ground), body), contacts

    def inbetween(
        self,
        context: ArrayLike,
        target: ArrayLike | Sequence[Keyframe],
        frames: int | None = None,
        seed: int = 0,
        temperature: float = DEFAULT_TEMPERATURE,
    ) -> Motion:
        """Generate the motion from `context` through `target`, with clean contacts.

        Args:
            context: `[4, 36]` poses in the world at 30 fps. The motion begins with them.
            target: `[4, 36]` poses that it ends with, or keyframes.
            frames: Its length, 12 to 64, with context and target; by default the model chooses.
            seed: The same seed gives the same motion.
            temperature: How much seeds differ, from 0 to about 1.

        Raises:
            InputError: Also when a hand or foot cannot get within 5 cm of its keyframe.
        """
        if not 0 <= temperature < np.inf or seed < 0:
            raise InputError(f"temperature {temperature} and seed {seed} must be 0 or more")

        def generate(request: Request) -> tuple[Array, Array]:
            return self.generate(request, np.random.default_rng(seed), temperature)

        return Motion(Inbetween(context, target, frames).solve(generate))
