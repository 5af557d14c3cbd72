"""`motionbricks test`: a folder of scenarios, each held to what it expects."""

import argparse
import sys
from pathlib import Path

from g1_model.errors import InputError
from motionbricks_bringup import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="of scenarios; or one file")
    parser.add_argument(
        "--out", type=Path, default=Path("runs/report"), metavar="REPORT",
        help="the folder for index.html and junit.xml; default: %(default)s",
    )  # fmt: skip
    parser.add_argument("--no-video", action="store_true", help="do not film the failures")
    parser.add_argument("--seed", type=int, default=0, help="seeds the planner; default: 0")
    options.add_tracker(parser)
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    """Return 0 if all passed, 1 if an expectation failed, and 2 if a scenario could not be run."""
    from g1_tracking_bridge import load_tracker
    from motionbricks_planner import Backbone
    from motionbricks_scenarios.report import JUNIT, PAGE, Report
    from motionbricks_scenarios.suite import find_scenarios, run_suite

    # A wrong option is said once, and not for every scenario.
    files = find_scenarios(args.folder)
    if args.seed < 0:
        raise InputError(f"seed is {args.seed}; expected 0 or more")
    label = load_tracker(args.tracker).label
    Backbone.load(args.model)
    settings = {"tracker": label, "model": str(args.model or "shipped"), "seed": str(args.seed)}
    report = Report(args.out, settings, film=not args.no_video)
    for result in run_suite(files, args.tracker, args.seed, args.model):
        name = result.name.encode(errors="replace").decode()
        print(f"{result.verdict:6}  {name}", *result.failures, sep="\n          ", flush=True)
        if result.error:
            print(f"error: {result.error}", file=sys.stderr)
        report.add(result)
    report.write()
    print(f"{report.tally} ({label})\nWrote {args.out / PAGE} and {args.out / JUNIT}")
    return 2 if report.counts["error"] else int(report.counts["failed"] > 0)
