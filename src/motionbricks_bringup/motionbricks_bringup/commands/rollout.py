"""`motionbricks rollout`: a scenario in one process, without ROS."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from g1_model.files import refuse_replacing
from motionbricks_bringup import options

if TYPE_CHECKING:
    from motionbricks_scenarios import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument("scenario", type=Path, metavar="SCENARIO.yaml")
    add_outputs(parser, required=True)
    parser.add_argument("--seed", type=int, default=0, help="seeds the planner; default: 0")
    options.add_tracker(parser)
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    """Write the run and print its scores. After a fall, which is written too, return 1."""
    from motionbricks_scenarios import Scenario, rollout

    refuse_replacing(args.out, args.scenario)
    result = rollout(Scenario.load(args.scenario), args.tracker, args.seed, args.model)
    present(result, args)
    return int(result.fell)


def add_outputs(parser: argparse.ArgumentParser, required: bool) -> None:
    """Add the options of `present`."""
    parser.add_argument("--out", type=Path, required=required, metavar="RUN.npz", help="the run")
    parser.add_argument("--video", type=options.mp4, metavar="RUN.mp4", help="also film it")


def present(result: "Run", args: argparse.Namespace) -> None:
    """Print a run's scores, and write the files that were asked for."""
    from motionbricks_scenarios import summary

    if args.out:
        result.save(args.out)
    print(summary(result) + (f"\nWrote {args.out}" if args.out else ""), flush=True)
    if args.video:
        result.write_video(args.video)
        print(f"Wrote {args.video}")
