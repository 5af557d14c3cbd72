"""Faults at the start. A bad file or parameter must be named, and end its process with status 2."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from numpy.random import Generator

from motionbricks_bringup.soak.beside_sonic import simulation_beside_sonic
from motionbricks_bringup.soak.trial import PATIENCE, Result
from motionbricks_planner.backbone import MODEL_DIR

_PLANNER, _BRIDGE = "motionbricks_planner.node", "g1_tracking_bridge.robot_node"
_BAD_PARAMETERS = (
    (_PLANNER, "max_forward", "50.0"),
    (_PLANNER, "max_yaw_rate", ".nan"),
    (_PLANNER, "command_timeout", "-1.0"),
    (_PLANNER, "joy_layout", "atari"),
    (_PLANNER, "require_deadman", "maybe"),
    (_BRIDGE, "odometry", "wheels"),
    (_BRIDGE, "tracker", "none"),
    (_BRIDGE, "state_timeout", "0.0"),
    (_BRIDGE, "let_go_after", "soon"),
    (_BRIDGE, "use_sim_time", "true"),
)
_BAD_SCENARIOS = (
    ("duration", "duration: -1"),
    ("delay", "{duration: 5, delay: .nan}"),
    ("velocty", "{duration: 5, events: [{t: 1, velocty: [1, 0, 0]}]}"),
    ("velocity", "{duration: 5, events: [{t: 1, velocity: [1, 0]}]}"),
    ("moonwalk", "{duration: 5, events: [{t: 1, style: moonwalk}]}"),
)


def _named(name: str, module: str, *arguments: object) -> Result:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    try:
        ended = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    except subprocess.TimeoutExpired:
        return Result(False, "ran")
    named = ended.returncode == 2 and name in ended.stderr and "Traceback" not in ended.stderr
    return Result(named, "named" if named else "not named")


def _truncated_model(_: None, rng: Generator) -> Result:
    content = (MODEL_DIR / "backbone.onnx").read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "truncated.onnx")
        path.write_bytes(content[: rng.integers(len(content))])
        return _named(path.name, _PLANNER, "--ros-args", "-p", f"model:={path}")


def _bad_parameter(_: None, rng: Generator) -> Result:
    module, name, value = _BAD_PARAMETERS[rng.integers(len(_BAD_PARAMETERS))]
    rules = "stand_in:=true", "tracker:=builtin", f"{name}:={value}"
    return _named(name, module, "--ros-args", *(word for rule in rules for word in ("-p", rule)))


def _bad_scenario(_: None, rng: Generator) -> Result:
    name, text = _BAD_SCENARIOS[rng.integers(len(_BAD_SCENARIOS))]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scenario.yaml")
        path.write_text(text)
        return _named(name, "motionbricks_bringup", "rollout", path, "--out", Path(folder, "a.npz"))


FAULTS: dict[str, Callable[[None, Generator], Result]] = {
    "truncated_model": _truncated_model,
    "bad_parameter": _bad_parameter,
    "bad_scenario": _bad_scenario,
    "sonic_beside": simulation_beside_sonic,
}
