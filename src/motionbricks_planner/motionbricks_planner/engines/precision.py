"""Rewrites a model's large layers in INT8 for the CPU, or in FP16 for TensorRT. It needs `onnx`.

Only the products with large weights change. Normalisation, attention, masks, geometry and the
layers that write the motion stay in FP32.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from g1_model.arrays import Array
from g1_model.errors import InputError
from motionbricks_planner.engines.base import PRECISION_KEY

_MIN_WEIGHTS = 8192  # Smaller products gain nothing, and many are exact tables.
# Without VNNI, x86 adds two products of an 8-bit activation and a weight in 16 bits.
_LARGEST_WEIGHT = 64
_CARRIERS = ("Identity", "Cast", "Transpose")
# No rounding error gets through these to the motion as a small, rough change.
_BARRIERS = ("LayerNormalization", "ArgMax", "Shape")


@dataclass(frozen=True, eq=False)
class _Layer:
    """A node as `input @ weights + bias`, with weights `[K, N]`, and the tensor that it gives."""

    node: NodeProto
    weights: Array
    bias: Array | None
    output: str
    taps: int = 1  # Of a convolution.


def reduce_precision(model: onnx.ModelProto, precision: str, convolutions: bool = True) -> int:
    """Rewrite `model` in place, for a batch of one unless it is fixed; count the layers changed.

    Args:
        model: An FP32 graph.
        precision: `int8` or `fp16`.
        convolutions: Whether one-dimensional convolutions are rewritten too, as products.
    """
    graph, constants = model.graph, _Constants(model.graph)
    layers = _inner_layers(graph, constants, convolutions)
    if precision == "fp16":  # ONNX Runtime warns of a constant product, which it cannot fold.
        varying = {value.name for value in graph.input}
        for node in graph.node:
            if node.op_type != "Shape" and varying.intersection(node.input):
                varying.update(node.output)
        layers = {name: layer for name, layer in layers.items() if name in varying}
    if not layers:
        raise InputError("it has no large FP32 layers; optimise the FP32 file")
    absorbed, nodes = {layer.output for layer in layers.values()}, []
    for node in graph.node:
        if layer := layers.get(node.output[0]):
            nodes += _Rewrite(graph, layer, precision).nodes
        elif node.output[0] not in absorbed:
            nodes.append(node)
    _keep_only_what_counts(graph, nodes)
    for value in graph.input:
        batch = value.type.tensor_type.shape.dim[0]
        batch.dim_value = batch.dim_value or 1
    if precision == "int8":
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    model.metadata_props.add(key=PRECISION_KEY, value=precision)
    return len(layers)


class _Constants:
    """Looks up a graph's constant tensors."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self._makers = {node.output[0]: node for node in graph.node}

    def get(self, name: str) -> Array | None:
        if name in self._stored:
            return numpy_helper.to_array(self._stored[name])
        node = self._makers.get(name)
        settings = _settings(node) if node else {}
        if node and node.op_type == "Constant" and "value" in settings:
            return numpy_helper.to_array(settings["value"])
        if not node or node.op_type not in _CARRIERS or (value := self.get(node.input[0])) is None:
            return None
        if node.op_type == "Cast":
            return value.astype(helper.tensor_dtype_to_np_dtype(settings["to"]))
        return value.transpose(settings.get("perm")) if node.op_type == "Transpose" else value


def _settings(node: NodeProto) -> dict:
    return {item.name: helper.get_attribute_value(item) for item in node.attribute}


def _as_layer(node: NodeProto, constants: _Constants) -> _Layer | None:
    if node.op_type not in ("MatMul", "Gemm", "Conv"):
        return None
    weights, *bias = map(constants.get, filter(None, node.input[1:]))
    if weights is None or any(part is None or part.ndim != 1 for part in bias):
        return None
    settings = _settings(node)
    usual = {"alpha": 1, "beta": 1, "transA": 0, "group": 1, "strides": [1], "auto_pad": b"NOTSET"}
    if (
        weights.dtype != np.float32
        or weights.size < _MIN_WEIGHTS
        or weights.ndim != 2 + (node.op_type == "Conv")
        or any(settings.get(name, value) != value for name, value in usual.items())
    ):
        return None
    taps = weights.shape[2] if node.op_type == "Conv" else 1
    if node.op_type == "Conv" or settings.get("transB"):
        weights = weights.T.reshape(-1, len(weights))  # A convolution's rows go tap by tap.
    return _Layer(node, weights, bias[0] if bias else None, node.output[0], taps)


