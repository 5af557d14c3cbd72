"""The simulator as a ROS 2 node, and the source of /clock."""

import itertools
import math
import time

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Vector3
from motionbricks_msgs.msg import BridgeState, ReferenceMotion
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64MultiArray
from unitree_hg.msg import LowCmd, LowState

from g1_model import ros
from g1_model.ros_odometry import OdometryPublisher
from g1_sim.harness import set_on_feet
from g1_sim.ros_props import PropServer
from g1_sim.simulator import MAX_DELAY, Simulator

PERIOD = 0.02  # s of simulated time for each answer of the bridge
NEWCOMER_TIME = 15.0  # s
MAX_CATCH_UP = 0.1  # s of real time that is made up after a hold-up


class SimulatorNode(ros.LoopNode):
    """Steps only once the bridge has answered, so a slow machine slows time and drops no robot."""

    def __init__(self) -> None:
        super().__init__("simulator")
        self._created = time.monotonic()
        read = self.parameter
        self._stack_id, frame = self.stack_id(), self.odom_frame()
        self._props = PropServer(self, frame)
        self._simulator = Simulator(
            read("start", [0.0, 0.0, 0.0], "Where the robot stands: x, y (m) and yaw (rad)."),
            read("delay", 0.0, "From a LowCmd to the motors, s.", (0, MAX_DELAY)),
            self._props.initial,
        )
        self._pace = read("real_time_factor", 1.0, "The fastest that time may run.", (0.01, 100))
        self._patience = read(
            "planner_patience",
            5.0,
            "Real seconds for which time waits for a late planner. 0 runs without one.",
            (0, 3600),
        )
        self._planned_at = 0.0
        self._give_up_at = math.inf if self._patience else 0.0  # A planner may be slow to start.
        self._waiting_for = "bridge"

        self._commands = ros.Inbox(self, LowCmd, ros.SIM_COMMAND_TOPIC, ros.LOCKSTEP, raw=True)
        self._poses = ros.Inbox(self, Float64MultiArray, ros.SIM_PLAYBACK_TOPIC, ros.LOCKSTEP)
        # Time would wait for ever for a first reference that left before we were found, so ours
        # latches it. Only the other subscription matches a planner that does not.
        self._references = [
            ros.Inbox(self, ReferenceMotion, ros.REFERENCE_TOPIC, qos) for qos in (ros.LATEST, 10)
        ]
        self._states = self.create_publisher(LowState, ros.SIM_STATE_TOPIC, ros.LOCKSTEP)
        self._qpos = self.create_publisher(Float64MultiArray, ros.SIM_QPOS_TOPIC, 10)
        self._clock_out = self.create_publisher(Clock, "/clock", 10)
        self._pushes = ros.Inbox(self, Vector3, ros.SIM_PUSH_TOPIC, ros.best_effort(10))
        self._bridge_states = ros.Inbox(self, BridgeState, ros.STATE_TOPIC, ros.LATEST)
        self._down = self._lifting = False
        truth = read("publish_odometry", True, "Send the truth as odom.")
        self._odometry = OdometryPublisher(self, frame) if truth else None

        time.sleep(max(0.0, self._created + ros.DISCOVERY_TIME - time.monotonic()))
        self._refuse_company()
        self.every(0.5, self._refuse_company)
        self.every(1.0, self._report)
        self._due = time.monotonic()
        self._reported = self._due, 0.0
        self._publish()

    def step(self) -> None:
        """Advance by one period, if the planner and the bridge are ready for that."""
        if self._planner_is_late():
            self._waiting_for = "planner"
            self._publish_clock()  # A planner that has only just started has not heard it.
            self.wait_for(*self._references)
            return
        self._waiting_for = "bridge"
        self.wait_for(self._commands, self._poses)
        command, pose = self._commands.latest(), self._poses.latest()
        if not (command or pose):
            return
        for push in self._pushes:
            with self.rejecting(ros.SIM_PUSH_TOPIC):
                self._simulator.push((push.x, push.y))
        if command:
            with self.rejecting("LowCmd"):
                self._simulator.command(command)
            self._simulator.step(PERIOD)
        else:
            self._simulator.play(pose.data, PERIOD)
        self._help_up()
        self._due = max(self._due + PERIOD / self._pace, time.monotonic() - MAX_CATCH_UP)
        time.sleep(max(0.0, self._due - time.monotonic()))
        self._publish()

    def _help_up(self) -> None:
        """Hold the robot on its feet from a reset of the bridge until that has armed itself."""
        if message := self._bridge_states.latest():
            self._lifting = self._down and message.state == "passive"
            self._down = self._lifting or message.state == "damping"
        if self._lifting:
            set_on_feet(self._simulator)

    def _refuse_company(self) -> None:
        ros.refuse_hardware(self)
        # Discovery can be slow on a busy machine. Of two simulators, the newcomer gives way.
        if time.monotonic() < self._created + NEWCOMER_TIME:
            ros.refuse_other_clocks(self, own=1)

    def _planner_is_late(self) -> bool:
        for message in itertools.chain(*self._references):
            if message.stack_id == self._stack_id:
                self._planned_at = ros.from_stamp(message.planned_at)
                self._give_up_at = time.monotonic() + self._patience
        # The next tick leaves one tick's worth of frames as they are, and may rewrite the rest.
        ticks = math.floor(self._planned_at / ros.PLANNER_TICK + 1e-6) + 2
        late = self._simulator.time + PERIOD / 2 > ticks * ros.PLANNER_TICK - PERIOD
        return late and time.monotonic() < self._give_up_at

    def _publish_clock(self) -> None:
        self._clock_out.publish(Clock(clock=ros.to_stamp(self._simulator.time)))

    def _publish(self) -> None:
        simulator = self._simulator
        if self._odometry:
            self._odometry.publish(simulator.time, simulator.qpos, simulator.twist)
        self._props.update(simulator.props, simulator.time)
        self._states.publish(simulator.low_state())
        self._publish_clock()
        self._qpos.publish(Float64MultiArray(data=ros.to_doubles(simulator.qpos)))

    def _report(self) -> None:
        then, simulated_then = self._reported
        now, simulated = self._reported = time.monotonic(), self._simulator.time
        running = simulated > simulated_then
        self.report(
            simulated,
            DiagnosticStatus.OK if running else DiagnosticStatus.WARN,
            "running" if running else f"waiting for the {self._waiting_for}",
            {"real_time_factor": f"{(simulated - simulated_then) / (now - then):.2f}"},
        )


def main() -> None:
    """Run the node until interrupted."""
    ros.run_node(SimulatorNode)


if __name__ == "__main__":
    main()
