"""`motionbricks soak`: faults in the running stack."""

import argparse
import os
import zlib
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from g1_model.errors import InputError, UnknownNameError
from g1_tracking_bridge import load_tracker
from motionbricks_bringup import options, stack

# The last leaves killed bridges in the ROS graph, beside which a simulation would not start.
GROUPS = ("start", "motion", "robot")
Faults = Mapping[str, Callable[..., Any]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument(
        "faults", nargs="*", help=f"names, or the groups {', '.join(GROUPS)}; default: all"
    )
    parser.add_argument("--seeds", type=int, default=20, help="of each; default: %(default)s")
    options.add_tracker(parser)
    options.add_model(parser)
    parser.add_argument(
        "--log", type=Path, default="runs/soak.log", help="the nodes' output; default: %(default)s"
    )
    parser.add_argument(
        "--odometry", action="store_true", help="measure leg odometry instead, at --seeds goals"
    )


def run(args: argparse.Namespace) -> int:
    """Print a line for each fault. The status is 1 if any trial failed."""
    if args.seeds < 1:
        raise InputError(f"--seeds is {args.seeds}; expected 1 or more")
    if args.odometry:
        from motionbricks_bringup.soak import odometry

        odometry.report(args.tracker, args.model, args.seeds)
        return 0
    if load_tracker(args.tracker).kinematic:
        raise InputError(f"tracker {args.tracker!r} has no physics, so the robot could not fall")
    return _soak(args)


def _soak(args: argparse.Namespace) -> int:
    import rclpy

    from g1_model import ros
    from motionbricks_bringup.soak import motion_faults, robot_faults, start_faults
    from motionbricks_bringup.soak.lockstep import Lockstep
    from motionbricks_bringup.soak.real_time import RealTime
    from motionbricks_bringup.supervisor import refuse_company

    tables: list[Faults] = [start_faults.FAULTS, motion_faults.FAULTS, robot_faults.FAULTS]
    known = [*GROUPS, *(name for table in tables for name in table)]
    for name in sorted(set(args.faults) - set(known)):
        raise UnknownNameError("fault", name, known)
    wanted = set(args.faults or GROUPS)
    try:
        args.log.parent.mkdir(parents=True, exist_ok=True)
        log = args.log.open("w")
    except OSError as error:
        raise InputError(f"cannot write {args.log}: {error}") from error
    os.environ.update(stack.rehearsal_environment())
    refuse_company()
    rclpy.init(args=[], signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    ros.interrupt_on_signals()
    passed = True
    with log:
        for group, table, kind in zip(GROUPS, tables, (None, Lockstep, RealTime), strict=True):
            faults = {name: fault for name, fault in table.items() if {name, group} & wanted}
            rig = kind(args.tracker, args.model, log) if kind and faults else None
            try:
                passed &= _run_faults(faults, rig, args.seeds)
            finally:
                if rig:
                    rig.processes.kill()
                    rig.destroy_node()
            for reason in getattr(rig, "unprovoked", ()):
                passed = False
                print(f"FAIL before a fault was injected: {reason}")
    rclpy.shutdown()
    return 0 if passed else 1


def _run_faults(faults: Faults, rig: object, seeds: int) -> bool:
    passed = True
    for name, fault in faults.items():
        salt = zlib.crc32(name.encode())
        results = [fault(rig, np.random.default_rng([salt, seed])) for seed in range(seeds)]
        failed = [seed for seed, result in enumerate(results) if not result.passed]
        counts = Counter(result.outcome for result in results)
        line = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
        if times := [result.seconds for result in results if result.seconds is not None]:
            line += f"; median {np.median(times):.3f} s, worst {max(times):.3f} s"
        line += f"; failed seeds {failed}" if failed else ""
        print(f"{'FAIL' if failed else 'ok':4} {name:22} {line}", flush=True)
        passed &= not failed
    return passed
