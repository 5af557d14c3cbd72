"""`motionbricks object`: list the object types, or preview or validate one."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from g1_model.documents import YAML_SUFFIXES
from g1_model.errors import InputError, UnknownNameError
from g1_model.objects import Mount, ObjectType, load_types, read_type
from g1_sim.video import contact_sheet
from motionbricks_bringup import options
from motionbricks_scenarios import Run
from motionbricks_scenarios.object_trials import Sizes, figures, summary, trials

_MAX_TRIALS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="name every type, and the trackers that it has passed under")
    preview = actions.add_parser("preview", help="render one interaction, from a random side")
    preview.add_argument(
        "--out", type=Path, default=Path("preview.png"),
        help="a .png of its key poses, or an .mp4; default: %(default)s",
    )  # fmt: skip
    validate = actions.add_parser("validate", help="try it at random placements and sizes")
    validate.add_argument("--count", type=int, default=100, help="default: %(default)s")
    for action in (preview, validate):
        action.add_argument("type", metavar="TYPE", help="a type's name, or its YAML file")
        action.add_argument(
            "--size", type=float, nargs=3, metavar=("LENGTH", "WIDTH", "HEIGHT"),
            help="m; default: the type's own. Trials vary it by 10 %%",
        )  # fmt: skip
        action.add_argument(
            "--z", type=float, help="m: a fixed object's height, or a table's under a loose one"
        )
        action.add_argument("--seed", type=int, default=0)
        options.add_tracker(action)
        options.add_model(action)
    preview.set_defaults(tracker="none")


def run(args: argparse.Namespace) -> int:
    """Exit 1 if an interaction fails."""
    if args.action == "list":
        for name, kind in load_types().items():
            passed = sorted({tracker for use in kind.uses for tracker in use.validated})
            uses = f"validated under {', '.join(passed) or 'no tracker'}" if kind.uses else "no use"
            print(name.ljust(12), " x ".join(f"{size:g}" for size in kind.size).ljust(22), uses)
        return 0
    kind = _type(args.type)
    if args.seed < 0 or (args.z is not None and kind.mount is Mount.FLOOR):
        raise InputError("--seed must be 0 or more, and --z is not for what stands on the floor")
    if args.size:
        kind = replace(kind, size=np.array(args.size))
    if args.action == "preview":
        return _preview(Sizes.around(kind, args.z, 0), args)
    if not 1 <= args.count <= _MAX_TRIALS:
        raise InputError(f"--count is {args.count}; expected 1 to {_MAX_TRIALS}")
    sizes = Sizes.around(kind, args.z, 0.1)
    result = summary(trials(sizes, args.count, args.tracker, args.model, args.seed))
    for name, value in result.items():
        print(f"{name}: {round(value, 1):g}")
    return int(result["succeeded"] < args.count)


def _type(text: str) -> ObjectType:
    if Path(text).suffix.lower() in YAML_SUFFIXES:
        kind = read_type(Path(text))
    elif text.lower() in (types := load_types()):
        kind = types[text.lower()]
    else:
        raise UnknownNameError("object type", text, types)
    if not kind.uses:
        raise InputError(f"{kind.name} has no uses, so there is nothing to try")
    return kind


def _preview(sizes: Sizes, args: argparse.Namespace) -> int:
    if args.out.suffix.lower() not in (".png", ".mp4"):
        raise InputError(f"--out is {args.out}; expected a .png or an .mp4 file")
    (done,) = trials(sizes, 1, args.tracker, args.model, args.seed)
    if args.out.suffix.lower() == ".mp4":
        done.write_video(args.out)
    else:
        _draw_key_poses(done, args.out)
    result = figures(done)
    print(
        f"Wrote {args.out} ({done.tracker}). Hard keyframes are missed by up to "
        f"{result['keyframe_cm']:.1f} cm, and links go {result['intrusion_cm']:.1f} cm "
        "into things.",
        *done.faults,
        sep="\n",
    )
    return int(not result["succeeded"])


def _draw_key_poses(done: Run, path: Path) -> None:
    assert done.scenery
    marks = [mark for interaction in done.interactions for mark in interaction.marks]
    times = np.array([mark.time for mark in marks] + [done.duration])
    frames = np.rint(times.clip(max=done.duration) * done.fps).astype(int)
    names = [mark.name for mark in marks] + ["end"]
    contact_sheet(done.qpos[frames], path, len(frames), 1.75, done.scenery[frames], names)
