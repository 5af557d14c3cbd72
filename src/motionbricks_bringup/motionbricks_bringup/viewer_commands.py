"""The browser view's commands, as ROS 2 messages."""

import time
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, Twist, Vector3
from motionbricks_msgs.action import GoTo, Interact
from motionbricks_msgs.msg import Object
from motionbricks_msgs.srv import SetStyle
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.task import Future
from std_srvs.srv import Trigger

from g1_model import ros
from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.ros_objects import INTERACT_ACTION, SIM_MOVE_TOPIC, fill_upright
from motionbricks_bringup.web.telemetry import Telemetry

ANSWER_TIME = 2.0  # s after which the bridge's silence is reported.
TRIGGERS = {
    "stop": ros.STOP_SERVICE,
    "emergency_stop": ros.EMERGENCY_STOP_SERVICE,
    "arm": ros.ARM_SERVICE,
    "reset": ros.RESET_SERVICE,
}


class RosStack:
    """The pilot's `Stack`. Each answer goes to `telemetry`, as a notice for the user."""

    def __init__(self, node: Node, telemetry: Telemetry, odom_frame: str) -> None:
        self._node, self._telemetry, self._odom_frame = node, telemetry, odom_frame
        # It is made at the first key, so that until then the graph shows only the user's own type.
        self._cmd_vel: Publisher | None = None
        self._push = node.create_publisher(Vector3, ros.SIM_PUSH_TOPIC, 10)
        self._move = node.create_publisher(Object, SIM_MOVE_TOPIC, 10)
        self._style = node.create_client(SetStyle, ros.STYLE_SERVICE)
        self._triggers = {
            name: node.create_client(Trigger, service) for name, service in TRIGGERS.items()
        }
        self._unanswered: dict[Future, tuple[str, float]] = {}
        self._go_to = ActionClient(node, GoTo, ros.GO_TO_ACTION)
        self._interact = ActionClient(node, Interact, INTERACT_ACTION)
        self._errand: Future | None = None  # Of the goal's handle, until the goal has ended.

    def drive(self, velocity: Array) -> None:
        """Send one cmd_vel: forward, left (m/s) and yaw rate (rad/s)."""
        self._cmd_vel = self._cmd_vel or self._node.create_publisher(Twist, "cmd_vel", 1)
        self._cmd_vel.publish(ros.to_twist(velocity))

    def go_to(self, pose: Array) -> None:
        """Start for x, y (m) and yaw (rad)."""
        goal = PoseStamped()
        goal.header.frame_id = self._odom_frame
        fill_upright(goal.pose, pose * [1, 1, 0], pose[2])
        self._start(self._go_to, GoTo.Goal(waypoints=[goal]), "Goal")

    def interact(self, name: str, release: bool) -> None:
        """Start to use an object, or to let go of it."""
        what = f"{'Release' if release else 'Interact with'} {name}"
        self._start(self._interact, Interact.Goal(object=name, release=release), what)

    def cancel(self) -> None:
        """End our last goal or interaction, at once or as soon as it has been accepted."""
        errand, self._errand = self._errand, None
        if errand and errand.done():
            errand.result().cancel_goal_async()

    def set_style(self, name: str) -> None:
        """Change the style. An empty name only asks for the list."""
        if self._style.service_is_ready():
            self._style.call_async(SetStyle.Request(name=name)).add_done_callback(self._on_style)
        elif name:
            raise InputError("The planner is not there.")

    def trigger(self, name: str) -> None:
        """Call one of the bridge's services. It is sent even if the graph shows no bridge."""
        answer = self._triggers[name].call_async(Trigger.Request())
        self._unanswered[answer] = name, time.monotonic() + ANSWER_TIME

    def push(self, velocity: Array) -> None:
        """Change the simulated pelvis's velocity by `[2]` m/s."""
        self._push.publish(Vector3(x=float(velocity[0]), y=float(velocity[1])))

    def move_object(self, name: str, pose: Array) -> None:
        """Put a simulated object at x, y (m) and yaw (rad)."""
        message = Object(name=name)
        fill_upright(message.pose, pose * [1, 1, 0], pose[2])
        self._move.publish(message)

    def report_answers(self, now: float) -> None:
        """Tell the user what the bridge has answered, or that it has not."""
        for answer, (name, deadline) in list(self._unanswered.items()):
            if answer.done():
                reply = answer.result()
                text = reply.message or ("done" if reply.success else "refused")
            elif now > deadline:
                text = "THE BRIDGE HAS NOT ANSWERED"
            else:
                continue
            del self._unanswered[answer]
            self._tell(f"{name.replace('_', ' ').capitalize()}: {text}")

    def _start(self, client: ActionClient, goal: Any, what: str) -> None:
        if not client.server_is_ready():
            raise InputError("The planner is not there.")
        self._errand = client.send_goal_async(goal)
        self._errand.add_done_callback(partial(self._on_accepted, what))

    def _on_accepted(self, what: str, errand: Future) -> None:
        # The planner accepts every goal, so that it can say why one fails.
        handle = errand.result()
        handle.get_result_async().add_done_callback(partial(self._on_ended, what, errand))
        if errand is not self._errand:
            handle.cancel_goal_async()

    def _on_ended(self, what: str, errand: Future, ended: Future) -> None:
        if errand is self._errand:
            self._errand = None
            self._tell(f"{what}: {ended.result().result.error_msg or 'done'}")

    def _on_style(self, answer: Future) -> None:
        reply = answer.result()
        self._telemetry.style, self._telemetry.styles = reply.style, list(reply.styles)
        if not reply.success:
            self._tell(f"Style: {reply.message}")

    def _tell(self, text: str) -> None:
        self._telemetry.notify(text, time.monotonic())
