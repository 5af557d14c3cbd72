"""A simulated robot that behaves to the hardware bridge as a G1 does: it waits for nobody."""

import gc
import json
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from motionbricks_msgs.msg import BridgeState
from std_msgs.msg import Float64MultiArray
from unitree_api.msg import Request, Response
from unitree_hg.msg import LowCmd, LowState

from g1_model import ros, unitree
from g1_model.errors import InputError
from g1_sim.harness import Harness, set_on_feet
from g1_sim.model import TIMESTEP
from g1_sim.simulator import MODE_MACHINE, Simulator
from g1_tracking_bridge import PERIOD, State, release
from g1_tracking_bridge.rise import LOWER_IT
from g1_tracking_bridge.trackers import SonicLink, sonic_stand_in

HANGING, LOWERED, SLACK = 0.05, -0.02, -0.2  # m of the harness's lift
WINCH_SPEED = 0.15  # m/s
MAX_CATCH_UP = 0.05  # s of physics that is made up after a hold-up
_STEPS_A_TICK = round(PERIOD / TIMESTEP)


class StandInNode(ros.LoopNode):
    """Runs in real time at 500 Hz, under /stand_in, with an operator who minds its harness.

    Attributes:
        simulator: The robot.
        bridge_state: What the bridge last said.
        sensing: Fields of `LowState` to send in place of the simulator's; None sends nothing.
        slack: The harness's lift while a tracker balances the robot, m.
        command: The last LowCmd that reached the motors.
    """

    def __init__(self) -> None:
        super().__init__("stand_in")
        read, prefix = self.parameter, ros.STAND_IN_PREFIX
        self.simulator = Simulator(read("start", [0.0, 0.0, 0.0], "x, y (m) and yaw (rad)."))
        self.bridge_state, self.slack, self.command = BridgeState(), SLACK, b""
        self.sensing: dict[str, Any] | None = {}
        self._harness = Harness(self.simulator)
        self._steady = read("steady", False, "Never take the hand off the robot.")
        self._built_in = read("built_in", False, "Run Unitree's controller until it is released.")
        self._link = link = SonicLink(
            read("sonic_stream", "", "With this, a stand-in SONIC drives the motors."),
            read("sonic_feedback", "", "Where that binds its feedback."),
        )
        self.sonic = sonic_stand_in.StandIn(link) if link.stream else None
        self._limp = unitree.LowCmd(MODE_MACHINE, kd=0.2).to_bytes()
        self.simulator.command(self._limp)

        latest = ros.best_effort(1)
        self._commands = ros.Inbox(self, LowCmd, prefix + ros.LOW_CMD_TOPIC, latest, raw=True)
        self._states = self.create_publisher(LowState, prefix + ros.LOW_STATE_TOPIC, 1)
        self._own_commands = self.create_publisher(LowCmd, prefix + ros.LOW_CMD_TOPIC, 1)
        self._requests = ros.Inbox(self, Request, prefix + release.REQUEST_TOPIC, 10)
        self._responses = self.create_publisher(Response, prefix + release.RESPONSE_TOPIC, 10)
        self._bridge_states = ros.Inbox(self, BridgeState, ros.STATE_TOPIC, ros.LATEST)
        self._qpos = self.create_publisher(Float64MultiArray, ros.SIM_QPOS_TOPIC, 10)
        gc.freeze()  # A full collection takes so long that the bridge would miss its LowState.
        self._steps, self._due = 0, time.monotonic()

    def step(self) -> None:
        """Bring the physics up to the present, and send what the robot senses."""
        time.sleep(max(0.0, self._due - time.monotonic()))
        now = time.monotonic()
        self._due = max(self._due, now - MAX_CATCH_UP)
        if command := self._commands.latest():
            self._drive(command)
        while self._due <= now:
            if self._steps % _STEPS_A_TICK == 0:
                self._tick()
            self._harness.pull()
            self.simulator.step(TIMESTEP)
            self._steps, self._due = self._steps + 1, self._due + TIMESTEP
        if self.sensing is not None:
            data = self.simulator.low_state()
            if self.sensing:
                data = replace(unitree.LowState.from_bytes(data), **self.sensing).to_bytes()
            self._states.publish(data)

    def _drive(self, command: bytes) -> None:
        if command != self.command:
            with suppress(InputError):  # As a robot does, it ignores what it cannot use.
                self.simulator.command(command)
                self.command = command

    def _tick(self) -> None:
        self._mind_harness()
        if self.sonic and not self.sonic.stopped:
            sensed = unitree.LowState.from_bytes(self.simulator.low_state())
            self._drive(self.sonic.step(sensed).to_bytes())
            self._own_commands.publish(self.command)
            if self.sonic.stopped:
                self.warn("The stand-in SONIC has been stopped, and comes back at a reset.")
        if self._built_in:
            self._own_commands.publish(self._limp)
        for request in self._requests:
            self._built_in &= request.header.identity.api_id != release.RELEASE
            response = Response(data=json.dumps({"name": "ai" if self._built_in else ""}))
            response.header.identity = request.header.identity
            self._responses.publish(response)
        self._qpos.publish(Float64MultiArray(data=ros.to_doubles(self.simulator.qpos)))

    def _mind_harness(self) -> None:
        before, harness = self.bridge_state.state, self._harness
        self.bridge_state = self._bridge_states.latest() or self.bridge_state
        state, reason = self.bridge_state.state, self.bridge_state.reason
        passive = state in ("", State.PASSIVE.value)
        if passive and state != before:
            set_on_feet(self.simulator)
            harness.lift = 0.0
            if self.sonic and self.sonic.stopped:  # The operator launches it again.
                self.sonic.close()
                self.sonic = sonic_stand_in.StandIn(self._link)
        harness.steadied = self._steady or passive or state == State.STANDING_UP.value
        if not harness.steadied:
            harness.lift = self.slack
        else:
            hanging = passive or (state == State.STANDING_UP.value and reason != LOWER_IT)
            wanted, reach = HANGING if hanging and not self.sonic else LOWERED, WINCH_SPEED * PERIOD
            harness.lift += min(reach, max(-reach, wanted - harness.lift))


def main() -> None:
    """Run the node until interrupted."""
    ros.run_node(StandInNode)


if __name__ == "__main__":
    main()
