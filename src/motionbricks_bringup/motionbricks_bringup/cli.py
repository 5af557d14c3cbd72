"""The `motionbricks` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from g1_model.errors import MotionBricksError
from motionbricks_bringup.commands import COMMANDS

# What provides a module that an install may rightly lack.
_TRAIN_EXTRA = 'install the train extra: pip install ".[train]"'
_ROS = "source ROS 2 and the colcon workspace, as docs/install.md describes"
REMEDIES = {
    **dict.fromkeys(["onnx", "onnxscript", "tensorboard", "torch"], _TRAIN_EXTRA),
    **dict.fromkeys(
        [
            "rclpy",
            "builtin_interfaces",
            "motionbricks_msgs",
            "tf2_msgs",
            "unitree_api",
            "unitree_hg",
        ],
        _ROS,
    ),
}


def remedy(error: Exception) -> str | None:
    """What to do about `error`, if it is that an optional part is not installed."""
    if isinstance(error, ModuleNotFoundError) and error.name in REMEDIES:
        return f"this needs {error.name}; {REMEDIES[error.name]}"
    return None


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for bad input, 130 if it was interrupted."""
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except MotionBricksError as error:
        print(f"error: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        if not remedy(error):
            raise
        print(f"error: {remedy(error)}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2


def _run(argv: list[str]) -> int:
    if argv and " ".join(argv[:2]) in COMMANDS:  # A command of two words.
        argv[:2] = [" ".join(argv[:2])]
    parser = argparse.ArgumentParser(
        prog="motionbricks", description="Motion planning for the Unitree G1."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:
            module = import_module(f"motionbricks_bringup.commands.{name.replace(' ', '_')}")
            module.add_arguments(command)
    args = parser.parse_args(argv)
    return module.run(args)
