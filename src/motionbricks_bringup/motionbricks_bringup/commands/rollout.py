"""`motionbricks rollout`: a scenario in one process, without ROS."""

import argparse
from pathlib import Path

from motionbricks_bringup import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument("scenario", type=Path, metavar="SCENARIO.yaml")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN.npz", help="the run")
    parser.add_argument("--video", type=options.mp4, metavar="RUN.mp4", help="also film it")
    parser.add_argument("--seed", type=int, default=0, help="seeds the planner; default: 0")
    options.add_tracker(parser)
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    """Write the run and print its scores. After a fall, which is written too, return 1."""
    from motionbricks_scenarios import Scenario, rollout, summary

    result = rollout(Scenario.load(args.scenario), args.tracker, args.seed, args.model)
    result.save(args.out)
    print(f"{summary(result)}\nWrote {args.out}", flush=True)
    if args.video:
        result.write_video(args.video)
        print(f"Wrote {args.video}")
    return int(result.fell)
