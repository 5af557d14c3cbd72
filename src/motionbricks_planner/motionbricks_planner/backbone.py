"""The trained networks, behind an engine."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from g1_model.arrays import Array
from g1_model.errors import InputError, MotionBricksError
from g1_model.layout import GRAPH_VERSION
from g1_model.motion import Motion
from g1_model.robot import LOWER_LIMITS, UPPER_LIMITS
from motionbricks_planner.engines import Engine, load_engine
from motionbricks_planner.features import in_world, join_pose
from motionbricks_planner.inbetween import Inbetween
from motionbricks_planner.keyframe import Keyframe
from motionbricks_planner.request import Request

MODEL_DIR = Path(__file__).parent / "models"
DEFAULT_TEMPERATURE = 0.3


class Backbone:
    """Fills in the motion between keyframes."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.batch, *self._noise_shape = engine.input_shapes["noise"]

    @classmethod
    def load(cls, model: str | Path | None = None, engine: str = "auto") -> "Backbone":
        """Load an exported graph, or a folder's `backbone.onnx`; by default the shipped one."""
        path = Path(model or MODEL_DIR).expanduser()
        if path.is_dir():
            path /= "backbone.onnx"
        if not path.is_file():
            raise InputError(f"there is no model file {path}")
        loaded = load_engine(path, engine)
        version = loaded.metadata.get("motionbricks_graph_version")
        if version != str(GRAPH_VERSION):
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
        """
        noise = temperature * rng.gumbel(size=self._noise_shape) if temperature else 0
        inputs = request.tensors() | {"noise": noise}
        outputs = self.engine.run(
            {
                name: np.full(shape, inputs[name], np.float32)
                for name, shape in self.engine.input_shapes.items()
            }
        )
        count = outputs["frames"][0]
        ground, body = (outputs[name][0, :count].astype(float) for name in ("ground", "body"))
        if not np.isfinite(ground.sum() + body.sum()):
            raise MotionBricksError(f"the backbone on {self.engine.name} gave non-finite motion")
        body[:, 3:] = np.clip(body[:, 3:], LOWER_LIMITS, UPPER_LIMITS)
        return join_pose(in_world(request.origin, ground), body), outputs["contacts"][0, :count] > 0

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
