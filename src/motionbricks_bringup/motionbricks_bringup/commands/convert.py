"""`motionbricks convert`: any supported motion file to ours, or to a tracker's."""

import argparse
from pathlib import Path

from g1_model.documents import checked_number
from g1_model.errors import InputError
from g1_model.files import refuse_replacing
from g1_model.formats import EXPORTS, FORMATS, read_file, write_motion
from g1_model.formats.base import SONIC_FPS
from g1_model.motion import Motion

MAX_FRAMES = 2_000_000  # after resampling
_LAYOUTS = {
    "unitree": "xyzw quaternions",
    "kimodo": "wxyz quaternions",
    "mjlab": "Unitree's joint order",
    "beyondmimic": "IsaacLab's joint order",
    "sonic": "IsaacLab's joint order",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    add_source(parser, "IN")
    parser.add_argument("out", type=Path, metavar="OUT", help="an .npz or .csv file, or a folder")
    parser.add_argument(
        "--to", choices=EXPORTS, help="default: motionbricks for .npz, and unitree for .csv"
    )
    parser.add_argument("--out-fps", type=float, help="resample; sonic is always at 50")


def add_source(parser: argparse.ArgumentParser, metavar: str) -> None:
    """Add the arguments of `read_source`."""
    parser.add_argument("source", type=Path, metavar=metavar, help="a motion file or SONIC folder")
    parser.add_argument("--fps", type=float, help="the rate of a file that stores none")
    parser.add_argument("--format", choices=FORMATS, help="default: told from the file")


def read_source(args: argparse.Namespace) -> Motion:
    """Read a command's motion file, and say what was detected and assumed."""
    reading = read_file(args.source, args.fps, args.format)
    retargeted = ", and retargeted it to the G1" if reading.format == "bvh" else ""
    print(f"Read {args.source} as {reading.format}{retargeted}")
    if reading.fps_assumed:
        print(f"It stores no rate: assumed {reading.motion.fps:g} fps; --fps sets another")
    return reading.motion


def add_part(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `read_part`."""
    add_source(parser, "CLIP")
    parser.add_argument("--start", type=float, default=0, help="seconds into the clip")
    parser.add_argument("--end", type=float, help="seconds into the clip; default: its end")


def read_part(args: argparse.Namespace) -> Motion:
    """Do as `read_source`, and keep only the chosen stretch."""
    motion = read_source(args)
    end = motion.duration if args.end is None else args.end
    if not 0 <= args.start < min(end, motion.duration) or not end <= motion.duration + 0.05:
        raise InputError(
            f"{args.start:g} to {end:g} s is not within the clip's {motion.duration:.2f} s"
        )
    first, last = round(args.start * motion.fps), round(end * motion.fps)
    return Motion(motion.qpos[first : last + 1], motion.fps)


def run(args: argparse.Namespace) -> int:
    """Write the motion, and say how."""
    format = _output_format(args.out, args.to)
    refuse_replacing(args.out, args.source)
    fps = SONIC_FPS if format == "sonic" and args.out_fps is None else args.out_fps
    if fps is not None:
        checked_number(fps, "--out-fps", 1, 2000)
    motion = read_source(args)
    if fps and fps != motion.fps:
        if motion.duration * fps > MAX_FRAMES:
            raise InputError(f"at {fps:g} fps it would have over {MAX_FRAMES} frames")
        print(f"Resampled it from {motion.fps:g} to {fps:g} fps")
        motion = motion.resampled(fps)
    write_motion(motion, args.out, format)
    layout = f", as {format} with {_LAYOUTS[format]}" if format in _LAYOUTS else ""
    print(f"Wrote {args.out}: {len(motion.qpos)} frames at {motion.fps:g} fps{layout}")
    if EXPORTS[format] == ".csv":
        print(f"A CSV file stores neither: read it with --format {format} --fps {motion.fps:g}")
    elif format in ("mjlab", "beyondmimic") and motion.fps != 50:
        print("Its tracking task takes one frame for each 50 Hz step: --out-fps 50 resamples")
    return 0


def _output_format(path: Path, format: str | None) -> str:
    suffix = path.suffix.lower()
    format = format or {".npz": "motionbricks", ".csv": "unitree"}.get(suffix)
    if format is None:
        raise InputError(f"the output {path} must end in .npz or .csv; a folder needs --to sonic")
    if EXPORTS[format] not in ("", suffix):
        raise InputError(f"the output {path} must end in {EXPORTS[format]} for {format}")
    return format
