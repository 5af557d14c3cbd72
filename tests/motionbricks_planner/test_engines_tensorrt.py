"""The TensorRT code on a mock of TensorRT and CUDA, which computes with ONNX Runtime.

The mock keeps CUDA's rules: queued work runs only on a wait, and captured work only on a replay.
It shows that our side is consistent, and nothing about the real libraries.
"""

import ctypes
import gc
import sys
import time
from enum import IntEnum
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from motionbricks_planner.backbone import MODEL_DIR, Backbone
from motionbricks_planner.engines import EngineError, load_engine
from motionbricks_planner.engines.self_check import sample_inputs

GRAPH = MODEL_DIR / "backbone.onnx"
Status = IntEnum("Status", ["cudaSuccess", "cudaErrorStreamCaptureInvalidated", "cudaErrorUnknown"])
OK = Status.cudaSuccess


class Cuda:
    """`cuda.bindings.runtime`, with one stream."""

    cudaError_t = Status  # noqa: N815

    def __init__(self):
        self.memory, self.queue, self.recording, self.replays = {}, [], None, 0
        self.capture_status = self.wait_status = OK
        self.gpu = SimpleNamespace(name=b"Orin", major=8, minor=7, multiProcessorCount=8)
        self.api = {
            "cudaGetDevice": lambda: (OK, 0),
            "cudaGetDeviceProperties": lambda device: (OK, self.gpu),
            "cudaGetLastError": lambda: (OK,),
            "cudaStreamCreateWithFlags": lambda flags: (OK, 7),
            "cudaStreamSynchronize": self._wait,
            "cudaMemcpyAsync": self._copy,
            "cudaStreamBeginCapture": self._begin_capture,
            "cudaStreamEndCapture": self._end_capture,
            "cudaGraphInstantiate": lambda graph, flags: (OK, graph),
            "cudaGraphLaunch": self._launch,
            **dict.fromkeys(["cudaMalloc", "cudaMallocHost"], self._allocate),
            **dict.fromkeys(["cudaFree", "cudaFreeHost"], self.memory.pop),
            **dict.fromkeys(["cudaStreamDestroy", "cudaGraphDestroy", "cudaGraphExecDestroy"], id),
            **dict.fromkeys(
                ["cudaStreamNonBlocking", "cudaMemcpyKind", "cudaStreamCaptureMode"], MagicMock()
            ),
        }

    def __getattr__(self, name):
        return self.api[name]

    def _allocate(self, size):
        block = np.full(size, 255, np.uint8)
        self.memory[block.ctypes.data] = block
        return OK, block.ctypes.data

    def submit(self, work, stream):
        """Queue `work`, or record it during a capture."""
        assert stream == 7
        (self.queue if self.recording is None else self.recording).append(work)

    def _copy(self, target, source, size, kind, stream):
        assert self.memory[target].size == self.memory[source].size == size
        self.submit(lambda: ctypes.memmove(target, source, size), stream)
        return (OK,)

    def _wait(self, stream):
        assert self.recording is None
        while self.queue:
            self.queue.pop(0)()
        return (self.wait_status,)

    def _begin_capture(self, stream, mode):
        self.recording = []
        return (OK,)

    def _end_capture(self, stream):
        graph, self.recording = self.recording, None
        return self.capture_status, graph

    def _launch(self, graph, stream):
        self.replays += 1
        self.queue.extend(graph)
        return (OK,)


class Plan:
    """TensorRT's engine and its execution context."""

    def __init__(self, cuda, reference):
        self.cuda, self.reference, self.addresses, self.error = cuda, reference, {}, 0.0
        inputs = sample_inputs(reference.input_shapes)[0]
        self.tensors = inputs | reference.run(inputs)
        self.num_io_tensors = len(self.tensors)
        self.get_tensor_name = list(self.tensors).__getitem__
        self.get_tensor_mode = lambda name: "in" if name in inputs else "out"
        self.get_tensor_shape = lambda name: self.tensors[name].shape
        self.get_tensor_dtype = lambda name: self.tensors[name].dtype
        self.create_execution_context = lambda: self

    def set_tensor_address(self, name, address):
        """Note where a tensor is."""
        self.addresses[name] = address
        return True

    def execute_async_v3(self, stream):
        """Queue one run."""
        self.cuda.submit(self._compute, stream)
        return True

    def _compute(self):
        views = {
            name: self.cuda.memory[self.addresses[name]].view(like.dtype).reshape(like.shape)
            for name, like in self.tensors.items()
        }
        outputs = self.reference.run({name: views[name] for name in self.reference.input_shapes})
        outputs["body"] += self.error
        for name, values in outputs.items():
            views[name][...] = values


@pytest.fixture(scope="module")
def reference():
    """The shipped graph on ONNX Runtime."""
    return load_engine(GRAPH, "onnxruntime")


@pytest.fixture
def mock(reference, tmp_path, monkeypatch):
    """Installs the mock, and has our modules imported afresh against it."""
    cuda = Cuda()
    plan, trt = Plan(cuda, reference), MagicMock(__version__="10.3.0", IProgressMonitor=object)
    trt.__spec__, trt.nptype = ModuleSpec("tensorrt", None, origin="mock"), np.dtype
    trt.Dims = tuple
    trt.TensorIOMode = SimpleNamespace(INPUT="in", OUTPUT="out")
    trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED = 1
    trt.Builder().build_serialized_network.return_value = b"plan"
    trt.Builder().create_network().num_inputs = 0
    trt.Builder().create_network.reset_mock()
    trt.Runtime().deserialize_cuda_engine.return_value = plan
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setitem(sys.modules, "tensorrt", trt)
    monkeypatch.setitem(sys.modules, "cuda.bindings", SimpleNamespace(runtime=cuda))
    ours = [
        f"motionbricks_planner.engines.{name}"
        for name in ("gpu", "tensorrt_engine", "tensorrt_compiler")
    ]
    for name in ours:
        monkeypatch.delitem(sys.modules, name, raising=False)
    yield SimpleNamespace(cuda=cuda, trt=trt, plan=plan, builder=trt.Builder())
    for name in ours:
        sys.modules.pop(name, None)


