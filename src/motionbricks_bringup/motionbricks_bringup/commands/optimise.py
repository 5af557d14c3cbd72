"""`motionbricks optimise`: a faster copy of a model, written only if it passes the self-check."""

import argparse
from pathlib import Path

import onnx

from g1_model.errors import InputError
from g1_model.files import replacing
from motionbricks_planner.backbone import Backbone, model_file
from motionbricks_planner.engines.base import PRECISION_KEY, Engine
from motionbricks_planner.engines.onnx_runtime import OnnxRuntimeEngine
from motionbricks_planner.engines.precision import reduce_precision
from motionbricks_planner.engines.self_check import DisagreementError, check, sample_inputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument(
        "model", type=Path, nargs="?", metavar="MODEL",
        help="an exported graph, its folder, or NVIDIA's FP32 file; default: the shipped one",
    )  # fmt: skip
    parser.add_argument(
        "--precision", choices=["int8", "fp16"], default="int8",
        help="int8 for the CPU, fp16 for TensorRT; default: %(default)s",
    )  # fmt: skip
    parser.add_argument("--out", type=Path, help="default: NAME_PRECISION.onnx, in this folder")


def run(args: argparse.Namespace) -> int:
    """Write the copy, and say how far it is from the original."""
    source = model_file(args.model)
    out = args.out or Path(f"{source.stem}_{args.precision}.onnx")
    if out.exists() and out.samefile(source):
        raise InputError(f"--out is {out}, which is the original")
    original = Backbone.load(source, "onnxruntime").engine
    if (precision := original.metadata[PRECISION_KEY]) != "fp32":
        raise InputError(f"{source} is already in {precision}; optimise the FP32 file")
    convolves = any(node.op_type == "Conv" for node in onnx.load(source).graph.node)
    try:
        print(_write(source, original, out, args.precision, True))
    except DisagreementError as error:
        if not convolves:
            raise
        print(f"{error}. Trying again with the convolutions in FP32.")
        print(_write(source, original, out, args.precision, False))
    if args.precision == "fp16":
        print(
            "The CPU rounds only its weights. TensorRT's arithmetic is checked when it is loaded."
        )
    return 0


def _write(source: Path, original: Engine, out: Path, precision: str, convolutions: bool) -> str:
    model = onnx.load(source)
    layers = reduce_precision(model, precision, convolutions)
    with replacing(out) as partial:
        partial.write_bytes(model.SerializeToString())
        samples = sample_inputs(original.input_shapes)
        try:
            found = check(OnnxRuntimeEngine(partial), original, samples, precision)
        except DisagreementError as error:
            raise DisagreementError(
                f"the {precision} copy fails the self-check: {error}"
            ) from error
    return (
        f"Wrote {out}, with {layers} layers in {precision}. In {len(samples)} plans it differs "
        f"from the original by {found['mean_error']:.2g} m or rad on average and "
        f"{found['worst_error']:.2g} at worst, and jitters {found['jitter']:.2f} times as much."
    )
