"""INT8 and mixed FP16 copies of a model."""

from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from motionbricks_bringup.cli import main
from motionbricks_planner.backbone import MODEL_DIR, Backbone
from motionbricks_planner.engines import EngineError, load_engine, self_check
from motionbricks_planner.engines.precision import reduce_precision

GRAPH, INT8_GRAPH = MODEL_DIR / "backbone.onnx", MODEL_DIR / "backbone_int8.onnx"


def run(model, values):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": values})[0]


def convolutions():
    """Each kind of layer that NVIDIA's networks have, one after the other."""
    rng = np.random.default_rng(0)
    shapes = {"a": (96, 96, 3), "b": (96, 96, 1), "c": (96, 96, 4), "d": (100, 96), "e": (100, 90)}
    tensors = {name: rng.normal(0, 0.1, shape) for name, shape in shapes.items()}
    tensors |= {"bias": rng.normal(size=96), "wide_bias": rng.normal(size=100)}
    nodes = [
        helper.make_node("Conv", ["x", "a", "bias"], ["1"], pads=[3, 3], dilations=[3]),
        helper.make_node("Conv", ["1", "b"], ["2"]),
        helper.make_node("Conv", ["2", "c", "bias"], ["3"], pads=[2, 0]),
        helper.make_node("Transpose", ["3"], ["4"], perm=[0, 2, 1]),
        helper.make_node("Flatten", ["4"], ["5"], axis=2),
        helper.make_node("Gemm", ["5", "d", "wide_bias"], ["6"], transB=1),
        helper.make_node("MatMul", ["6", "e"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "layers",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["N", 96, 16])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(x.astype(np.float32), name) for name, x in tensors.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


@pytest.mark.parametrize(("precision", "share"), [("int8", 0.04), ("fp16", 0.002)])
def test_rewritten_layers_compute_the_same(precision, share):
    """Padded, dilated and pointwise convolutions too. The layer that gives the output is kept."""
    model, values = convolutions(), np.random.default_rng(1).normal(size=(1, 96, 16)).astype("f4")
    expected = run(model, values)
    assert reduce_precision(model, precision) == 4
    assert 0 < np.std(run(model, values) - expected) < share * np.std(expected)
    assert {tensor.name for tensor in model.graph.initializer} & set("abcde") == {"e"}
    assert reduce_precision(convolutions(), precision, convolutions=False) == 1


def test_the_shipped_int8_graph_is_the_shipped_graph_optimised(tmp_path, capsys):
    """It passes the self-check on this CPU, and is what the CPU runs by default."""
    assert main(["optimise", "--out", str(tmp_path / "fast.onnx")]) == 0
    assert "48 layers in int8" in capsys.readouterr().out
    assert onnx.load(tmp_path / "fast.onnx") == onnx.load(INT8_GRAPH)
    assert Backbone.load(engine="onnxruntime").engine.metadata["motionbricks_precision"] == "int8"
    with pytest.raises(EngineError, match="INT8, for the CPU"):
        load_engine(INT8_GRAPH, "tensorrt")


def test_the_fp16_graph_passes_and_only_its_products_are_fp16(tmp_path):
    assert main(["optimise", "--precision", "fp16", "--out", str(tmp_path / "half.onnx")]) == 0
    graph = onnx.shape_inference.infer_shapes(onnx.load(tmp_path / "half.onnx")).graph
    types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    halved = [node for node in graph.node if types.get(node.output[0]) == TensorProto.FLOAT16]
    assert {node.op_type for node in halved} == {"Cast", "MatMul"}
    # ONNX Runtime widens FP16 again. ONNX's own evaluator rounds as a GPU does.
    evaluator, reference = (
        ReferenceEvaluator(str(tmp_path / "half.onnx")),
        load_engine(GRAPH, "onnxruntime"),
    )
    engine = SimpleNamespace(
        run=lambda x: dict(zip(evaluator.output_names, evaluator.run(None, x), strict=True))
    )
    samples = self_check.sample_inputs(reference.input_shapes)[:2]
    assert 1e-5 < self_check.check(engine, reference, samples, "fp16")["worst_error"] < 0.005


def test_a_copy_that_fails_the_check_is_not_written(tmp_path, monkeypatch, capsys):
    """With weights of two bits. What was there before stays."""
    monkeypatch.setattr("motionbricks_planner.engines.precision._LARGEST_WEIGHT", 2)
    (out := tmp_path / "fast.onnx").write_text("earlier")
    assert main(["optimise", "--out", str(out)]) == 2
    assert "int8 copy fails the self-check" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([INT8_GRAPH], "already in int8"), ([GRAPH, "--out", GRAPH], "which is the original")],
)
def test_what_cannot_be_optimised_is_refused(arguments, cause, capsys):
    assert main(["optimise", *map(str, arguments)]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "cause"), [(0.02, "mean error"), (0.01 * (-1) ** np.arange(64)[:, None], "jitters")]
)
def test_an_error_within_tolerance_fails_if_it_is_everywhere_or_rough(change, cause):
    reference = load_engine(INT8_GRAPH)

    class Altered:
        def run(self, inputs):
            outputs = reference.run(inputs)
            return outputs | {"body": outputs["body"] + change}

    samples = self_check.sample_inputs(reference.input_shapes)[:4]
    with pytest.raises(self_check.DisagreementError, match=cause):
        self_check.check(Altered(), reference, samples, "int8")
