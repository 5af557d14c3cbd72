"""`motionbricks play`: a clip on the tracker, in simulation and then on a running stack."""

import argparse

import numpy as np

from g1_model.errors import InputError
from g1_model.files import refuse_replacing
from g1_tracking_bridge import load_tracker
from g1_tracking_bridge.trackers import DEFAULT_TRACKER
from motionbricks_bringup import joining, options
from motionbricks_bringup.commands.convert import add_part, read_part
from motionbricks_bringup.commands.rollout import add_outputs, present
from motionbricks_planner.clip import Clip
from motionbricks_scenarios import rollout
from motionbricks_scenarios.checks import judge
from motionbricks_scenarios.rehearsal import DELAYS, rehearsal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    add_part(parser)
    parser.add_argument(
        "--send", choices=("sim", "robot"),
        help="if it passes in simulation, play it on the running stack, which must be of this kind",
    )  # fmt: skip
    parser.add_argument("--tracker", metavar="T", help="as for rollout; with --send, the stack's")
    joining.add_interface(parser)
    options.add_model(parser)
    add_outputs(parser, required=False)


def run(args: argparse.Namespace) -> int:
    """Return 1 if the clip fails in simulation, or the stack does not play it to its end."""
    refuse_replacing(args.out, args.source)
    clip = Clip.from_motion(read_part(args))
    if not args.send:
        return int(not _passes(clip, args, args.tracker or DEFAULT_TRACKER, DELAYS[:1]))

    joining.use_interface(args)
    from motionbricks_bringup.player import Player

    with Player(simulated=args.send == "sim") as player:
        setting = player.setting()
        tracker = _same_tracker(args.tracker, setting.tracker_spec, setting.tracker, args.send)
        delays = DELAYS[:1] if args.send == "sim" else DELAYS
        if not _passes(clip, args, tracker, delays, setting.style, setting.height):
            print("It was not sent.")
            return 1
        print(f"Playing it for {clip.duration:.1f} s. Ctrl-C stops the robot.", flush=True)
        failure = player.play(clip, setting)
    print(f"It was not played to its end: {failure}" if failure else "Played.")
    return int(bool(failure))


def _passes(
    clip: Clip,
    args: argparse.Namespace,
    tracker: str,
    delays: tuple[float, ...],
    style: str = "walk",
    height: float = 0.0,
) -> bool:
    """Rehearse at each delay. The run that is shown is the one that fails, or else the last."""
    for delay in delays:
        scenario = rehearsal(clip, delay, style, height)
        result = rollout(scenario, tracker, model=args.model)
        failures = [check for check in judge(scenario, result) if not check.passed]
        verdict = "FAILED" if failures else "Passed"
        print(f"{verdict} in simulation with {1000 * delay:g} ms of delay", *failures, sep="\n  ")
        if failures:
            break
    reach = np.hypot(*result.qpos[:, :2].T).max()
    print(f"The pelvis goes up to {reach:.1f} m from where it stands")
    present(result, args)
    return not failures


def _same_tracker(given: str | None, spec: str, label: str, kind: str) -> str:
    """What to rehearse with, for a stack whose tracker has this `spec` and `label`."""
    if spec == "sonic" and kind == "robot":
        # Streaming has no policy on this side, and its stand-in says nothing of SONIC.
        if not (given or "").startswith("sonic:"):
            raise InputError("the robot runs SONIC; rehearse with its files: --tracker sonic:PATH")
    elif given is None and spec not in ("builtin", "none"):
        raise InputError(f"the stack runs {spec!r}; name your copy of it by --tracker")
    elif given and load_tracker(given).label != label:
        raise InputError(f"the stack runs the {label}, so --tracker {given} would prove nothing")
    return given or spec
