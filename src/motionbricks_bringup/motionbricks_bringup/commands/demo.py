"""`motionbricks demo`: what `make demo` runs."""

import argparse
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from motionbricks_bringup import options, stack

ROOM = Path(__file__).parents[1] / "room.yaml"
NO_DISPLAY = """\
There is no display here. On your own computer, forward the port in the address below, as in
  ssh -L 8029:127.0.0.1:8029 USER@THIS_HOST
and open that address there. For a video instead, add --headless."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument("--headless", action="store_true", help="film a tour, and serve no view")
    parser.add_argument(
        "--video", type=options.mp4, default="runs/demo.mp4", help="default: %(default)s"
    )
    options.add_tracker(parser)
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    """Hand the robot to the browser view or, if nobody is there, film it on a short tour."""
    from g1_model.motion import Motion
    from g1_sim.video import write_video
    from g1_tracking_bridge import load_tracker
    from motionbricks_bringup.supervisor import supervise

    os.environ.update(stack.loopback_environment())
    nodes = stack.simulation(args.tracker, args.model, not args.headless, objects=ROOM)
    nodes = [replace(node, essential=True) for node in nodes]
    if not args.headless and (stack.has_display() or sys.stdout.isatty()):
        print("Starting the G1. Drive it in the browser with W, A, S and D. It runs until Ctrl-C.")
        if not stack.has_display():
            print(NO_DISPLAY)
        sys.stdout.flush()
        return supervise(nodes) or 0

    unless = "" if args.headless else ", unless a browser opens the view first"
    print(f"Filming the G1 on a short tour through the ROS 2 nodes{unless}.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "tour.npz")
        nodes.append(stack.NodeSpec("tour", "motionbricks_bringup.tour", {"out": str(recording)}))
        status = supervise(nodes)
        if status != 0 or not recording.exists():
            return status or 130
        motion = Motion.load(recording)
    print(f"Drawing {motion.duration:.0f} s of motion.", flush=True)
    write_video(motion, args.video, load_tracker(args.tracker).label)
    print(f"Wrote {args.video.resolve()}")
    return 0
