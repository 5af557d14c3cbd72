"""Faults of a real robot, its bridge and its watchdog, and the operator's stops."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from g1_model import ros
from g1_tracking_bridge import PERIOD, State
from g1_tracking_bridge.robot_node import WATCHDOG_TIMEOUT
from g1_tracking_bridge.watchdog import VIGIL_TIME
from motionbricks_bringup import supervisor
from motionbricks_bringup.soak import trial
from motionbricks_bringup.soak.real_time import RealTime
from motionbricks_bringup.soak.trial import ACT_WITHIN, PAD, WATCH_TIME, Result


def _damped(rig: RealTime, began: float, within: float = ACT_WITHIN) -> Result:
    """Judge a fault that came at `began`, by the steady clock. Damping must come, and last."""
    rig.run(1.0, lambda: rig.damped_at < np.inf)
    rig.press()
    rig.run(0.3)
    if rig.damped_at == np.inf or rig.state != State.DAMPING.value:
        return Result(False, "not damped")
    seconds = max(0.0, rig.damped_at - began)
    return Result(seconds <= within, "damped" if seconds <= within else "late", seconds)


def _stays_standing(rig: RealTime) -> Result:
    """Judge a stop. The stick is still held, so a bridge that resumed by itself would show."""
    rig.run(WATCH_TIME)
    if rig.state != State.READY.value or rig.bridge_state.armed:
        return Result(False, rig.state)
    return trial.stood(np.array(rig.poses))


def _stale_state(rig: RealTime, rng: Generator) -> Result:
    rig.walk(rng)
    rig.sensing = None
    return _damped(rig, time.monotonic())


def _fall(rig: RealTime, rng: Generator) -> Result:
    rig.walk(rng)
    bearing = rng.uniform(-np.pi, np.pi)
    for speed in (3.0, 5.0):  # It comes through the first now and then.
        rig.simulator.push(speed * np.array([np.cos(bearing), np.sin(bearing)]))
        if rig.run(WATCH_TIME, rig.has_fallen):
            return _damped(rig, time.monotonic())
    return Result(False, "did not fall")


def _stop_by_any_means(rig: RealTime, rng: Generator, emergency: bool) -> None:
    means = rng.choice(["service", "gamepad", "remote"])
    if means == "service":
        rig.call(ros.EMERGENCY_STOP_SERVICE if emergency else ros.STOP_SERVICE)
    elif means == "gamepad":
        rig.joy.publish(trial.joy(*[PAD.select, PAD.start][: 1 + emergency]))
    elif emergency:
        rig.press("L2", "B")
    else:
        held = rig.sensing
        rig.press("Select")
        rig.run(0.1)
        rig.sensing = held


def _emergency_stop(rig: RealTime, rng: Generator) -> Result:
    rig.walk(rng)
    began = time.monotonic()
    _stop_by_any_means(rig, rng, emergency=True)
    return _damped(rig, began)


def _soft_stop(rig: RealTime, rng: Generator) -> Result:
    rig.walk(rng)
    _stop_by_any_means(rig, rng, emergency=False)
    return _stays_standing(rig)


def _planner_killed(rig: RealTime, rng: Generator) -> Result:
    rig.walk(rng)
    rig.processes["planner"].kill()
    rig.run(0.2)
    rig.processes.revive()
    return _stays_standing(rig)


def _bridge_signalled(number: int, within: float) -> Callable[[RealTime, Generator], Result]:
    def run(rig: RealTime, rng: Generator) -> Result:
        rig.walk(rng)
        began = time.monotonic()
        rig.processes["bridge"].send_signal(number)
        if not rig.sonic:
            return _damped(rig, began, within)
        rig.run(1.0, lambda: rig.state == State.STOPPING.value)
        seconds = time.monotonic() - began
        rig.run(VIGIL_TIME + 0.5)  # The watchdog has then ended.
        result = trial.stood(np.array(rig.poses[: round(WATCH_TIME / PERIOD)]))
        if rig.sonic.stopped or seconds > within:
            return Result(False, "not taken over", seconds)
        return result

    return run


def _watchdog_killed(rig: RealTime, rng: Generator) -> Result:
    rig.walk(rng)
    (watchdog,) = supervisor.children(rig.processes["bridge"].pid)
    os.kill(watchdog, signal.SIGKILL)
    result = _stays_standing(rig)
    rig.processes.kill("bridge")
    return result


def _terminated(rig: RealTime, rng: Generator) -> Result:
    """The robot stands, and the operator has been warned, before the bridge lets go."""
    rig.walk(rng)
    bridge = rig.processes["bridge"]
    bridge.send_signal(rng.choice([signal.SIGINT, signal.SIGTERM]))
    warning = "SONIC goes on holding" if rig.sonic else "HANG OR HOLD"
    warned = rig.run(WATCH_TIME, lambda: warning in rig.bridge_state.reason)
    rig.run(trial.PATIENCE, lambda: rig.damped_at < np.inf or bridge.poll() is not None)
    result = trial.stood(np.array(rig.poses))
    rig.run(trial.PATIENCE, lambda: bridge.poll() is not None)
    orderly = warned and bridge.returncode == 0 and (rig.damped_at < np.inf) == (not rig.sonic)
    return result if orderly else Result(False, "disorderly")


def _simulation_beside(rig: RealTime, rng: Generator) -> Result:
    """The robot is armed and its deadman held, so any cmd_vel would move it."""
    rig.walk(rng, moving=False)
    command = [sys.executable, "-m", "motionbricks_bringup", "sim", "--headless"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as simulation:
        rig.run(trial.PATIENCE, lambda: simulation.poll() is not None)
        simulation.terminate()
        refused = b"/lowcmd" in simulation.communicate()[1] and simulation.returncode == 2
    unmoved = rig.state == State.TRACKING.value and trial.kept_its_place(np.array(rig.poses))
    return Result(refused and unmoved, "moved" if not unmoved else "refused" if refused else "ran")


FAULTS: dict[str, Callable[[RealTime, Generator], Result]] = {
    "simulation_beside": _simulation_beside,
    "stale_state": _stale_state,
    "fall": _fall,
    "emergency_stop": _emergency_stop,
    "soft_stop": _soft_stop,
    "planner_respawned": _planner_killed,
    "bridge_killed": _bridge_signalled(signal.SIGKILL, ACT_WITHIN),
    "bridge_frozen": _bridge_signalled(signal.SIGSTOP, WATCHDOG_TIMEOUT + ACT_WITHIN),
    "watchdog_killed": _watchdog_killed,
    "terminated": _terminated,
}
