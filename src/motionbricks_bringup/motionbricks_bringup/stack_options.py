"""The options that `sim` and `robot` share."""

import argparse
from pathlib import Path


def add_parameters(parser: argparse.ArgumentParser) -> None:
    """Add `--params-file` and `--param`, for `supervisor.with_options`."""
    parser.add_argument("--params-file", type=Path, metavar="YAML", help="ROS 2 parameters")
    parser.add_argument(
        "-p",
        "--param",
        action="append",
        default=[],
        metavar="NODE:NAME:=VALUE",
        help="one parameter, such as planner:max_forward:=0.5",
    )
