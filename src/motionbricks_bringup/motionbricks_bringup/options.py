"""Options that several commands share."""

import argparse
from pathlib import Path


def add_tracker(parser: argparse.ArgumentParser) -> None:
    """Add `--tracker`."""
    from g1_tracking_bridge.trackers import DEFAULT_TRACKER, TRACKER_HELP

    parser.add_argument(
        "--tracker",
        default=DEFAULT_TRACKER,
        metavar="T",
        help=f"{TRACKER_HELP}; default: %(default)s",
    )


def add_model(parser: argparse.ArgumentParser) -> None:
    """Add `--model`, which is None for the shipped backbone."""
    parser.add_argument("--model", type=Path, help="the backbone; default: the shipped one")


def mp4(text: str) -> Path:
    """The `type` of a video's path, so that a wrong one is refused before the work is done."""
    if Path(text).suffix.lower() != ".mp4":
        raise argparse.ArgumentTypeError(f"{text} must end in .mp4")
    return Path(text)
