"""`motionbricks style`: list the styles, or make one from a clip."""

import argparse
import re
from pathlib import Path

from g1_model.documents import user_dir
from g1_model.errors import InputError
from g1_model.retarget import ground
from motionbricks_bringup.commands.convert import add_part, read_part
from motionbricks_planner import Style
from motionbricks_planner.style_files import load_styles, write_style


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    actions = parser.add_subparsers(dest="action", required=True)
    show = actions.add_parser("list", help="name every style, with its speed limits")
    add = actions.add_parser("add", help="make a style from a few seconds of upright motion")
    add.add_argument("name", type=str.lower, metavar="NAME")
    add_part(add)
    for action in (show, add):
        action.add_argument("--dir", type=Path, help=f"your styles; default: {user_dir('styles')}")


def run(args: argparse.Namespace) -> int:
    """List the styles, or write a new one."""
    if args.action == "list":
        for name, style in load_styles(args.dir).items():
            print(
                name.ljust(12),
                *(f"{key} {value:g}" for key, value in vars(style.limits).items()),
                sep="  ",
            )
        return 0
    if not re.fullmatch(r"\w[\w-]{0,63}", args.name):
        raise InputError(f"a style's name is up to 64 letters, digits, - and _; not {args.name!r}")
    folder = args.dir or user_dir("styles")
    if args.name in load_styles(folder if folder.exists() else None):
        raise InputError(f"there already is a style called {args.name!r}; choose another name")
    motion, _ = ground(read_part(args))
    path = folder / f"{args.name}.yaml"
    write_style(Style.from_motion(args.name, motion), path)
    print(f"Wrote {path}. Try it in simulation before a robot walks in it.")
    return 0
