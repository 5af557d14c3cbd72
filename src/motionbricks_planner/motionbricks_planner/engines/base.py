"""What an inference engine is."""

from collections.abc import Mapping
from typing import Protocol

from g1_model.arrays import Array
from g1_model.errors import MotionBricksError

PRECISION_KEY = "motionbricks_precision"  # In the metadata of a graph that is not all FP32.


class EngineError(MotionBricksError):
    """An engine cannot be built, loaded or run."""


class Engine(Protocol):
    """Runs one ONNX graph with fixed shapes.

    Attributes:
        name: What runs the graph, for logs and diagnostics.
        input_shapes: Each input's shape, by name. A free batch size is 1.
        metadata: The graph's metadata properties, among them `PRECISION_KEY`.
    """

    name: str
    input_shapes: dict[str, tuple[int, ...]]
    metadata: dict[str, str]

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Return every output by name. The caller owns the arrays."""
        ...
