"""The bridge as a ROS 2 node. It drives the simulator only."""

from diagnostic_msgs.msg import DiagnosticStatus
from motionbricks_msgs.msg import ReferenceMotion
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from unitree_hg.msg import LowCmd, LowState

from g1_model import ros, unitree
from g1_model.errors import InputError
from g1_model.robot import JOINT_NAMES
from g1_tracking_bridge import PERIOD, Bridge, State, load_tracker
from g1_tracking_bridge.trackers import DEFAULT_TRACKER, TRACKER_HELP

LEVELS = {State.TRACKING: DiagnosticStatus.OK, State.DAMPING: DiagnosticStatus.ERROR}


class BridgeNode(ros.LoopNode):
    """Answers each LowState with a LowCmd. Its time is the simulated robot's own tick."""

    def __init__(self) -> None:
        super().__init__("bridge")
        self._stack_id, self._odom_frame = self.stack_id(), self.odom_frame()
        tracker = self.parameter("tracker", DEFAULT_TRACKER, f"{TRACKER_HELP}.")
        self._bridge = Bridge(load_tracker(tracker))
        self._now = 0.0
        self._announced = self._bridge.state
        self._dropped = 0
        self._joints = JointState(name=list(JOINT_NAMES))

        self._states = ros.Inbox(self, LowState, ros.SIM_STATE_TOPIC, ros.LOCKSTEP, raw=True)
        self._references = ros.Inbox(self, ReferenceMotion, ros.REFERENCE_TOPIC, 10)
        self._odom = ros.Inbox(self, Odometry, "odom", ros.best_effort(1))
        self._commands = self.create_publisher(LowCmd, ros.SIM_COMMAND_TOPIC, ros.LOCKSTEP)
        self._poses = self.create_publisher(Float64MultiArray, ros.SIM_PLAYBACK_TOPIC, ros.LOCKSTEP)
        self._joint_states = self.create_publisher(JointState, "joint_states", 10)
        self.every(1.0, self._report)
        self.get_logger().info(f"Tracker: {self._bridge.tracker.label}")

    def step(self) -> None:
        """Wait for a LowState and answer it."""
        self.wait_for(self._states)
        if data := self._states.latest():
            with self.rejecting("LowState"):
                self._control(data)
        if self._bridge.state is not self._announced:
            self._announced = self._bridge.state
            self.get_logger().info(self._summary())
            self._report()

    def _control(self, data: bytes) -> None:
        state = unitree.LowState.from_bytes(data)
        bridge, now = self._bridge, state.tick / 1000
        self._now = now
        if odometry := self._odom.latest():
            with self.rejecting("odom"):
                bridge.observe_odometry(ros.from_odometry(odometry, self._odom_frame), now)
        for message in self._references:
            with self.rejecting(ros.REFERENCE_TOPIC):
                self._check_source(message)
                bridge.submit(ros.from_reference_message(message), now)
        if command := bridge.tick(data, now):
            self._commands.publish(command)
        else:
            self._poses.publish(Float64MultiArray(data=ros.to_doubles(bridge.pose(now + PERIOD))))

        joints = self._joints
        joints.header.stamp = ros.to_stamp(now)
        joints.position, joints.velocity, joints.effort = map(
            ros.to_doubles, (state.q, state.dq, state.tau)
        )
        self._joint_states.publish(joints)

    def _check_source(self, message: ReferenceMotion) -> None:
        found = message.stack_id, message.simulated, message.header.frame_id
        expected = self._stack_id, True, self._odom_frame
        if found != expected:
            self._dropped += 1
            raise InputError(f"its stack_id, simulated and frame are {found}; expected {expected}")

    def _summary(self) -> str:
        return ": ".join(filter(None, (self._bridge.state.value, self._bridge.reason)))

    def _report(self) -> None:
        bridge = self._bridge
        self.report(
            self._now,
            LEVELS.get(bridge.state, DiagnosticStatus.WARN),
            self._summary(),
            {
                "state": bridge.state.value,
                "tracker": bridge.tracker.label,
                "unsafe_references": bridge.rejected,
                "foreign_references": self._dropped,
            },
        )


def main() -> None:
    """Run the node until interrupted."""
    ros.run_node(BridgeNode)


if __name__ == "__main__":
    main()
