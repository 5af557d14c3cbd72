"""The node that drives the demo when nobody is there to, as any user's node could."""

import sys
import time
from collections.abc import Iterator

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Twist
from motionbricks_msgs.action import GoTo
from motionbricks_msgs.srv import SetStyle
from rclpy.action import ActionClient
from rclpy.task import Future
from std_msgs.msg import Float64MultiArray

from g1_model import ros
from g1_model.motion import Motion
from g1_tracking_bridge import PERIOD

# Seconds, style, and forward, left (m/s) and yaw rate (rad/s).
LEGS = (
    (1.0, "walk", (0.0, 0.0, 0.0)),
    (2.5, "walk", (0.8, 0.0, 0.0)),
    (3.0, "walk", (0.7, 0.0, 0.9)),
    (2.5, "stealth", (0.5, 0.0, 0.0)),
)
GOAL = (0.0, 1.5)  # x, y (m) in the odometry frame, facing the other way than at the start
GOAL_TIMEOUT = 30.0  # s


class TourNode(ros.LoopNode):
    """Walks by cmd_vel, changes style, goes to a goal, saves the robot's motion and exits.

    If someone opens the browser view meanwhile, it leaves the robot to them and stays idle.
    """

    def __init__(self) -> None:
        super().__init__("tour")
        self._out = self.parameter("out", "tour.npz", "Where to write the motion.")
        self._goal = PoseStamped()
        self._goal.header.frame_id = self.odom_frame()
        pose = self._goal.pose
        ros.fill_pose(pose.position, pose.orientation, np.array([*GOAL, 0]), np.eye(4)[3])
        self._poses = ros.Inbox(self, Float64MultiArray, ros.SIM_QPOS_TOPIC, 1000)
        self._reports = ros.Inbox(self, DiagnosticArray, "/diagnostics", 10)
        self._cmd_vel = self.create_publisher(Twist, "cmd_vel", 1)
        self._set_style = self.create_client(SetStyle, ros.STYLE_SERVICE)
        self._go_to = ActionClient(self, GoTo, ros.GO_TO_ACTION)
        self._frames: list[list[float]] = []
        self._accepted: Future | None = None
        self._script: Iterator[None] | None = self._drive()

    def step(self) -> None:
        """Record the robot, and move the script on."""
        if self._script is None:
            time.sleep(ros.SERVICE_PERIOD)
        elif self._is_watched():
            self._hand_over()
        else:
            self.wait_for(self._poses)
            self._frames += [message.data for message in self._poses]
            next(self._script)

    def _is_watched(self) -> bool:
        statuses = [status for report in self._reports for status in report.status]
        values = [
            entry for status in statuses if status.name == "viewer" for entry in status.values
        ]
        return any(entry.key == "tabs" and entry.value != "0" for entry in values)

    def _hand_over(self) -> None:
        print("The view is open: the robot is yours, unfilmed, until Ctrl-C.", flush=True)
        self._script = None
        self._set_style.call_async(SetStyle.Request(name="walk"))
        if self._accepted:
            self._accepted.add_done_callback(lambda goal: goal.result().cancel_goal_async())

    def _drive(self) -> Iterator[None]:
        while not (self._frames and self._go_to.server_is_ready()):
            yield
        for duration, style, velocity in LEGS:
            self.get_logger().info(f"cmd_vel {velocity}, style {style}")
            self._set_style.call_async(SetStyle.Request(name=style))
            for _ in self._lasting(duration):
                self._cmd_vel.publish(ros.to_twist(velocity))
                yield
        yield from self._lasting(2 * ros.PLANNER_TICK)  # The last cmd_vel is taken before the goal.
        self.get_logger().info(f"go_to {GOAL}")
        self._set_style.call_async(SetStyle.Request(name="walk"))
        accepted = self._accepted = self._go_to.send_goal_async(GoTo.Goal(waypoints=[self._goal]))
        yield from self._until(accepted)
        ended = accepted.result().get_result_async()
        yield from self._until(ended)
        if failure := ended.result().result.error_msg:
            sys.exit(f"The robot did not reach its goal: {failure}")
        Motion(np.array(self._frames), 1 / PERIOD).save(self._out)
        sys.exit(0)

    def _lasting(self, duration: float) -> Iterator[None]:
        end = len(self._frames) + duration / PERIOD
        while len(self._frames) < end:
            yield

    def _until(self, future: Future) -> Iterator[None]:
        for _ in self._lasting(GOAL_TIMEOUT):
            if future.done():
                return
            yield
        sys.exit(f"The robot did not reach its goal within {GOAL_TIMEOUT:g} s")


if __name__ == "__main__":
    ros.run_node(TourNode)
