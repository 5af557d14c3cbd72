"""`motionbricks convert`: any supported motion file to ours."""

import argparse
from pathlib import Path

from g1_model.errors import InputError
from g1_model.formats import FORMATS, read_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument("source", type=Path, metavar="IN", help="a motion file or SONIC folder")
    parser.add_argument("out", type=Path, metavar="OUT.npz")
    parser.add_argument("--fps", type=float, help="the rate of a file that stores none")
    parser.add_argument("--format", choices=FORMATS, help="default: told from the file")


def run(args: argparse.Namespace) -> int:
    """Write the motion, and say what was detected and assumed."""
    if args.out.suffix.lower() != ".npz":
        raise InputError(f"the output {args.out} must end in .npz")
    if args.out.resolve() == args.source.resolve():
        raise InputError(f"the output {args.out} would replace the input; give it another name")
    reading = read_file(args.source, args.fps, args.format)
    motion = reading.motion
    motion.save(args.out)
    retargeted = ", and retargeted it to the G1" if reading.format == "bvh" else ""
    print(f"Read {args.source} as {reading.format}{retargeted}")
    if reading.fps_assumed:
        print(f"It stores no rate: assumed {motion.fps:g} fps; --fps sets another")
    print(f"Wrote {args.out}: {len(motion.qpos)} frames at {motion.fps:g} fps")
    return 0
