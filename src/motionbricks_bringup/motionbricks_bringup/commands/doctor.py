"""`motionbricks doctor`: tries each part of the installation, and says what to do about a fault."""

import argparse
import os
import platform
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from motionbricks_bringup import machine, options, stack
from motionbricks_bringup.cli import remedy

if TYPE_CHECKING:
    from motionbricks_planner import Backbone


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    options.add_tracker(parser)
    options.add_model(parser)
    parser.add_argument(
        "--interface", default="", help="the one that leads to a real robot, which must then be fit"
    )


def run(args: argparse.Namespace) -> int:
    """Print a line for each check. Return 1 if one that is needed has failed."""
    backbone = cache(partial(_load, args.model))
    needed: dict[str, Callable[[], str]] = {
        "python": lambda: f"{platform.python_version()} on {platform.machine()}",
        "simulator": _simulator,
        "model": lambda: _model(args.model),
        "planner": lambda: _planner(backbone()),
        "tracker": lambda: import_module("g1_tracking_bridge").load_tracker(args.tracker).label,
        "ros": _ros,
    }
    robot: dict[str, Callable[[], str]] = {
        "network": lambda: machine.network(args.interface),
        "dds": _cyclone,
    }
    needed |= robot if args.interface else {"domain": _domain}
    optional = {
        "engine": lambda: _engine(backbone()),
        **robot,
        "power": machine.power_mode,
        "video": _video,
        "browser": _browser,
        "training": _training,
    }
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


def _load(model: Path | None, engine: str = "auto") -> "Backbone":
    from motionbricks_planner import Backbone

    return Backbone.load(model, engine)


def _model(model: Path | None) -> str:
    backbone = _load(model, "onnxruntime")
    if not model:
        return "the shipped one"
    kind = "an exported graph" if backbone.mid_keyframes else "NVIDIA's, which cannot use objects"
    return f"{kind}, in {_precision(backbone)}"


def _precision(backbone: "Backbone") -> str:
    from motionbricks_planner.engines.base import PRECISION_KEY

    return backbone.engine.metadata[PRECISION_KEY].upper()


def _planner(backbone: "Backbone") -> str:
    from motionbricks_planner import Planner

    planner, slowest = Planner(backbone), 0.0
    for tick in range(3):
        planner.set_velocity((0.3 + 0.1 * tick, 0.0, 0.0), tick / 10)
        planner.tick(tick / 10)
        slowest = max(slowest, planner.plan_seconds)
    text = f"{backbone.engine.name} {_precision(backbone)}, a plan in {slowest * 1e3:.0f} ms"
    if slowest > 0.05 and _precision(backbone) != "INT8":
        text += ", of a tick's 100; `motionbricks optimise` makes a faster copy"
    return text


def _engine(backbone: "Backbone") -> str:
    from motionbricks_planner.engines import wants_tensorrt

    if backbone.engine.name == "tensorrt":
        return f"TensorRT {import_module('tensorrt').__version__} has passed the self-check"
    if not wants_tensorrt("auto"):
        raise OSError("no TensorRT, so plans are made on the CPU; docs/jetson.md installs it")
    if _precision(backbone) == "INT8":
        raise OSError("TensorRT is not used, since an INT8 model is for the CPU")
    raise OSError("TensorRT failed, for the reason in the warning above; the CPU takes its place")


def _cyclone() -> str:
    stack.check_cyclone()
    return "Cyclone DDS, which the G1 speaks, is installed"


def _ros() -> str:
    from rclpy.utilities import get_rmw_implementation_identifier

    for node in ("g1_sim.node", "g1_tracking_bridge.node", "motionbricks_planner.node"):
        import_module(node)
    import_module("g1_tracking_bridge.robot_node")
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


def _browser() -> str:
    if not stack.has_display():
        raise OSError("no display, so no browser opens by itself")
    return "there is a display"


def _training() -> str:
    return f"torch {import_module('torch').__version__}"
