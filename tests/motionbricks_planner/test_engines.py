"""Choosing an engine, the self-check, the cache, and the shipped graph's fitness for TensorRT."""

import subprocess
import sys

import numpy as np
import pytest

from g1_model.errors import InputError
from motionbricks_planner.backbone import MODEL_DIR
from motionbricks_planner.engines import EngineError, load_engine, wants_tensorrt
from motionbricks_planner.engines.cache import cache_dir, checked_engine
from motionbricks_planner.engines.self_check import DisagreementError, check, sample_inputs

GRAPH = MODEL_DIR / "backbone.onnx"

# From the operator table of NVIDIA's ONNX parser for TensorRT 10.0 and 10.1. Operators that draw
# random numbers, branch, or give a shape that depends on the data are left out.
FLOAT_OPERATORS = """Atan Clip Conv ConvTranspose Cos CumSum Einsum Erf Exp Floor Gemm
    LayerNormalization Log MatMul Pow Reciprocal Round Sigmoid Sin Softmax Sqrt Tanh"""
NUMBER_OPERATORS = """Abs Add ArgMax ArgMin Div Equal Greater GreaterOrEqual Less LessOrEqual Max
    Min Mod Mul Neg Pad Range ReduceMax ReduceMean ReduceMin ReduceSum Relu Sign Sub TopK"""
ANY_TYPE_OPERATORS = """Cast Concat Constant ConstantOfShape Expand Flatten Gather GatherElements
    Identity Reshape Shape Slice Split Squeeze Tile Transpose Unsqueeze Where"""
SUPPORTED_TYPES = {
    **dict.fromkeys(FLOAT_OPERATORS.split(), "FLOAT"),
    **dict.fromkeys(NUMBER_OPERATORS.split(), "FLOAT INT32 INT64"),
    **dict.fromkeys(ANY_TYPE_OPERATORS.split(), "FLOAT INT32 INT64 BOOL"),
    **dict.fromkeys(["And", "Not", "Or", "Xor"], "BOOL"),
    "Cast": "FLOAT16 FLOAT INT32 INT64 BOOL",
    "MatMul": "FLOAT16 FLOAT",
}
# The input that holds the axes, which must be a constant.
AXES_INPUT = {"CumSum": 1, "Pad": 3, "ReduceSum": 1, "Slice": 3, "Squeeze": 1, "Unsqueeze": 1}


@pytest.fixture(scope="module")
def reference():
    """The shipped graph on ONNX Runtime."""
    return load_engine(GRAPH, "onnxruntime")


