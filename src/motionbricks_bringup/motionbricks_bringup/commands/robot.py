"""`motionbricks robot`: the stack for a real G1."""

import argparse
import os

from motionbricks_bringup import options, stack, stack_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument(
        "--interface", default="", help="the one that leads to the robot, such as eth0"
    )
    parser.add_argument(
        "--tracker",
        default="sonic",
        metavar="T",
        help="sonic (streamed to NVIDIA's deployment), or one that runs here: builtin, "
        "builtin:PATH, sonic:PATH, wbc:PATH or a plug-in's name; default: %(default)s",
    )
    options.add_model(parser)
    parser.add_argument(
        "--odometry",
        choices=["legs", "outside"],
        default="legs",
        help="publish odom from legs and IMU, or read yours; default: %(default)s",
    )
    stack_options.add_parameters(parser)
    parser.add_argument(
        "--stand-in", action="store_true", help="rehearse on a simulated robot in a harness"
    )


def run(args: argparse.Namespace) -> int:
    """Run the stack until Ctrl-C, and then until the robot has been let go."""
    from motionbricks_bringup.supervisor import supervise, with_options

    os.environ.update(stack.robot_environment(args.interface, args.stand_in))
    nodes = stack.robot(args.tracker, args.model, args.odometry, args.stand_in)
    nodes, ros_arguments = with_options(nodes, args)
    print(
        f"Starting for a {'stand-in' if args.stand_in else 'REAL'} G1. It stays passive until you "
        "arm it with L1 + Start.\nHold L1 to move. Select stops it. L2 + B, or Select + Start, "
        "is the emergency stop, and the robot sinks.",
        flush=True,
    )
    return supervise(nodes, ros_arguments, simulated=args.stand_in) or 0
