"""Writes the backbone as one fixed-shape ONNX graph, and checks it against torch."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import numpy_helper

from g1_model import layout
from g1_model.arrays import Array
from g1_model.errors import MotionBricksError
from g1_model.files import replacing
from motionbricks_training.networks.backbone import BackboneNet

OUTPUTS = ["ground", "body", "contacts", "frames", "tokens"]
DEFAULT_PASSES = 1
TOLERANCE = 1e-3  # m and rad


def sample_request(net: BackboneNet, passes: int, batch: int, seed: int) -> dict[str, Array]:
    """Random inputs of the graph, of a realistic size, with any mix of constraints."""
    rng, cfg = np.random.default_rng(seed), net.cfg
    shape = (batch, layout.CONSTRAINT_ROWS)
    wander = 0.05 * rng.standard_normal((*shape, layout.CONSTRAINT_SIZE)).cumsum(axis=1)
    given = rng.random((*shape, len(layout.GROUPS))) < 0.05
    given[:, : layout.END_FRAMES] = True
    request = {
        "constraints": net.features.mean.numpy() + net.features.scale.numpy() * wander,
        "given": given,
        "allowed": np.arange(layout.MAX_FRAMES) >= rng.integers(layout.MIN_FRAMES, 60, (batch, 1)),
        "noise": rng.gumbel(size=(batch, passes, layout.MAX_TOKENS, cfg.codebooks, cfg.codes)),
    }
    return {name: values.astype(np.float32) for name, values in request.items()}


def to_onnx(net: BackboneNet, passes: int, batch: int = 1) -> onnx.ModelProto:
    """The graph of `BackboneNet.forward`, at opset 17, which TensorRT 10.3 reads."""
    request, file = sample_request(net, passes, batch, 0), io.BytesIO()
    with warnings.catch_warnings():
        # The tracer warns that shapes and constants are fixed, which is the intent.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            net.eval(),
            tuple(map(torch.from_numpy, request.values())),
            file,  # type: ignore[arg-type]
            input_names=list(request),
            output_names=OUTPUTS,
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(model, {"motionbricks_graph_version": str(layout.GRAPH_VERSION)})
    return model


def export(net: BackboneNet, path: Path, passes: int = DEFAULT_PASSES, batch: int = 1) -> float:
    """Write the graph to `path` if it agrees with torch; return the largest difference."""
    model = to_onnx(net, passes, batch)
    _halve_storage(model)
    content = model.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    differences = []
    for seed in range(1, 11):
        request = sample_request(net, passes, batch, seed)
        found = session.run(OUTPUTS, request)
        with torch.no_grad():
            expected = [x.numpy() for x in net(*map(torch.from_numpy, request.values()))]
        # A near-tie may flip a token, which is another motion and no error.
        if all(map(np.array_equal, found[3:], expected[3:])):
            count = found[3].min()
            differences.append(max(abs(found[i] - expected[i])[:, :count].max() for i in range(2)))
    if len(differences) < 7 or not np.max(differences) < TOLERANCE:
        raise MotionBricksError(
            f"the exported graph disagrees with torch: {len(differences)} of 10 requests gave the "
            f"same tokens, and those differ by up to {max(differences, default=np.nan):.2g}"
        )
    with replacing(path) as partial:
        partial.write_bytes(content)
    return float(max(differences))


def _halve_storage(model: onnx.ModelProto) -> None:
    """Store the weights that FP16 holds exactly as FP16. Engines widen them again on loading."""
    for tensor in model.graph.initializer:
        weights = numpy_helper.to_array(tensor)
        if weights.dtype == np.float32 and weights.size > 4096:
            halved, name = weights.astype(np.float16), tensor.name
            if np.array_equal(halved, weights):
                tensor.CopyFrom(numpy_helper.from_array(halved, f"{name}.fp16"))
                widen = onnx.helper.make_node(
                    "Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT
                )
                model.graph.node.insert(0, widen)