def _inner_layers(
    graph: onnx.GraphProto, constants: _Constants, convolutions: bool
) -> dict[str, _Layer]:
    """The large layers that do not write the motion themselves, by their node's output."""
    layers, uses = {}, Counter(name for node in graph.node for name in node.input)
    exposed = {value.name for value in graph.output}
    adders = {name: node for node in graph.node if node.op_type == "Add" for name in node.input}
    for node in reversed(graph.node):
        layer, name = _as_layer(node, constants), node.output[0]
        if exposed.intersection(node.output):
            if not layer and node.op_type not in _BARRIERS:
                exposed.update(node.input)
        elif layer and (convolutions or node.op_type != "Conv"):
            if node.op_type == "MatMul" and uses[name] == 1 and (adder := adders.get(name)):
                bias = constants.get(adder.input[adder.input[0] == name])
                if bias is not None and bias.shape == layer.weights.shape[1:]:
                    layer = _Layer(node, layer.weights, bias, adder.output[0])
            layers[name] = layer
    return layers


class _Rewrite:
    """The `nodes` that stand for one layer. Their constants are added to the graph."""

    def __init__(self, graph: onnx.GraphProto, layer: _Layer, precision: str) -> None:
        self._graph, self._layer = graph, layer
        self.nodes: list[NodeProto] = []
        self._count = 0
        product = self._int8 if precision == "int8" else self._fp16
        if layer.node.op_type == "Conv":
            self._add("Transpose", product(self._windows()), perm=[0, 2, 1])
        else:
            product(layer.node.input[0])
        self.nodes[-1].output[0] = layer.output

    def _name(self) -> str:
        self._count += 1
        return f"{self._layer.output}/{self._count}"

    def _add(self, operator: str, *inputs: str | Array, **settings: object) -> str:
        names = []
        for value in inputs:
            names.append(value if isinstance(value, str) else self._name())
            if not isinstance(value, str):
                self._graph.initializer.append(numpy_helper.from_array(value, names[-1]))
        name = self._name()
        self.nodes.append(helper.make_node(operator, names, [name], name, **settings))  # type: ignore[arg-type]
        return name

    def _int8(self, source: str) -> str:
        weights, bias = self._layer.weights, self._layer.bias
        scale = np.maximum(abs(weights).max(axis=0), np.float32(1e-12)) / _LARGEST_WEIGHT
        levels = np.rint(weights / scale).astype(np.int8)
        rest: list[str | Array] = [] if bias is None else ["", bias]
        return self._add(
            "DynamicQuantizeMatMul", source, levels, scale, *rest, domain="com.microsoft"
        )

    def _fp16(self, source: str) -> str:
        half = self._add("Cast", source, to=TensorProto.FLOAT16)
        product = self._add("MatMul", half, self._layer.weights.astype(np.float16))
        result = self._add("Cast", product, to=TensorProto.FLOAT)
        return result if self._layer.bias is None else self._add("Add", result, self._layer.bias)

    def _windows(self) -> str:
        """`[B, T, taps C]` what a convolution sees at each frame of its input `[B, C, T]`."""
        node = self._layer.node
        settings = _settings(node)
        (before, after), (spacing,) = settings.get("pads", [0, 0]), settings.get("dilations", [1])
        frames = self._add("Transpose", node.input[0], perm=[0, 2, 1])
        if before or after:
            frames = self._add("Pad", frames, np.array([0, before, 0, 0, after, 0]))
        span = spacing * (self._layer.taps - 1)
        taps = [
            self._add("Slice", frames, *np.array([[start], [start - span or 2**31 - 1], [1]]))
            for start in range(0, span + 1, spacing)
        ]
        return self._add("Concat", *taps, axis=2)


def _keep_only_what_counts(graph: onnx.GraphProto, nodes: list[NodeProto]) -> None:
    """Give `graph` those of `nodes`, and of its constants, that its outputs depend on."""
    needed, kept = {value.name for value in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(_reads(node))
            kept.append(NodeProto.FromString(node.SerializeToString()))
    del graph.node[:], graph.value_info[:]
    graph.node.extend(reversed(kept))
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]


def _reads(node: NodeProto) -> list[str]:
    """A node's inputs, with those of the branches inside it."""
    inner = (name for item in node.attribute for part in item.g.node for name in _reads(part))
    return [*node.input, *inner]