@pytest.fixture(scope="module")
def samples(reference):
    """The self-check's inputs."""
    return sample_inputs(reference.input_shapes)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    """Keeps the tests out of the user's cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


class Altered:
    """The reference engine, with changes to one input or output."""

    def __init__(self, reference, name="body", change=lambda values: values):
        self.reference, self.name, self.change = reference, name, change

    def run(self, inputs):
        """Return the altered outputs."""
        outputs = self.reference.run(self._altered(inputs))
        return self._altered(outputs)

    def _altered(self, tensors):
        return {
            name: self.change(values).astype(values.dtype) if name == self.name else values
            for name, values in tensors.items()
        }


class FakeCompiler:
    """Its plans are the words `right` and `wrong`."""

    def __init__(self, reference, plan=b"right", identity="version 1"):
        self.reference, self.plan, self.identity, self.builds = reference, plan, identity, 0
        self.errors = {b"right": 0, b"wrong": 0.05}

    def build(self, graph):
        """Count the build."""
        self.builds += 1
        return self.plan

    def load(self, plan, metadata):
        """An engine with the error that goes with `plan`."""
        return Altered(self.reference, "body", lambda body: body + self.errors[plan])


def test_an_unknown_engine_is_refused():
    """The error lists the engines."""
    with pytest.raises(InputError, match="auto, onnxruntime, tensorrt"):
        load_engine(GRAPH, "cuda")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"),
        (b"not a model", "as an ONNX model"),
    ],
)
def test_a_file_that_is_no_model_is_named_for_what_it_is(tmp_path, content, cause):
    """A Git LFS pointer is told from other files that are not models."""
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_engine(tmp_path / "model.onnx")


def test_without_tensorrt_auto_is_quiet_and_tensorrt_is_an_error(monkeypatch, caplog):
    """Only asking for TensorRT by name makes its absence a problem."""
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    assert load_engine(GRAPH).name == "onnxruntime"
    assert not caplog.records
    with pytest.raises(EngineError, match="needs tensorrt and cuda-python"):
        load_engine(GRAPH, "tensorrt")


def test_the_planner_does_not_import_torch():
    """Loading the backbone leaves torch and onnx unimported."""
    script = (
        "import sys; from motionbricks_planner import Backbone; "
        "Backbone.load(engine='onnxruntime'); sys.exit(bool({'torch', 'onnx'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_check_allows_for_rounding(reference, samples):
    """Inputs that differ in their last bits pass."""
    check(Altered(reference, "constraints", lambda x: x * (1 + 1e-6)), reference, samples)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("body", lambda body: body + 0.003 * (np.arange(32) == 20), "its body differs"),
        ("body", lambda body: body * np.nan, "its body differs .* by nan"),
        ("ground", lambda ground: ground * 1.01, "its ground differs"),
        ("contacts", np.negative, "its contacts differs"),
        ("frames", lambda frames: frames - 1, "ignores the length or tokens"),
        ("noise", np.zeros_like, "ignores the length or tokens"),
        ("noise", lambda noise: 3 * noise, r"differ from ONNX Runtime's in \d+ of 24 plans"),
    ],
)
def test_the_check_catches_a_wrong_engine(reference, samples, name, change, cause):
    """A small error in any output, or in the choice of tokens, is named."""
    with pytest.raises(DisagreementError, match=cause):
        check(Altered(reference, name, change), reference, samples)


def test_a_flipped_plan_passes_but_is_still_compared(reference, samples):
    """One plan with other tokens is allowed, and an error in that plan alone is still found."""
    odd = samples[3]

    class Flipping:
        error = 0.0

        def run(self, inputs):
            outputs = reference.run(inputs | {"noise": -odd["noise"]} if inputs is odd else inputs)
            outputs["body"] += self.error * (inputs["constraints"] is odd["constraints"])
            return outputs

    engine = Flipping()
    assert not np.array_equal(engine.run(odd)["tokens"], reference.run(odd)["tokens"])
    check(engine, reference, samples)
    engine.error = 0.01
    with pytest.raises(DisagreementError, match="its body differs"):
        check(engine, reference, samples)


def test_another_graph_cannot_be_checked():
    """A graph with other inputs is refused by name."""
    with pytest.raises(EngineError, match="not the backbone's"):
        sample_inputs({"image": (1, 3)})


def test_an_engine_is_built_once_for_each_graph_and_identity(reference, tmp_path):
    """The cache follows the graph's content and the compiler's identity, not the path."""
    compiler, copy = FakeCompiler(reference), tmp_path / "copy.onnx"
    copy.write_bytes(GRAPH.read_bytes())
    checked_engine(GRAPH, compiler, reference)
    checked_engine(copy, compiler, reference)
    assert compiler.builds == 1
    copy.write_bytes(b"other weights")
    checked_engine(copy, compiler, reference)
    compiler.identity = "version 2"
    checked_engine(copy, compiler, reference)
    assert compiler.builds == 3
    assert [path.suffix for path in cache_dir().iterdir()] == [".engine"] * 3


def test_a_wrong_engine_is_not_cached_or_built_again(reference):
    """The rejection is remembered until its record is deleted."""
    compiler = FakeCompiler(reference, b"wrong")
    for cause in ("rejected: its body differs", "rejected: its body differs.*delete"):
        with pytest.raises(EngineError, match=cause):
            checked_engine(GRAPH, compiler, reference)
    (record,) = cache_dir().iterdir()
    assert (compiler.builds, record.suffix) == (1, ".rejected")
    record.unlink()
    compiler.plan = b"right"
    checked_engine(GRAPH, compiler, reference)


def test_a_cached_engine_is_checked_again(reference, caplog):
    """One that has stopped agreeing is replaced, with a warning."""
    compiler = FakeCompiler(reference)
    checked_engine(GRAPH, compiler, reference)
    compiler.errors, compiler.plan = {b"right": 0.05, b"new": 0}, b"new"
    checked_engine(GRAPH, compiler, reference)
    assert compiler.builds == 2
    assert "its body differs" in caplog.text


def test_a_damaged_engine_is_built_again(reference, caplog):
    """A truncated file never reaches the loader."""
    compiler = FakeCompiler(reference)
    checked_engine(GRAPH, compiler, reference)
    (cached,) = cache_dir().iterdir()
    cached.write_bytes(cached.read_bytes()[:-1])
    checked_engine(GRAPH, compiler, reference)
    assert compiler.builds == 2
    assert "damaged" in caplog.text


def test_an_unwritable_cache_only_costs_time(reference, tmp_path, caplog):
    """The engine is still handed out, with a warning."""
    (tmp_path / "cache").touch()
    assert isinstance(checked_engine(GRAPH, FakeCompiler(reference), reference), Altered)
    assert "cannot write" in caplog.text


@pytest.fixture(params=["fp32", "fp16"])
def gpu_graph(request, tmp_path):
    """The shipped graph's file, in each precision that TensorRT runs."""
    if request.param == "fp32":
        return GRAPH
    onnx = pytest.importorskip("onnx")
    from motionbricks_planner.engines.precision import reduce_precision

    reduce_precision(model := onnx.load(GRAPH), "fp16")
    onnx.save(model, tmp_path / "half.onnx")
    return tmp_path / "half.onnx"


