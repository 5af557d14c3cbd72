"""The few things that an engine needs from CUDA: a stream, buffers and graph replay."""

import ctypes
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from cuda.bindings import runtime as cuda
from numpy.typing import DTypeLike

from g1_model.arrays import Array
from motionbricks_planner.engines.base import EngineError


def device_name() -> str:
    """The GPU's name, architecture and size."""
    gpu = _call(cuda.cudaGetDeviceProperties, _call(cuda.cudaGetDevice))
    return f"{gpu.name.decode()}, SM {gpu.major}.{gpu.minor} x {gpu.multiProcessorCount}"


@dataclass(frozen=True, eq=False)
class Buffer:
    """A tensor in pinned host memory, and the address of its twin on the GPU."""

    host: Array
    device: int


class Stream:
    """A queue of GPU work apart from the default stream. What it allocates lives as long as it."""

    def __init__(self) -> None:
        self._stream = _call(cuda.cudaStreamCreateWithFlags, cuda.cudaStreamNonBlocking)
        self._release_later(cuda.cudaStreamDestroy, self._stream)
        self.handle = int(self._stream)

    def allocate(self, shape: tuple[int, ...], dtype: DTypeLike) -> Buffer:
        """A buffer whose host side is zero."""
        size = np.empty(shape, dtype).nbytes
        address = _call(cuda.cudaMallocHost, size)
        self._release_later(cuda.cudaFreeHost, address)
        device = _call(cuda.cudaMalloc, size)
        self._release_later(cuda.cudaFree, device)
        memory = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))
        host = memory.view(dtype).reshape(shape)
        host.fill(0)
        return Buffer(host, device)

    def upload(self, buffer: Buffer) -> None:
        """Queue a copy to the GPU."""
        host, kind = buffer.host, cuda.cudaMemcpyKind.cudaMemcpyHostToDevice
        _call(
            cuda.cudaMemcpyAsync, buffer.device, host.ctypes.data, host.nbytes, kind, self._stream
        )

    def download(self, buffer: Buffer) -> None:
        """Queue a copy from the GPU."""
        host, kind = buffer.host, cuda.cudaMemcpyKind.cudaMemcpyDeviceToHost
        _call(
            cuda.cudaMemcpyAsync, host.ctypes.data, buffer.device, host.nbytes, kind, self._stream
        )

    def wait(self) -> None:
        """Return when all queued work is done."""
        _call(cuda.cudaStreamSynchronize, self._stream)

    def capture(self, enqueue: Callable[[], None]) -> object:
        """Record what `enqueue` queues as a CUDA graph, without running it."""
        mode = cuda.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        _call(cuda.cudaStreamBeginCapture, self._stream, mode)
        try:
            enqueue()
        finally:
            graph = _call(cuda.cudaStreamEndCapture, self._stream)
            self._release_later(cuda.cudaGraphDestroy, graph)
        executable = _call(cuda.cudaGraphInstantiate, graph, 0)
        self._release_later(cuda.cudaGraphExecDestroy, executable)
        return executable

    def replay(self, graph: object) -> None:
        """Queue a graph from `capture`."""
        _call(cuda.cudaGraphLaunch, graph, self._stream)

    def _release_later(self, release: Callable[[Any], object], resource: object) -> None:
        weakref.finalize(self, release, resource)


def _call(function: Callable[..., tuple[Any, ...]], *arguments: object) -> Any:
    """Call CUDA, which returns a status and at most one result."""
    status, *results = function(*arguments)
    if status != cuda.cudaError_t.cudaSuccess:
        cuda.cudaGetLastError()  # Clears it, or TensorRT would take it for its own.
        raise EngineError(f"{function.__name__} failed with {status.name}")
    return results[0] if results else None
