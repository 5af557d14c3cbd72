"""`motionbricks replay`: a recording's commands, in simulation and without ROS."""

import argparse
import math
from dataclasses import replace
from pathlib import Path

from g1_model.documents import YAML_SUFFIXES
from g1_model.errors import InputError
from g1_model.files import refuse_replacing
from motionbricks_bringup import options
from motionbricks_bringup.commands import rollout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument("bag", type=Path, metavar="BAG", help="what `record` wrote")
    parser.add_argument("--start", type=float, default=0.0, help="seconds into the recording")
    parser.add_argument("--end", type=float, default=math.inf, help="default: its end")
    parser.add_argument("--delay", type=float, default=0.0, help="s from tracker to motors")
    parser.add_argument("--scenario", type=Path, metavar="S.yaml", help="also write it as a test")
    rollout.add_outputs(parser, required=False)
    parser.add_argument("--seed", type=int, default=0, help="seeds the planner; default: 0")
    parser.add_argument("--tracker", metavar="T", help="default: the recorded one")
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    """Simulate the commands and compare with the recording. After a fall, return 1."""
    from motionbricks_scenarios import rollout as simulate
    from motionbricks_scenarios.recording import read_recording
    from motionbricks_scenarios.replay import comparison, write_scenario

    if args.scenario and args.scenario.suffix.lower() not in YAML_SUFFIXES:
        raise InputError(f"--scenario {args.scenario} must end in .yaml")
    refuse_replacing(args.out, args.bag)
    recording = read_recording(args.bag, args.start, args.end)
    scenario = replace(recording.scenario, delay=args.delay)
    # A bag may come from anywhere, so it does not choose files or plug-ins to load.
    tracker = args.tracker or recording.tracker or "builtin"
    if not args.tracker and tracker not in ("builtin", "none"):
        raise InputError(f"it was recorded under {tracker!r}; name one to simulate by --tracker")
    print(f"Replaying {scenario.duration:g} s with {len(scenario.events)} events", flush=True)
    for note in recording.notes:
        print(f"In the recording at {note}")
    if args.scenario:
        write_scenario(scenario, args.scenario)
        print(f"Wrote {args.scenario}")
    result = simulate(scenario, tracker, args.seed, args.model)
    print(comparison(recording, result))
    rollout.present(result, args)
    return int(result.fell)
