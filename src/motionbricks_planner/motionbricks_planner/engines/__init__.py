"""Inference engines."""

from pathlib import Path

from g1_model.errors import UnknownNameError
from motionbricks_planner.engines.base import Engine
from motionbricks_planner.engines.onnx_runtime import OnnxRuntimeEngine

__all__ = ["ENGINES", "Engine", "load_engine"]

ENGINES = ("auto", "onnxruntime")


def load_engine(path: Path, name: str = "auto") -> Engine:
    """Load the graph at `path` on the engine called `name`."""
    if name not in ENGINES:
        raise UnknownNameError("engine", name, ENGINES)
    return OnnxRuntimeEngine(path)
