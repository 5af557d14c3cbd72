"""Runs a TensorRT plan, with its copies, as one CUDA graph."""

import logging
from collections.abc import Mapping

import numpy as np
import tensorrt as trt

from g1_model.arrays import Array
from motionbricks_planner.engines.base import EngineError
from motionbricks_planner.engines.gpu import Buffer, Stream

LOGGER = trt.Logger(trt.Logger.WARNING)  # It must outlive every other TensorRT object.
_log = logging.getLogger(__name__)


class TensorRtEngine:
    """TensorRT on the GPU. One thread at a time may use it.

    Attributes:
        graph: The CUDA graph that a run replays, or None if it could not be captured.
    """

    name = "tensorrt"

    def __init__(self, plan: bytes, metadata: dict[str, str]) -> None:
        self._runtime = trt.Runtime(LOGGER)
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        if self._engine is None:
            raise EngineError("TensorRT cannot load the plan; its log says why")
        self._context = self._engine.create_execution_context()
        if self._context is None:
            raise EngineError("TensorRT cannot make an execution context; its log says why")
        self._stream = Stream()
        self._inputs = self._bind(trt.TensorIOMode.INPUT)
        self._outputs = self._bind(trt.TensorIOMode.OUTPUT)
        self.input_shapes = {name: buffer.host.shape for name, buffer in self._inputs.items()}
        self.metadata = metadata
        # TensorRT sets itself up in its first run, which therefore cannot be captured.
        self._enqueue()
        self._stream.wait()
        self.graph: object | None = None
        try:
            self.graph = self._stream.capture(self._enqueue)
        except EngineError as error:
            _log.warning("WARNING: TensorRT runs without a CUDA graph, which is slower: %s", error)

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Return every output by name."""
        for name, buffer in self._inputs.items():
            np.copyto(buffer.host, inputs[name])
        if self.graph is None:
            self._enqueue()
        else:
            self._stream.replay(self.graph)
        self._stream.wait()
        return {name: buffer.host.copy() for name, buffer in self._outputs.items()}

    def _bind(self, mode: trt.TensorIOMode) -> dict[str, Buffer]:
        """Give each input, or each output, a buffer for good."""
        engine, buffers = self._engine, {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            if engine.get_tensor_mode(name) != mode:
                continue
            shape = engine.get_tensor_shape(name)[:]
            if min(shape) < 1:
                raise EngineError(f"{name} has the shape {list(shape)}, which is not fixed")
            buffers[name] = self._stream.allocate(shape, trt.nptype(engine.get_tensor_dtype(name)))
            if not self._context.set_tensor_address(name, buffers[name].device):
                raise EngineError(f"TensorRT refused the buffer of {name}; its log says why")
        return buffers

    def _enqueue(self) -> None:
        for buffer in self._inputs.values():
            self._stream.upload(buffer)
        if not self._context.execute_async_v3(self._stream.handle):
            raise EngineError("TensorRT cannot run the plan; its log says why")
        for buffer in self._outputs.values():
            self._stream.download(buffer)
