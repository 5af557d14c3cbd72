"""`motionbricks bench`: the speed table."""

import argparse
import json
import sys
from dataclasses import asdict

from g1_model.errors import InputError
from g1_tracking_bridge import load_tracker
from motionbricks_bringup import options
from motionbricks_bringup.bench.figures import Figure
from motionbricks_planner import Backbone

PARTS = ("plans", "batch", "ros", "link", "gpu")
_OF_BASELINE = ("full_size_ms", "replan_ms", "inbetween_ms", "tracker_tick_ms")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--parts", nargs="+", choices=PARTS, help="default: all that can run")
    parser.add_argument("--samples", type=int, default=100, help="of the baseline; default: 100")
    parser.add_argument(
        "--seconds", type=float, default=20, help="to watch the nodes for; default: %(default)s"
    )
    parser.add_argument(
        "--real-time-factor", type=float, default=1.0, metavar="X",
        help="let the watched simulation run up to X times as fast as the clock; default: 1",
    )  # fmt: skip
    options.add_tracker(parser)
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    """Measure, and print the table."""
    if not 10 <= args.samples <= 100_000:
        raise InputError(f"--samples is {args.samples}; expected 10 to 100000")
    if not 1 <= args.seconds <= 86_400:
        raise InputError(f"--seconds is {args.seconds}; expected 1 to 86400")
    if not 1 <= args.real_time_factor <= 100:
        raise InputError(f"--real-time-factor is {args.real_time_factor}; expected 1 to 100")
    load_tracker(args.tracker)  # Bad ones are refused before the long work.
    Backbone.load(args.model)
    figures: dict[str, Figure] = {}
    for part in args.parts or PARTS:
        print(f"Measuring: {part}", file=sys.stderr)
        try:
            figures |= _measure(part, args)
        except InputError as error:
            if args.parts or part == "plans":
                raise
            print(f"Left out: {error}", file=sys.stderr)
    if args.json:
        print(json.dumps({name: asdict(figure) for name, figure in figures.items()}, indent=2))
        return 0
    print(f"{'':25}{'p50':>10}{'p99':>10}  of baseline")
    for name, figure in figures.items():
        share = f"1/{figures['baseline_ms'].p50 / figure.p50:.1f}" if name in _OF_BASELINE else ""
        print(f"{name:25}{figure.p50:10.2f}{figure.p99:10.2f}  {share:13}{figure.on}")
    if "baseline_ms" in figures and not args.model:
        print("The baseline is a far larger model than the one that replan_ms times.")
    return 0


def _measure(part: str, args: argparse.Namespace) -> dict[str, Figure]:
    if part in ("ros", "link"):  # These need ROS, and the others torch.
        from motionbricks_bringup.bench import nodes

        if part == "link":
            return nodes.link(args.model, args.tracker, args.seconds)
        pace = args.real_time_factor
        return nodes.through_ros(args.model, args.tracker, args.samples, args.seconds, pace)
    from motionbricks_bringup.bench import cpu, gpu

    if part == "plans":
        print("Building the 183 M-parameter baseline, which takes about 5 GB...", file=sys.stderr)
        return cpu.single_plans(args.model, args.tracker, args.samples)
    if part == "batch":
        return cpu.batches(args.samples)
    if not (figures := gpu.on_gpu(10 * args.samples)):
        raise InputError("neither TensorRT nor torch has a GPU here")
    return figures
