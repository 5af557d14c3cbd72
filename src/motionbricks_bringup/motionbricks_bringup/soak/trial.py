"""What the rigs share: how a trial is judged, and the stack's processes."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
from sensor_msgs.msg import Joy

from g1_model.arrays import Array
from g1_model.errors import MotionBricksError
from g1_model.gamepads import LAYOUTS
from g1_model.kinematics import sole_points, standing_pose
from g1_tracking_bridge import PERIOD
from motionbricks_bringup import supervisor
from motionbricks_bringup.stack import NodeSpec
from motionbricks_scenarios.run import has_fallen

STAND_WITHIN = 2.0  # s
ACT_WITHIN = 0.1  # s
WATCH_TIME = 3.0  # s after a fault
PATIENCE = 90.0  # Real seconds after which a process is taken not to answer.
_STILL_PELVIS, _STILL_FEET = 0.05, 0.02  # m from where they end
_UPRIGHT = standing_pose()
PAD = LAYOUTS["xbox"]


class SoakError(MotionBricksError):
    """The rig could not bring the robot to where a fault is injected."""


@dataclass(frozen=True)
class Result:
    """How one trial ended.

    Attributes:
        passed: Whether that is what the fault demands.
        outcome: In a word or two.
        seconds: From the fault to the outcome, if it has a time.
    """

    passed: bool
    outcome: str
    seconds: float | None = None


class Processes:
    """A stack's planner and bridge, by name. All that they print goes to `log`."""

    def __init__(self, nodes: Sequence[NodeSpec], arguments: Mapping[str, list[str]], log: IO[str]):
        self._nodes = {node.name: node for node in nodes if node.name in ("planner", "bridge")}
        self._arguments, self._log = arguments, log
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def __getitem__(self, name: str) -> subprocess.Popen[bytes]:
        return self._running[name]

    def revive(self) -> bool:
        """Start those that are not running. Return whether there was one."""
        dead = [n for n in self._nodes if n not in self._running or self[n].poll() is not None]
        for name in dead:
            arguments = self._arguments.get(name, [])
            self._running[name] = supervisor.start(self._nodes[name], arguments, self._log)
        return bool(dead)

    def check(self, name: str) -> None:
        """Raise `SoakError` if a process has ended."""
        if (status := self[name].poll()) is not None:
            raise SoakError(f"the {name} ended with status {status}; see {self._log.name}")

    def kill(self, *names: str) -> None:
        """End these, or all."""
        for name in names or self._running:
            self[name].kill()
            self[name].wait()


def is_down(qpos: Array) -> bool:
    """Whether a walking or standing robot `[36]` has fallen."""
    return has_fallen(qpos, _UPRIGHT)


def settling_time(qpos: Array) -> float:
    """When poses `[T, 36]`, a tick apart, have come to where they end, s."""
    feet = sole_points(qpos).mean(axis=2)
    away = np.linalg.norm(feet - feet[-1], axis=-1).max(axis=1) > _STILL_FEET
    away |= np.linalg.norm(qpos[:, :3] - qpos[-1, :3], axis=1) > _STILL_PELVIS
    return float(np.flatnonzero(away).max(initial=-1) + 1) * PERIOD


def is_walking(qpos: Array) -> bool:
    """Whether the feet moved in the last half second of poses `[T, 36]`."""
    feet = sole_points(qpos[-round(0.5 / PERIOD) :]).mean(axis=2)
    return bool(np.ptp(feet, axis=0).max() > 2 * _STILL_FEET)


def kept_its_place(qpos: Array) -> bool:
    """Whether poses `[T, 36]` take no step. Over many seconds, simulated soles creep."""
    lifted = sole_points(qpos)[..., 2].min(axis=2).max() > _STILL_FEET / 2
    return not lifted and np.ptp(qpos[:, :3], axis=0).max() < _STILL_PELVIS


def stood(qpos: Array, within: float = STAND_WITHIN) -> Result:
    """Judge poses `[T, 36]`, from a fault on, that are to come to a stand."""
    if any(map(is_down, qpos)):
        return Result(False, "fell")
    seconds = settling_time(qpos)
    return Result(
        seconds <= within + 1e-9, "stood" if seconds <= within + 1e-9 else "late", seconds
    )


def random_stick(rng: np.random.Generator) -> Array:
    """`[3]` a stick that walks: mostly forward, and up to each limit."""
    along = rng.uniform(0.4, 1) * (1 if rng.random() < 0.75 else -1)
    return np.array([along, *rng.uniform(-1, 1, 2) * rng.integers(0, 2, 2)])


def joy(*held: int, stick: Sequence[float] | Array = (0, 0, 0)) -> Joy:
    """A message of the gamepad `PAD`, with these buttons down."""
    axes = np.zeros(6)
    axes[list(PAD.axes)] = stick
    return Joy(axes=axes.tolist(), buttons=[int(index in held) for index in range(11)])
