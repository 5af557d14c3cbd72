"""Inference engines."""

import logging
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from g1_model.errors import UnknownNameError
from motionbricks_planner.engines.base import PRECISION_KEY, Engine, EngineError
from motionbricks_planner.engines.cache import checked_engine
from motionbricks_planner.engines.onnx_runtime import OnnxRuntimeEngine

__all__ = ["ENGINES", "Engine", "EngineError", "load_engine", "wants_tensorrt"]

ENGINES = ("auto", "onnxruntime", "tensorrt")
_log = logging.getLogger(__name__)


def wants_tensorrt(name: str) -> bool:
    """Whether the engine called `name` means TensorRT on this machine."""
    # A folder of type stubs has that name too, but no origin.
    installed = getattr(find_spec("tensorrt"), "origin", None) is not None
    return name == "tensorrt" or (name == "auto" and installed)


def load_engine(path: Path, name: str = "auto") -> Engine:
    """Load the graph at `path` on the engine called `name`.

    `auto` takes TensorRT where it is installed and agrees with ONNX Runtime. If it is installed
    and fails, `auto` warns and takes ONNX Runtime, where `tensorrt` raises `EngineError`. An INT8
    graph runs only on ONNX Runtime.
    """
    if name not in ENGINES:
        raise UnknownNameError("engine", name, ENGINES)
    reference = OnnxRuntimeEngine(path)
    int8 = reference.metadata[PRECISION_KEY] == "int8"
    if not wants_tensorrt(name) or (int8 and name == "auto"):
        return reference
    try:
        if int8:
            raise EngineError(f"{path} is in INT8, for the CPU; give it the FP32 or FP16 file")
        return _load_tensorrt(path, reference)
    except Exception as error:  # A broken GPU stack can raise anything.
        if name == "tensorrt":
            raise EngineError(f"cannot use TensorRT: {error}") from error
        _log.warning("WARNING: planning on ONNX Runtime, since TensorRT failed: %s", error)
        return reference


def _load_tensorrt(path: Path, reference: Engine) -> Engine:
    try:
        if not wants_tensorrt("auto"):
            raise ImportError("tensorrt is not installed")
        version = import_module("tensorrt").__version__
        if [int(part) for part in re.findall(r"\d+", version)] < [10, 3]:
            raise EngineError(f"version {version} is installed; 10.3 or later is needed")
        from motionbricks_planner.engines.tensorrt_compiler import TensorRtCompiler
    except ImportError as error:
        raise EngineError(
            f"{error}; it needs tensorrt and cuda-python 12.6.2 or later, see docs/jetson.md"
        ) from error
    return checked_engine(path, TensorRtCompiler(), reference)
