"""`motionbricks record`: a running stack, as a rosbag2 in MCAP."""

import argparse
import math
import re
import time
from pathlib import Path

from g1_model.errors import InputError
from motionbricks_bringup import joining


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument(
        "bag", type=Path, nargs="?", metavar="BAG", help="a new folder; default: runs/bag-DATE-TIME"
    )
    parser.add_argument("--duration", type=float, default=math.inf, help="s; default: until Ctrl-C")
    parser.add_argument(
        "--topic", action="append", default=[], metavar="NAME", help="record this one too"
    )
    joining.add_interface(parser)


def run(args: argparse.Namespace) -> int:
    """Record until Ctrl-C. Return 1 if no stack was heard."""
    joining.use_interface(args)
    from g1_model import ros
    from motionbricks_bringup.bag import BagWriter
    from motionbricks_bringup.recorder import RecorderNode

    if not args.duration > 0:
        raise InputError(f"--duration is {args.duration:g}; expected more than 0 s")
    for name in args.topic:
        if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
            raise InputError(f"--topic {name} is not a topic's name")
    folder = args.bag or Path("runs", time.strftime("bag-%Y%m%d-%H%M%S"))
    bag = BagWriter(folder)
    print(f"Recording to {folder}. Ctrl-C ends it.", flush=True)
    ros.run_node(lambda: RecorderNode(bag, args.topic, args.duration))
    for name, count in sorted(bag.counts.items()):
        print(f"{count:9}  {name}")
    if bag.counts:
        print(f"Wrote {folder}")
    if not bag.counts.keys() - {"/rosout"}:
        print("No stack was heard. Is it running, under this ROS_DOMAIN_ID?")
        return 1
    return 0
