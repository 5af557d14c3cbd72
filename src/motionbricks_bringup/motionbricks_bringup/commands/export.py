"""`motionbricks export`: trained weights to the ONNX graph that the planner runs."""

import argparse
from pathlib import Path

from motionbricks_planner.backbone import MODEL_DIR
from motionbricks_training.export import DEFAULT_PASSES, export
from motionbricks_training.weights import load_weights


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument(
        "weights", type=Path, nargs="?", default=MODEL_DIR, metavar="WEIGHTS",
        help="a weights.npz, or a run's folder; default: the shipped weights",
    )  # fmt: skip
    parser.add_argument(
        "--out", type=Path, default=Path("backbone.onnx"), help="default: %(default)s"
    )
    parser.add_argument(
        "--passes", type=int, choices=range(1, 17), default=DEFAULT_PASSES, metavar="N",
        help="masked-token passes, 1 to 16; default: %(default)s",
    )  # fmt: skip


def run(args: argparse.Namespace) -> int:
    """Write the graph, if it agrees with torch."""
    difference = export(load_weights(args.weights), args.out, args.passes)
    print(f"Wrote {args.out}. It differs from torch by at most {difference:.1e} m or rad.")
    return 0
