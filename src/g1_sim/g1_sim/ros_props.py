"""The simulator's objects over ROS 2. It stands in for perception and for the hands."""

import math
from dataclasses import replace

import numpy as np
from motionbricks_msgs.msg import Object, ObjectArray
from std_msgs.msg import String

from g1_model import ros
from g1_model import ros_objects as messages
from g1_model.objects import Prop
from g1_model.objects.layouts import read_props
from g1_sim.props import Props

_PERIOD = 0.1  # s


class PropServer:
    """Reads its parameters first, since the simulator is built round its `initial` objects."""

    def __init__(self, node: ros.StackNode, frame: str) -> None:
        self._node, self._frame = node, frame
        path = node.parameter("objects", "", "A YAML file with `objects`, such as a scenario.")
        self.initial = read_props(path) if path else ()
        self._noise = node.parameter(
            "object_noise", 0.0, "The standard deviation of each sighting, m and rad.", (0, 1)
        )
        self._dropout = node.parameter(
            "object_dropout", 0.0, "The share of sightings that are lost.", (0, 1)
        )
        self._rng, self._sent = np.random.default_rng(0), -math.inf
        self._out = node.create_publisher(ObjectArray, messages.OBJECTS_TOPIC, 1)
        self._grasps = ros.Inbox(node, String, messages.GRASP_TOPIC, ros.LATEST)
        self._moves = ros.Inbox(node, Object, messages.SIM_MOVE_TOPIC, ros.best_effort(10))

    def update(self, props: Props, now: float) -> None:
        """Ten times a simulated second: obey grasps and moves, and publish what is seen."""
        if not self.initial or now - self._sent < _PERIOD - 1e-6:
            return
        self._sent = now
        if grasp := self._grasps.latest():
            props.wanted = grasp.data
        for move in self._moves:
            with self._node.rejecting(messages.SIM_MOVE_TOPIC):
                pose = messages.pose_matrix(move.pose.position, move.pose.orientation, move.name)
                props.move(move.name, np.append(pose[:2, 3], math.atan2(pose[1, 0], pose[0, 0])))
        seen = [self._blurred(prop) for prop in props.seen() if self._rng.random() >= self._dropout]
        message = ObjectArray(objects=[messages.to_object_message(prop) for prop in seen])
        message.header.stamp, message.header.frame_id = ros.to_stamp(now), self._frame
        self._out.publish(message)

    def _blurred(self, prop: Prop) -> Prop:
        error = self._rng.normal(0, self._noise, 4)
        return replace(prop, pose=prop.pose + error[:3], top=prop.top + error[3])
