"""The bridge for the simulator. No parameter can point it at a real robot: that is robot_node."""

from std_msgs.msg import Float64MultiArray
from unitree_hg.msg import LowCmd, LowState

from g1_model import ros, unitree
from g1_tracking_bridge import PERIOD, Bridge, load_tracker
from g1_tracking_bridge.base_node import BridgeNode
from g1_tracking_bridge.trackers import DEFAULT_TRACKER, TRACKER_HELP


class SimBridgeNode(BridgeNode):
    """Answers each LowState with a LowCmd. Its time is the simulated robot's own tick."""

    def __init__(self) -> None:
        super().__init__("bridge")
        tracker = self.parameter("tracker", DEFAULT_TRACKER, f"{TRACKER_HELP}.")
        self.attach(Bridge(load_tracker(tracker)), tracker, odometry="outside")
        self._states = ros.Inbox(self, LowState, ros.SIM_STATE_TOPIC, ros.LOCKSTEP, raw=True)
        self._commands = self.create_publisher(LowCmd, ros.SIM_COMMAND_TOPIC, ros.LOCKSTEP)
        self._poses = self.create_publisher(Float64MultiArray, ros.SIM_PLAYBACK_TOPIC, ros.LOCKSTEP)

    def step(self) -> None:
        """Wait for a LowState and answer it."""
        self.wait_for(self._states)
        if data := self._states.latest():
            with self.rejecting("LowState"):
                self._answer_state(data, unitree.LowState.from_bytes(data).tick / 1000)
        else:
            self.serve()
        self.announce()

    def _answer_state(self, data: bytes, now: float) -> None:
        command = self.control(data, now)
        self.follow_up()
        if command:
            self._commands.publish(command)
        else:
            pose = self.bridge.pose(now + PERIOD)
            self._poses.publish(Float64MultiArray(data=ros.to_doubles(pose)))


def main() -> None:
    """Run the node until interrupted."""
    ros.run_node(SimBridgeNode)


if __name__ == "__main__":
    main()
