"""`motionbricks bench`: the speed table."""

import argparse
import json
import sys

from g1_model.errors import InputError
from motionbricks_bringup import options
from motionbricks_bringup.benchmarks import measure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--samples", type=int, default=100, help="of the baseline; default: 100")
    options.add_tracker(parser)
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    """Measure, and print the table."""
    if not 10 <= args.samples <= 100_000:
        raise InputError(f"--samples is {args.samples}; expected 10 to 100000")
    print("Building the 183 M-parameter baseline, which takes about 5 GB...", file=sys.stderr)
    figures = measure(args.model, args.tracker, args.samples)
    if args.json:
        print(json.dumps(figures, indent=2))
        return 0
    baseline = figures["baseline_ms"]["p50"]
    print(f"{'':16}{'p50':>9}{'p99':>9}  of baseline")
    for name, figure in figures.items():
        share = f"1/{baseline / figure['p50']:.1f}"  # type: ignore[operator]
        print(f"{name:16}{figure['p50']:9.2f}{figure['p99']:9.2f}  {share:13}{figure['on']}")
    print("The baseline is a far larger model than the one that replan_ms times.")
    return 0
