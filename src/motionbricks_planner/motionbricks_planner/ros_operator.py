"""joy, Unitree's remote and the bridge's state."""

from motionbricks_msgs.msg import BridgeState
from sensor_msgs.msg import Joy

from g1_model import ros
from g1_model.gamepads import LAYOUTS, REMOTE
from motionbricks_planner.gamepad import Gamepad, Reading
from motionbricks_planner.interlock import Interlock


class OperatorInbox:
    """Declares the pads' parameters, and reads their topics through an `Interlock`.

    Args:
        node: Where the parameters and topics live.
        stack_id: That of the bridge to heed.
        timeout: As for `Interlock`.
    """

    def __init__(self, node: ros.StackNode, stack_id: str, timeout: float) -> None:
        self._node, self._stack_id = node, stack_id
        layout = node.parameter("joy_layout", "xbox", "The gamepad.", choices=list(LAYOUTS))
        slack = node.parameter(
            "joy_dead_zone", 0.1, "Stick travel that counts as centred.", (0, 0.9)
        )
        real = not node.get_parameter("use_sim_time").value
        required = node.parameter("require_deadman", real, "Move only while a deadman is held.")
        self.interlock = Interlock(required, timeout)
        self._pads = {
            topic: (ros.Inbox(node, Joy, topic, ros.best_effort(50)), Gamepad(controls, slack))
            for topic, controls in (("joy", LAYOUTS[layout]), (ros.REMOTE_TOPIC, REMOTE))
        }
        self._states = ros.Inbox(node, BridgeState, ros.STATE_TOPIC, ros.LATEST)

    def take(self, now: float) -> list[Reading]:
        """Bring `interlock` up to date, and return the readings that count."""
        for state in self._states:
            if state.stack_id == self._stack_id:
                self.interlock.disarmed = None if state.armed else state.reason
        readings = []
        for topic, (inbox, pad) in self._pads.items():
            for joy in inbox:
                with self._node.rejecting(topic):
                    reading = self.interlock.admit(topic, pad.read(joy.axes, joy.buttons), now)
                    readings += [reading] if reading else []
        return readings
