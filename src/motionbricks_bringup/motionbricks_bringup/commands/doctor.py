"""`motionbricks doctor`: tries each part of the installation, and says what to do about a fault."""

import argparse
import os
import platform
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version

from motionbricks_bringup import options, stack
from motionbricks_bringup.cli import remedy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    options.add_tracker(parser)
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    """Print a line for each check. Return 1 if one that `sim` needs has failed."""
    needed: dict[str, Callable[[], str]] = {
        "python": lambda: f"{platform.python_version()} on {platform.machine()}",
        "simulator": _simulator,
        "planner": lambda: _planner(args),
        "tracker": lambda: import_module("g1_tracking_bridge").load_tracker(args.tracker).label,
        "ros": _ros,
        "domain": _domain,
    }
    optional = {"video": _video, "window": _window, "training": _training}
    status = 0
    for name, check in (needed | optional).items():
        try:
            mark, text = "ok", check()
        except Exception as error:  # Whatever breaks is the finding.
            mark, text = "FAIL" if name in needed else "--", remedy(error) or str(error)
            status |= name in needed
        print(f"{mark:5}{name:11}{text}", flush=True)
    return status


def _simulator() -> str:
    from g1_sim import Simulator

    Simulator().step(0.02)
    return f"MuJoCo {version('mujoco')}, Pinocchio {version('pin')}, NumPy {version('numpy')}"


def _planner(args: argparse.Namespace) -> str:
    from motionbricks_planner import Backbone, Planner, PlannerCfg

    backbone = Backbone.load(args.model)
    planner = Planner(backbone, PlannerCfg())
    planner.set_velocity((0.5, 0.0, 0.0), 0.0)
    planner.tick(0.0)
    return f"{backbone.engine.name}, first plan in {planner.plan_seconds * 1e3:.0f} ms"


def _ros() -> str:
    from rclpy.utilities import get_rmw_implementation_identifier

    for node in ("g1_sim.node", "g1_tracking_bridge.node", "motionbricks_planner.node"):
        import_module(node)
    distribution = os.environ.get("ROS_DISTRO", "jazzy, from wheels")
    return f"{distribution}, {get_rmw_implementation_identifier()}"


def _domain() -> str:
    from motionbricks_bringup.supervisor import refuse_company

    os.environ.update(stack.loopback_environment())
    refuse_company()
    return f"{os.environ.get('ROS_DOMAIN_ID', '0')} has no other simulator and no hardware bridge"


def _video() -> str:
    from g1_model.kinematics import standing_pose
    from g1_sim.video import render

    pose = standing_pose()[None]
    list(render(pose, pose[:, :3], [""], (64, 64)))
    return "can draw off screen"


def _window() -> str:
    if not stack.has_display():
        raise OSError("no display, so sim runs headless and demo writes a video")
    return "there is a display"


def _training() -> str:
    return f"torch {import_module('torch').__version__}"
