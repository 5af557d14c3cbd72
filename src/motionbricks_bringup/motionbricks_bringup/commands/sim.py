"""`motionbricks sim`: the stack as ROS 2 nodes."""

import argparse
import os
from pathlib import Path

from motionbricks_bringup import options, stack, stack_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument("--headless", action="store_true", help="serve no browser view")
    options.add_tracker(parser)
    options.add_model(parser)
    parser.add_argument(
        "--odometry",
        choices=["truth", "legs"],
        default="truth",
        help="the simulator's own, or estimated as on a real robot; default: %(default)s",
    )
    parser.add_argument("--objects", type=Path, metavar="YAML", help="what stands around the robot")
    stack_options.add_parameters(parser)
    parser.add_argument(
        "--network", action="store_true", help="let DDS leave this computer, as ROS 2 is set to"
    )


def run(args: argparse.Namespace) -> int:
    """Run the stack until Ctrl-C."""
    from motionbricks_bringup.supervisor import supervise, with_options

    nodes = stack.simulation(
        args.tracker, args.model, not args.headless, args.odometry, args.objects
    )
    nodes, ros_arguments = with_options(nodes, args)
    if not args.network:
        os.environ.update(stack.loopback_environment())
    controls = "cmd_vel" if args.headless else "the browser view, cmd_vel"
    print(f"Starting the G1. Drive it with {controls} or joy. Ctrl-C ends it.", flush=True)
    return supervise(nodes, ros_arguments) or 0