def test_the_shipped_graph_suits_tensorrt_10_3(gpu_graph):
    """Its opset, operators, their types and their axes are supported, and its shapes are fixed."""
    onnx = pytest.importorskip("onnx")
    model = onnx.shape_inference.infer_shapes(onnx.load(gpu_graph), data_prop=True)
    graph = model.graph
    assert [(opset.domain, 9 <= opset.version <= 20) for opset in model.opset_import] == [
        ("", True)
    ]
    assert {node.op_type for node in graph.node} <= set(SUPPORTED_TYPES)
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    constants = {*types, *(node.output[0] for node in graph.node if node.op_type == "Constant")}
    for value in (*graph.input, *graph.value_info, *graph.output):
        types[value.name] = value.type.tensor_type.elem_type
    for node in graph.node:
        for name in filter(None, node.input[:1]):
            found = onnx.TensorProto.DataType.Name(types[name])
            assert found in SUPPORTED_TYPES[node.op_type].split(), node.name
        assert constants.issuperset(node.input[AXES_INPUT.get(node.op_type, 99) :][:1]), node.name
    for value in graph.input:
        assert all(size.dim_value > 0 for size in value.type.tensor_type.shape.dim), value.name


@pytest.mark.skipif(not wants_tensorrt("auto"), reason="needs TensorRT and a GPU")
def test_tensorrt_on_this_machine(gpu_graph, reference, samples, capsys):
    """The shipped graph builds, agrees, replays as a CUDA graph and comes back from the cache."""
    built = load_engine(gpu_graph, "tensorrt")
    assert "Building" in capsys.readouterr().err
    assert built.graph is not None
    assert built.input_shapes == reference.input_shapes
    cached = load_engine(gpu_graph, "tensorrt")
    assert "Building" not in capsys.readouterr().err
    for inputs in samples:
        np.testing.assert_allclose(cached.run(inputs)["body"], built.run(inputs)["body"], atol=1e-5)
