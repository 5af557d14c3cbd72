"""`motionbricks sim`: the stack as ROS 2 nodes."""

import argparse
import os
import re
from pathlib import Path

from g1_model.errors import InputError
from motionbricks_bringup import options, stack


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument("--headless", action="store_true", help="open no window")
    options.add_tracker(parser)
    options.add_model(parser)
    parser.add_argument("--params-file", type=Path, metavar="YAML", help="ROS 2 parameters")
    parser.add_argument(
        "-p",
        "--param",
        action="append",
        default=[],
        metavar="NODE:NAME:=VALUE",
        help="one parameter, such as planner:max_forward:=0.5",
    )
    parser.add_argument(
        "--network", action="store_true", help="let DDS leave this computer, as ROS 2 is set to"
    )


def run(args: argparse.Namespace) -> int:
    """Run the stack until Ctrl-C, or until its window is closed."""
    from motionbricks_bringup.supervisor import supervise

    window = not args.headless and stack.has_display()
    nodes = stack.simulation(args.tracker, args.model, window)
    ros_arguments = _ros_arguments(args, [node.name for node in nodes])
    if not args.network:
        os.environ.update(stack.loopback_environment())
    controls = "the keyboard, cmd_vel" if window else "cmd_vel"
    print(f"Starting the G1. Drive it with {controls} or joy. Ctrl-C ends it.", flush=True)
    return supervise(nodes, ros_arguments) or 0


def _ros_arguments(args: argparse.Namespace, names: list[str]) -> list[str]:
    arguments = []
    if args.params_file:
        arguments += ["--params-file", str(stack.checked_params_file(args.params_file))]
    for rule in args.param:
        if not re.fullmatch(rf"({'|'.join(names)}):\w+:=.+", rule):
            raise InputError(f"--param {rule} is not NODE:NAME:=VALUE for {', '.join(names)}")
        arguments += ["-p", rule]
    return arguments
