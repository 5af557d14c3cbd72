"""The option of the commands that join a stack which is already running."""

import argparse
import os

from motionbricks_bringup import stack


def add_interface(parser: argparse.ArgumentParser) -> None:
    """Add `--interface`."""
    parser.add_argument(
        "--interface", default="", help="the one that `motionbricks robot` was given, if any"
    )


def use_interface(args: argparse.Namespace) -> None:
    """Take the robot's DDS settings, before rclpy starts. Services do not cross vendors."""
    os.environ.update(stack.robot_environment(args.interface, stand_in=False))
