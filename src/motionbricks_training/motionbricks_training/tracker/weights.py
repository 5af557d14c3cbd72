"""The agent's files: its trainable weights, and the policy as a plain ONNX perceptron."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from g1_model.errors import InputError
from g1_model.files import read_arrays, replacing, write_arrays
from g1_tracking_bridge.trackers import Envelope
from g1_tracking_bridge.trackers.builtin import WALKING
from g1_tracking_bridge.trackers.builtin_cues import DRIVEN
from g1_tracking_bridge.trackers.builtin_io import FORMAT_VERSION, OBSERVATION_SIZE
from motionbricks_training.tracker.networks import MAX_INPUT, Agent

WEIGHTS_FILE = "weights.npz"


def save_agent(agent: Agent, samples: int, path: Path) -> None:
    """Write actor, critic and normalisation, and how many samples their run has seen."""
    arrays = {name: tensor.numpy() for name, tensor in agent.state_dict().items()}
    write_arrays(path, FORMAT_VERSION, samples=samples, **arrays)


def load_agent(path: Path) -> tuple[Agent, int]:
    """Read what `save_agent` wrote."""
    arrays, agent = read_arrays(path, FORMAT_VERSION), Agent()
    try:
        samples = int(arrays.pop("samples"))
        agent.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} does not hold a tracker's weights: {error!r}") from error
    return agent, samples


def export_policy(agent: Agent, path: Path, envelope: Envelope = WALKING) -> None:
    """Write the actor for the `builtin` tracker, with its normalisation and envelope inside."""
    constants = {
        "mean": agent.mean[:OBSERVATION_SIZE],
        "spread": agent.spread[:OBSERVATION_SIZE],
        "low": torch.tensor(-MAX_INPUT),
        "high": torch.tensor(MAX_INPUT),
    }
    nodes = [
        helper.make_node("Sub", ["observation", "mean"], ["centred"]),
        helper.make_node("Div", ["centred", "spread"], ["scaled"]),
        helper.make_node("Clip", ["scaled", "low", "high"], ["x0"]),
    ]
    layers = agent.actor.layers()
    for i, (weight, bias) in enumerate(layers):
        constants |= {f"weight{i}": weight, f"bias{i}": bias}
        output = "action" if i == len(layers) - 1 else f"y{i}"
        inputs = [f"x{i}", f"weight{i}", f"bias{i}"]
        nodes.append(helper.make_node("Gemm", inputs, [output], transB=1))
        if output != "action":
            nodes.append(helper.make_node("Sigmoid", [output], [f"gate{i}"]))
            nodes.append(helper.make_node("Mul", [output, f"gate{i}"], [f"x{i + 1}"]))
    graph = helper.make_graph(
        nodes,
        "tracker",
        [
            helper.make_tensor_value_info(
                "observation", onnx.TensorProto.FLOAT, [1, OBSERVATION_SIZE]
            )
        ],
        [helper.make_tensor_value_info("action", onnx.TensorProto.FLOAT, [1, DRIVEN])],
        [
            numpy_helper.from_array(np.array(x.detach().numpy()), name)
            for name, x in constants.items()
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    metadata = {"format_version": str(FORMAT_VERSION), "envelope": " ".join(map(str, envelope))}
    helper.set_model_props(model, metadata)
    with replacing(path) as partial:
        partial.write_bytes(model.SerializeToString())
