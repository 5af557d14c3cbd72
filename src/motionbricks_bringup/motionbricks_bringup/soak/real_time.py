"""The stand-in robot under the hardware bridge and its watchdog, with nothing between them.

It runs in real time, so its figures are those of this computer under its present load.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

import numpy as np
from motionbricks_msgs.msg import ReferenceMotion
from rclpy.logging import LoggingSeverity
from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger

from g1_model import ros, unitree
from g1_model.arrays import Array
from g1_model.gamepads import write_remote
from g1_model.reference import Reference
from g1_tracking_bridge import State
from g1_tracking_bridge.trackers import SonicLink, sonic_stand_in
from motionbricks_bringup import stack
from motionbricks_bringup.soak import trial
from motionbricks_bringup.stand_in import StandInNode
from motionbricks_scenarios.run import has_fallen

LET_GO_AFTER = 2.0  # s
_UNHOOKED = -10.0  # m of slack


class RealTime(StandInNode):
    """The rig. Once the tracker balances the robot, nothing else holds it.

    Attributes:
        poses: The robot's `[36]` at every tick since `walk` ended.
        damped_at: When a LowCmd with no stiffness last took over, by the steady clock.
        unprovoked: The reason of each stop or trip that came before any fault was injected.
    """

    def __init__(self, tracker: str, model: Path | None, log: IO[str]) -> None:
        super().__init__()
        self.get_logger().set_level(LoggingSeverity.ERROR)  # Its stops are meant.
        self.slack, self.damped_at = _UNHOOKED, np.inf
        self.poses: list[Array] = []
        self.unprovoked: list[str] = []
        nodes = stack.robot(tracker, model, stand_in=True)
        if ports := nodes[-1].parameters:
            self._link = SonicLink(*map(str, ports.values()))
            self.sonic = sonic_stand_in.StandIn(self._link)
        arguments = {"bridge": ["-p", f"let_go_after:={LET_GO_AFTER}"]}
        self.processes = trial.Processes(nodes, arguments, log)
        self.joy = self.create_publisher(Joy, "joy", 10)
        self._references = ros.Inbox(self, ReferenceMotion, ros.REFERENCE_TOPIC, 1)
        self._reference: Reference
        names = ros.RESET_SERVICE, ros.STOP_SERVICE, ros.EMERGENCY_STOP_SERVICE
        self._triggers = {name: self.create_client(Trigger, name) for name in names}

    @property
    def state(self) -> str:
        """The bridge's, or its watchdog's."""
        return self.bridge_state.state

    def has_fallen(self) -> bool:
        """Whether a robot that was tracking has toppled or sunk from the planner's reference."""
        if message := self._references.latest():
            self._reference = ros.from_reference_message(message)
        return has_fallen(self.simulator.qpos, self._reference.sample(time.time()))

    def call(self, service: str) -> None:
        """Call one of the bridge's services, and wait for no answer."""
        self._triggers[service].call_async(Trigger.Request())

    def press(self, *buttons: str, stick: Array | None = None) -> None:
        """Hold these buttons of the remote from now on."""
        x, y, yaw = (0, 0, 0) if stick is None else stick
        self.sensing = {"remote": write_remote(*buttons, stick=(x, y, yaw))}

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Let time pass. Return whether `until` came true, which ends it early."""
        deadline = time.monotonic() + seconds
        while not until():
            if time.monotonic() > deadline:
                return False
            self.step()
        return True

    def walk(self, rng: np.random.Generator, moving: bool = True) -> None:
        """Do as an operator would, until the robot is at a random moment of a random gait."""
        for _ in range(5):
            self._arm()
            self.press("L1", stick=trial.random_stick(rng) * moving)
            self.poses.clear()
            stopped = self.run(rng.uniform(1.5, 2.5), lambda: self.state != State.TRACKING.value)
            if not stopped and trial.is_walking(np.array(self.poses)) == moving:
                self.poses.clear()
                return
            self.unprovoked.append(self.bridge_state.reason or "it did not do as it was told")
        raise trial.SoakError(f"the robot does not walk: {self.unprovoked[-1]}")

    def _arm(self) -> None:
        self.press()
        if self.processes.revive():
            self.run(trial.PATIENCE, lambda: self.state == State.PASSIVE.value)
        deadline = time.monotonic() + trial.PATIENCE
        while self.state != State.TRACKING.value:
            self.processes.check("bridge")
            if time.monotonic() > deadline:
                raise trial.SoakError(f"the bridge cannot be armed: {self.bridge_state.reason}")
            if self.state == State.DAMPING.value:
                self.call(ros.RESET_SERVICE)
            elif self.state in (State.PASSIVE.value, State.READY.value):
                self.press("L1", "Start")
            self.run(0.1)
            self.press()
            self.run(0.1)

    def _drive(self, command: bytes) -> None:
        if command != self.command:
            limp = not np.any(unitree.LowCmd.from_bytes(command).kp)
            self.damped_at = min(self.damped_at, time.monotonic()) if limp else np.inf
        super()._drive(command)

    def _tick(self) -> None:
        super()._tick()
        self.poses.append(self.simulator.qpos)
