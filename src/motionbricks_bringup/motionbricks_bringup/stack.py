"""Which nodes make up a stack. The commands and the launch files both run these."""

import os
import re
import secrets
import socket
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import yaml

from g1_model.errors import InputError, UnknownNameError
from g1_model.objects.layouts import read_props
from g1_tracking_bridge import Tracker, load_tracker
from g1_tracking_bridge.trackers import SonicLink, StreamingTracker
from motionbricks_planner.goal import PHYSICAL_TOLERANCES

# The arrays are small. Spare BLAS threads would only spin.
NODE_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
# Where a real robot begins, m/s and rad/s. The user may raise them to the tracker's envelope.
WALKING_PACE = {"max_forward": 0.6, "max_backward": 0.3, "max_sideways": 0.25, "max_yaw_rate": 0.8}


@dataclass(frozen=True, eq=False)
class NodeSpec:
    """One process of the stack.

    Attributes:
        name: The node's name.
        module: What `python -m` runs.
        parameters: Its ROS parameters, which a user's file may override.
        essential: Whether the stack ends with it. The bridge stands the robot without a planner.
        respawn: Whether it is started again after a crash.
        drives_robot: It holds up a real robot, so it is given all the time it needs to end.
    """

    name: str
    module: str
    parameters: dict[str, object] = field(default_factory=dict)
    essential: bool = True
    respawn: bool = False
    drives_robot: bool = False


def simulation(
    tracker: str,
    model: Path | None = None,
    view: bool = False,
    odometry: str = "truth",
    objects: Path | None = None,
) -> list[NodeSpec]:
    """The nodes of a simulated G1 under `tracker`. `odometry` is "truth" or "legs"."""
    shared = {"stack_id": f"sim-{secrets.token_hex(4)}"}
    planner = {**shared, **_planner(tracker, load_tracker(tracker), model), "use_sim_time": True}
    bridge = {**shared, "tracker": tracker, "odometry": "legs" if odometry == "legs" else "outside"}
    simulator: dict[str, object] = {**shared, "publish_odometry": odometry != "legs"}
    if objects:
        read_props(objects)  # A fault in the file is named before any node starts.
        simulator["objects"] = str(objects)
    nodes = [
        NodeSpec("simulator", "g1_sim.node", simulator),
        NodeSpec("bridge", "g1_tracking_bridge.node", {**bridge}),
        NodeSpec("planner", "motionbricks_planner.node", planner, essential=False),
    ]
    if view:
        parameters: dict[str, object] = {"browser": has_display()}
        nodes.append(NodeSpec("viewer", "motionbricks_bringup.viewer", parameters, essential=False))
    return nodes


def robot(
    tracker: str, model: Path | None = None, odometry: str = "legs", stand_in: bool = False
) -> list[NodeSpec]:
    """The nodes for a real G1, or for its stand-in. `odometry` is "legs" or "outside"."""
    loaded = load_tracker(tracker, hardware=SonicLink())
    shared = {"stack_id": f"g1-{secrets.token_hex(4)}"}
    bridge = {**shared, "tracker": tracker, "odometry": odometry, "stand_in": stand_in}
    planner = {**shared, **_planner(tracker, loaded, model), **WALKING_PACE}
    sonic = _spare_ports() if stand_in and isinstance(loaded, StreamingTracker) else {}
    nodes = [
        NodeSpec("bridge", "g1_tracking_bridge.robot_node", bridge | sonic, drives_robot=True),
        NodeSpec("planner", "motionbricks_planner.node", planner, essential=False, respawn=True),
    ]
    if stand_in:
        nodes.append(NodeSpec("stand_in", "motionbricks_bringup.stand_in", sonic))
    return nodes


def _planner(spec: str, tracker: Tracker, model: Path | None) -> dict[str, object]:
    """The parameters that hold the planner to what `tracker` has passed."""
    parameters: dict[str, object] = {"tracker": spec}
    if model:
        parameters["model"] = str(model)
    if not tracker.kinematic:
        parameters |= {"envelope": list(tracker.envelope), **PHYSICAL_TOLERANCES}
    return parameters


def _spare_ports() -> dict[str, object]:
    """The parameters of a `SonicLink` that no real SONIC listens to."""
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        link = SonicLink(*(f"tcp://127.0.0.1:{end.getsockname()[1]}" for end in (one, two)))
    return {f"sonic_{name}": address for name, address in asdict(link).items()}


