"""The browser view as a ROS 2 node."""

import math
import threading
import time
import webbrowser
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from motionbricks_msgs.msg import BridgeState, Command, ReferenceMotion
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState
from visualization_msgs.msg import Marker, MarkerArray

from g1_model import ros
from g1_model.arrays import finite_array
from g1_model.pose import heading
from g1_model.robot import JOINT_NAMES
from g1_model.ros_objects import MARKERS_TOPIC
from motionbricks_bringup.viewer_commands import RosStack
from motionbricks_bringup.web.telemetry import SILENCE, Box, BridgeStatus, Telemetry
from motionbricks_bringup.web.view import View
from motionbricks_planner.ros_command import COMMAND_TOPIC

FRAME_TIME = 1 / 25  # s


class ViewerNode(ros.StackNode):
    """Serves the view. The arguments are the defaults of the parameters of the same names."""

    def __init__(
        self, host: str = "127.0.0.1", port: int = 0, drive: bool = False, browser: bool = False
    ) -> None:
        super().__init__("viewer")
        host = self.parameter("host", host, "The address to listen on.")
        port = self.parameter("port", port, "0 takes the first free one from 8029.")
        drive = self.parameter("drive", drive, "Whether a real robot may be moved.")
        browser = self.parameter("browser", browser, "Whether to open the view in a browser.")
        self._odom_frame = self.odom_frame()
        self._telemetry = Telemetry()
        self._stack = RosStack(self, self._telemetry, self._odom_frame)
        self._view = View(self._stack, self._telemetry, host, port, drive)
        self._stack_id = ""
        self._planner_heard = -math.inf

        self._states = ros.Inbox(self, BridgeState, ros.STATE_TOPIC, ros.LATCHED)
        inputs: list[tuple[type, str, int, Callable[[Any], None]]] = [
            (Odometry, "odom", 1, self._on_odometry),
            (JointState, "joint_states", 4, self._on_joints),
            (ReferenceMotion, ros.REFERENCE_TOPIC, 1, self._on_reference),
            (Command, COMMAND_TOPIC, 1, self._on_command),
            (MarkerArray, MARKERS_TOPIC, 1, self._on_markers),
            (DiagnosticArray, "/diagnostics", 10, self._on_diagnostics),
        ]
        self._inputs = [
            (topic, ros.Inbox(self, kind, topic, ros.best_effort(depth)), read)
            for kind, topic, depth, read in inputs
        ]
        self.every(FRAME_TIME, self._tick)
        self.every(1.0, self._report)
        print(f"The view is at {self._view.url}", flush=True)
        if browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[self._view.url], daemon=True).start()

    def destroy_node(self) -> None:
        """End what the view has commanded before going."""
        self._view.close()
        super().destroy_node()

    def _tick(self) -> None:
        now, telemetry = time.monotonic(), self._telemetry
        for state in self._states:
            self._stack_id = state.stack_id
            status = BridgeStatus(*(getattr(state, field.name) for field in fields(BridgeStatus)))
            telemetry.observe_bridge(status, now)
        if self._view.tabs:
            for topic, inbox, read in self._inputs:
                for message in inbox:
                    with self.rejecting(topic):
                        read(message)
        if now - self._planner_heard > SILENCE:
            telemetry.forget_planner()
        self._stack.report_answers(now)
        self._view.tick(now)

    def _on_odometry(self, message: Odometry) -> None:
        ros.from_odometry(message, self._odom_frame)  # It checks the frame.
        root = ros.from_pose(message.pose.pose.position, message.pose.pose.orientation)
        self._telemetry.observe_root(root, ros.from_stamp(message.header.stamp), time.monotonic())

    def _on_joints(self, message: JointState) -> None:
        angles = dict(zip(message.name, message.position, strict=False))
        if angles.keys() >= set(JOINT_NAMES):  # Hands, say, may share the topic.
            self._telemetry.observe_joints([angles[name] for name in JOINT_NAMES])

    def _on_reference(self, message: ReferenceMotion) -> None:
        if message.stack_id == self._stack_id:
            self._telemetry.observe_reference(ros.from_reference_message(message))

    def _on_command(self, message: Command) -> None:
        self._planner_heard, telemetry = time.monotonic(), self._telemetry
        telemetry.commanded, telemetry.style = np.array(message.velocity), message.style
        telemetry.goal = finite_array(message.goal, (3,), "goal") if message.goal else None

    def _on_markers(self, message: MarkerArray) -> None:
        boxes, keyframes = [], []
        for marker in message.markers:
            if marker.action != Marker.ADD or marker.header.frame_id != self._odom_frame:
                continue
            pose = ros.from_pose(marker.pose.position, marker.pose.orientation)
            centre = tuple(finite_array(pose, (7,), "pose")[:3].tolist())
            if marker.ns == "keyframes":
                keyframes.append(centre)
            elif (marker.ns, marker.type) == ("objects", Marker.CUBE):
                scale, colour = marker.scale, marker.color
                size = tuple(finite_array([scale.x, scale.y, scale.z], (3,), "scale").tolist())
                rgba = finite_array([colour.r, colour.g, colour.b, colour.a], (4,), "color")
                rgb = tuple(round(255 * part) for part in rgba[:3].clip(0, 1))
                boxes.append(Box(marker.text, centre, float(heading(pose)), size, rgb, colour.a))
        self._telemetry.boxes, self._telemetry.keyframes = boxes, np.reshape(keyframes, (-1, 3))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            values = {entry.key: entry.value for entry in status.values}
            if status.name == "planner" and values.keys() >= {"plan_ms", "control"}:
                self._planner_heard, telemetry = time.monotonic(), self._telemetry
                telemetry.plan_ms, telemetry.control = float(values["plan_ms"]), values["control"]

    def _report(self) -> None:
        if tabs := self._view.tabs:
            self._stack.set_style("")
        self.report(self._telemetry.stamp or 0.0, DiagnosticStatus.OK, "serving", {"tabs": tabs})


if __name__ == "__main__":
    ros.run_node(ViewerNode)
