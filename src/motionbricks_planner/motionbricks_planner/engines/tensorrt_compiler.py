"""Builds TensorRT plans, with only the calls that versions 10.3 to 11 share."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

import tensorrt as trt

from motionbricks_planner.engines.base import EngineError
from motionbricks_planner.engines.gpu import device_name
from motionbricks_planner.engines.tensorrt_engine import LOGGER, TensorRtEngine

_WORKSPACE_BYTES = 2**30  # On a Jetson, the GPU's memory is everyone's.
# Part of the cache's key, so it must change whenever `build` does.
_OPTIONS = f"strongly typed, TF32 off, batch 1, workspace {_WORKSPACE_BYTES >> 20} MiB"
_REPORT_SECONDS = 5.0


class TensorRtCompiler:
    """Builds and loads plans for this machine's GPU, in the precision that the graph states."""

    def __init__(self) -> None:
        self.identity = f"TensorRT {trt.__version__}, {_OPTIONS}, {device_name()}"

    def build(self, graph: bytes) -> bytes:
        """Return the plan of an ONNX graph, and print the progress meanwhile."""
        builder = trt.Builder(LOGGER)
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, LOGGER)
        if not parser.parse(graph):
            errors = "; ".join(str(parser.get_error(i)) for i in range(parser.num_errors))
            raise EngineError(f"TensorRT cannot parse the graph: {errors}")
        for tensor in map(network.get_input, range(network.num_inputs)):
            if tensor.shape[0] < 0:  # NVIDIA's batch size is free, and a CUDA graph needs it fixed.
                tensor.shape = trt.Dims([1, *tensor.shape[1:]])
        config = builder.create_builder_config()
        config.clear_flag(trt.BuilderFlag.TF32)  # It moves joints by degrees.
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
        config.progress_monitor = progress = _Progress()
        print(f"Building an engine, once, which may take minutes: {self.identity}", file=sys.stderr)
        # On a thread of its own, so that this one can hear Ctrl-C.
        with ThreadPoolExecutor(1) as pool:
            try:
                building = pool.submit(builder.build_serialized_network, network, config)
                while wait([building], _REPORT_SECONDS).not_done:
                    print(progress.report(), file=sys.stderr)
            finally:
                progress.wanted = False
        if (plan := building.result()) is None:
            raise EngineError("TensorRT cannot build the graph; its log says why")
        return bytes(plan)

    def load(self, plan: bytes, metadata: dict[str, str]) -> TensorRtEngine:
        """Return the plan's engine, with the graph's `metadata`."""
        return TensorRtEngine(plan, metadata)


class _Progress(trt.IProgressMonitor):
    """Follows the builder's nested phases, and cancels it when it is no longer `wanted`."""

    def __init__(self) -> None:
        trt.IProgressMonitor.__init__(self)
        self.wanted = True
        self._start = time.monotonic()
        self._phases: dict[str, tuple[int, int]] = {}  # Steps done, and in all.

    def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
        self._phases[phase_name] = (0, num_steps)

    def step_complete(self, phase_name: str, step: int) -> bool:
        self._phases[phase_name] = (step + 1, self._phases[phase_name][1])
        return self.wanted

    def phase_finish(self, phase_name: str) -> None:
        self._phases.pop(phase_name, None)

    def report(self) -> str:
        phases = [f"{name} {done}/{total}" for name, (done, total) in self._phases.copy().items()]
        return f"{time.monotonic() - self._start:5.0f} s  {' > '.join(phases)}"
