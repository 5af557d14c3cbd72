"""The node that shows the simulated robot, and drives it from the keyboard."""

import sys
import time

import glfw
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from motionbricks_msgs.srv import SetStyle
from rclpy.publisher import Publisher
from rclpy.task import Future
from std_msgs.msg import Float64MultiArray

from g1_model import ros
from g1_model.kinematics import standing_pose
from motionbricks_bringup.window import Window

FRAME_TIME = 1 / 30  # s
# For forward, left and anticlockwise: the keys that add to it, and those that take away.
DRIVE_KEYS = (
    ((glfw.KEY_W, glfw.KEY_UP), (glfw.KEY_S, glfw.KEY_DOWN)),
    ((glfw.KEY_Q,), (glfw.KEY_E,)),
    ((glfw.KEY_A, glfw.KEY_LEFT), (glfw.KEY_D, glfw.KEY_RIGHT)),
)
WALK = np.array([0.7, 0.3, 0.8])  # m/s, m/s, rad/s
RUN = np.array([2.0, 0.5, 1.2])  # The planner clamps these to what the tracker has passed.
LEGEND = {
    "W S": "forward, back",
    "A D": "turn",
    "Q E": "step sideways",
    "Shift": "faster",
    "Tab": "next style",
    "Mouse": "orbit, zoom",
    "Esc": "quit",
}


class ViewerNode(ros.LoopNode):
    """Publishes cmd_vel while a key is held, and one zero when it is let go."""

    def __init__(self) -> None:
        super().__init__("viewer")
        self._caption = self.parameter("caption", "", "What is moving the robot.")
        self._window = Window("MotionBricks G1")
        self._qpos = standing_pose()
        self._poses = ros.Inbox(self, Float64MultiArray, ros.SIM_QPOS_TOPIC, ros.best_effort(1))
        self._reports = ros.Inbox(self, DiagnosticArray, "/diagnostics", 10)
        self._values: dict[str, str] = {}
        self._set_style = self.create_client(SetStyle, ros.STYLE_SERVICE)
        # It is made at the first key, so that until then the graph shows only the user's own type.
        self._cmd_vel: Publisher | None = None
        self._driving = False

    def step(self) -> None:
        """Handle the keys and draw one frame."""
        started = time.monotonic()
        if not self._window.poll():
            sys.exit(0)
        self._drive()
        while self._window.presses:
            if self._window.presses.popleft() == glfw.KEY_TAB:
                self._set_style.call_async(SetStyle.Request()).add_done_callback(self._next_style)
        if pose := self._poses.latest():
            self._qpos = np.array(pose.data)
        self._window.draw(self._qpos, self._status(), LEGEND)
        time.sleep(max(0.0, started + FRAME_TIME - time.monotonic()))

    def _drive(self) -> None:
        held = self._window.held
        direction = np.array([held(*more) - held(*less) for more, less in DRIVE_KEYS])
        if direction.any() or self._driving:
            speeds = RUN if held(glfw.KEY_LEFT_SHIFT, glfw.KEY_RIGHT_SHIFT) else WALK
            self._cmd_vel = self._cmd_vel or self.create_publisher(Twist, "cmd_vel", 1)
            self._cmd_vel.publish(ros.to_twist(direction * speeds))
        self._driving = bool(direction.any())

    def _next_style(self, listing: Future) -> None:
        current, names = listing.result().style, listing.result().styles
        self._values["style"] = name = names[(names.index(current) + 1) % len(names)]
        self._set_style.call_async(SetStyle.Request(name=name))

    def _status(self) -> str:
        for status in (status for report in self._reports for status in report.status):
            self._values |= {entry.key: entry.value for entry in status.values}
            self._values[status.name] = status.message
        shown = ("style", "bridge", "real_time_factor")
        lines = [f"{key.replace('_', ' ')}: {self._values.get(key, '...')}" for key in shown]
        return "\n".join([self._caption, *lines])


if __name__ == "__main__":
    ros.run_node(ViewerNode)