def configured(
    nodes: Sequence[NodeSpec], params_file: Path | None, rules: Sequence[str] = ()
) -> list[NodeSpec]:
    """Check the user's settings, which ROS applies, and prepare `nodes` for them.

    ROS ignores a misspelt parameter, so each node is told which names it must know. A `joy_layout`
    for the planner goes to the bridge too, whose stop buttons would otherwise be elsewhere.

    Args:
        nodes: The stack.
        params_file: A ROS 2 parameter file.
        rules: Each is NODE:NAME:=VALUE.
    """
    sections = _sections(params_file) if params_file else {}
    given = {node.name: sections.get(node.name, {}) for node in nodes}
    for rule in rules:
        if not (parts := re.fullmatch(rf"({'|'.join(given)}):(\w+):=(.+)", rule)):
            raise InputError(f"--param {rule} is not NODE:NAME:=VALUE for {', '.join(given)}")
        given[parts[1]][parts[2]] = parts[3].strip("'\"")
    extra = {name: {"given_parameters": " ".join(names)} for name, names in given.items() if names}
    if layout := given["planner"].get("joy_layout"):
        extra.setdefault("bridge", {})["joy_layout"] = str(layout)
    return [replace(node, parameters=node.parameters | extra.get(node.name, {})) for node in nodes]


def _sections(path: Path) -> dict[str, dict[str, object]]:
    """Each node's parameters in a file. It says once what each node would otherwise fail on."""
    try:
        content = yaml.safe_load(path.read_text())
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if not isinstance(content, dict) or "ros__parameters" not in str(content):
        raise InputError(f"{path} is not a ROS 2 parameter file: it has no ros__parameters")
    return {
        str(node).rpartition("/")[2]: {str(k): v for k, v in section["ros__parameters"].items()}
        for node, section in content.items()
        if isinstance(section, dict) and isinstance(section.get("ros__parameters"), dict)
    }


def has_display() -> bool:
    """Whether a window can be expected to open."""
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def loopback_environment() -> dict[str, str]:
    """The variables that keep DDS on this computer."""
    if os.environ.get("ROS_DISTRO") == "humble":
        return {"ROS_LOCALHOST_ONLY": "1"}
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}


def rehearsal_environment() -> dict[str, str]:
    """As `loopback_environment`, for a stack whose processes may be killed.

    A process that dies holding a lock in Fast DDS's shared memory stalls its peers for seconds, or
    leaves its successor deaf. Humble's setting for loopback does not let that memory be left out.
    """
    from rclpy.utilities import get_rmw_implementation_identifier

    environment = loopback_environment()
    if "ROS_LOCALHOST_ONLY" in environment or "fastrtps" not in get_rmw_implementation_identifier():
        return environment
    profile = Path(__file__).with_name("udp_loopback.xml").resolve(strict=True)
    return environment | {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # LOCALHOST adds shared memory.
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(profile),
    }


def check_cyclone() -> None:
    """Raise `InputError` unless this ROS 2 has the middleware that a G1 speaks."""
    from rclpy.utilities import get_available_rmw_implementations

    if "AMENT_PREFIX_PATH" not in os.environ:
        raise InputError("a real G1 needs Cyclone DDS, and so a sourced ROS 2; see docs/install.md")
    if "rmw_cyclonedds_cpp" not in get_available_rmw_implementations():
        raise InputError(
            "a real G1 needs Cyclone DDS: sudo apt install ros-$ROS_DISTRO-rmw-cyclonedds-cpp"
        )


def robot_environment(interface: str, stand_in: bool) -> dict[str, str]:
    """The variables that put DDS on the robot's `interface`. With "", ROS stays as it is set."""
    if stand_in and interface:
        raise InputError("a stand-in robot stays on this computer, so it takes no interface")
    if not interface:
        return rehearsal_environment() if stand_in else {}
    if interface not in (names := [name for _, name in socket.if_nameindex()]):
        raise UnknownNameError("network interface", interface, names)
    check_cyclone()
    general = f'<General><Interfaces><NetworkInterface name="{interface}"/></Interfaces></General>'
    return {
        "RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp",
        "CYCLONEDDS_URI": f"<CycloneDDS><Domain>{general}</Domain></CycloneDDS>",
    }
