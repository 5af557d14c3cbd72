"""Which nodes make up the simulation. `motionbricks sim` and the launch files both run this."""

import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from g1_model.errors import InputError
from g1_tracking_bridge import load_tracker
from motionbricks_planner.goal import PHYSICAL_TOLERANCES

# The arrays are small. Spare BLAS threads would only spin.
NODE_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True, eq=False)
class NodeSpec:
    """One process of the stack.

    Attributes:
        name: The node's name.
        module: What `python -m` runs.
        parameters: Its ROS parameters, which a user's file may override.
        essential: Whether the stack ends with it. The bridge stands the robot without a planner.
    """

    name: str
    module: str
    parameters: dict[str, object] = field(default_factory=dict)
    essential: bool = True


def simulation(tracker: str, model: Path | None = None, window: bool = False) -> list[NodeSpec]:
    """The nodes of a simulated G1 under `tracker`, with the planner held to its envelope."""
    loaded = load_tracker(tracker)
    shared = {"stack_id": f"sim-{secrets.token_hex(4)}"}
    planner: dict[str, object] = {**shared, "use_sim_time": True}
    if model:
        planner["model"] = str(model)
    if not loaded.kinematic:
        planner |= {"envelope": list(loaded.envelope), **PHYSICAL_TOLERANCES}
    nodes = [
        NodeSpec("simulator", "g1_sim.node", {**shared}),
        NodeSpec("bridge", "g1_tracking_bridge.node", {**shared, "tracker": tracker}),
        NodeSpec("planner", "motionbricks_planner.node", planner, essential=False),
    ]
    if window:
        nodes.append(NodeSpec("viewer", "motionbricks_bringup.viewer", {"caption": loaded.label}))
    return nodes


def checked_params_file(path: Path) -> Path:
    """Return `path`, or say once what each node would otherwise fail on."""
    try:
        content = yaml.safe_load(path.read_text())
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if "ros__parameters" not in str(content):
        raise InputError(f"{path} is not a ROS 2 parameter file: it has no ros__parameters")
    return path


def has_display() -> bool:
    """Whether a window can be expected to open."""
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def loopback_environment() -> dict[str, str]:
    """The variables that keep DDS on this computer."""
    if os.environ.get("ROS_DISTRO") == "humble":
        return {"ROS_LOCALHOST_ONLY": "1"}
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
