"""`motionbricks demo`: what `make demo` runs."""

import argparse
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from motionbricks_bringup import options, stack


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument("--headless", action="store_true", help="film it, even with a display")
    parser.add_argument(
        "--video", type=options.mp4, default="runs/demo.mp4", help="default: %(default)s"
    )
    options.add_tracker(parser)
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    """Hand the robot to the keyboard, or drive it on a short tour and write a video of that."""
    from g1_model.motion import Motion
    from g1_sim.video import write_video
    from g1_tracking_bridge import load_tracker
    from motionbricks_bringup.supervisor import supervise

    os.environ.update(stack.loopback_environment())
    if stack.has_display() and not args.headless:
        print("Drive the G1 in its window with W, A, S and D. Esc ends it.", flush=True)
        return supervise(stack.simulation(args.tracker, args.model, window=True)) or 0

    print("Driving the G1 on a short tour through the ROS 2 nodes.", flush=True)
    nodes = [replace(node, essential=True) for node in stack.simulation(args.tracker, args.model)]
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