def test_auto_takes_tensorrt_and_replays_a_graph(mock, reference):
    """Each run is one replay that gives the reference's answer, in arrays that the caller owns."""
    engine = Backbone.load().engine
    assert engine.name == "tensorrt"
    first, second = sample_inputs(engine.input_shapes)[:2]
    replays, found = mock.cuda.replays, engine.run(first)
    engine.run(second)
    assert mock.cuda.replays == replays + 2
    np.testing.assert_equal(found, reference.run(first))
    del engine
    gc.collect()
    assert not mock.cuda.memory


def test_the_build_is_strongly_typed_without_tf32(mock):
    """The builder gets the flags that keep the graph's own precision."""
    load_engine(GRAPH, "tensorrt")
    mock.builder.create_network.assert_called_once_with(1 << 1)
    config = mock.builder.create_builder_config()
    config.clear_flag.assert_called_once_with(mock.trt.BuilderFlag.TF32)


def test_a_free_batch_size_is_fixed_at_one(mock):
    """NVIDIA's files leave it free."""
    network = mock.builder.create_network.return_value
    inputs = [SimpleNamespace(shape=(-1, 4, 36)), SimpleNamespace(shape=(2, 8))]
    network.num_inputs, network.get_input = 2, inputs.__getitem__
    load_engine(GRAPH, "tensorrt")
    assert [tensor.shape for tensor in inputs] == [(1, 4, 36), (2, 8)]


def test_only_an_fp16_file_may_round(mock, tmp_path):
    """An error that rejects an FP32 engine passes in FP16, and a larger one does not."""
    (half := tmp_path / "model_fp16.onnx").symlink_to(GRAPH)
    mock.plan.error = 0.003
    assert load_engine(half).name == "tensorrt"
    mock.plan.error = 0.05
    assert load_engine(half).name == "onnxruntime"


def test_another_version_or_gpu_gets_its_own_engine(mock):
    """The cache serves only the TensorRT and GPU that built an engine."""
    builds = []
    for version, name in [("10.3.0", b"A"), ("10.3.0", b"A"), ("11.1.0", b"A"), ("11.1.0", b"B")]:
        mock.trt.__version__, mock.cuda.gpu.name = version, name
        load_engine(GRAPH, "tensorrt")
        builds.append(mock.builder.build_serialized_network.call_count)
    assert builds == [1, 1, 2, 3]


def test_a_failed_capture_leaves_plain_runs(mock, caplog):
    """The engine passes its check without a CUDA graph, and says so."""
    mock.cuda.capture_status = Status.cudaErrorStreamCaptureInvalidated
    assert load_engine(GRAPH, "tensorrt").graph is None
    assert "without a CUDA graph" in caplog.text


@pytest.mark.parametrize(
    ("part", "setting", "value", "cause"),
    [
        (lambda m: m.plan, "error", 0.01, "its body differs"),
        (lambda m: m.trt, "__version__", "8.6.2", "10.3 or later"),
        (lambda m: m.trt.OnnxParser().parse, "return_value", False, "cannot parse"),
        (lambda m: m.builder.build_serialized_network, "return_value", None, "cannot build"),
        (lambda m: m.trt.Runtime().deserialize_cuda_engine, "return_value", None, "cannot load"),
        (lambda m: m.trt.Builder, "side_effect", TypeError("returned nullptr"), "nullptr"),
        (lambda m: m.cuda, "wait_status", Status.cudaErrorUnknown, "cudaErrorUnknown"),
    ],
)
def test_a_failure_is_loud(mock, caplog, part, setting, value, cause):
    """`auto` warns and goes on with ONNX Runtime, and `tensorrt` raises."""
    mock.trt.OnnxParser().num_errors = 1
    setattr(part(mock), setting, value)
    assert load_engine(GRAPH).name == "onnxruntime"
    assert cause in caplog.text
    with pytest.raises(EngineError, match=cause):
        load_engine(GRAPH, "tensorrt")


def test_progress_is_shown_and_an_interrupt_cancels_the_build(mock, monkeypatch):
    """The builder's phase is printed, and Ctrl-C makes its next step the last."""
    compiler = import_module("motionbricks_planner.engines.tensorrt_compiler")
    steps = []

    def build(network, config):
        config.progress_monitor.phase_start("Timing", None, 1000)
        while len(steps) < 1000 and all(steps):
            steps.append(config.progress_monitor.step_complete("Timing", len(steps)))
            time.sleep(0.005)

    def interrupt_at_a_report(text):
        if "Timing" in text and "/1000" in text:
            raise KeyboardInterrupt

    mock.builder.build_serialized_network = build
    monkeypatch.setattr(compiler, "_REPORT_SECONDS", 0.01)
    monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=interrupt_at_a_report))
    with pytest.raises(KeyboardInterrupt):
        load_engine(GRAPH)
    assert steps[-1] is False
