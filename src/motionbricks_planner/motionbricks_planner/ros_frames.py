"""Moves goals and objects into the odometry frame, by way of /tf.

The ROS 2 wheels have no tf2_ros.
"""

import math
from collections.abc import Iterator

import numpy as np
from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.ros import LATCHED, Inbox, best_effort, from_stamp
from g1_model.ros_objects import pose_matrix
from motionbricks_planner.arbiter import GoalRefusedError, Outcome

MAX_AGE = 2.0  # s between now and a transform's stamp, which a localiser may set ahead.


class Frames:
    """The newest transforms. They wait in the middleware, at no cost, until a goal needs them."""

    def __init__(self, node: Node, odom_frame: str) -> None:
        self.odom_frame = odom_frame
        self._moving = Inbox(node, TFMessage, "/tf", best_effort(500))
        self._static = Inbox(node, TFMessage, "/tf_static", LATCHED)
        self._links: dict[str, tuple[TransformStamped, bool]] = {}  # By child; True if static.

    def resolve(self, goal: PoseStamped, now: float) -> tuple[float, float, float]:
        """The goal's x, y (m) and yaw (rad) in the odometry frame, or `GoalRefusedError`."""
        try:
            pose = pose_matrix(goal.pose.position, goal.pose.orientation, "the pose")
        except InputError as error:
            raise GoalRefusedError(Outcome.INVALID_GOAL, error) from error
        try:
            pose = self.to_odom(goal.header.frame_id, now) @ pose
        except InputError as error:
            raise GoalRefusedError(Outcome.UNKNOWN_FRAME, error) from error
        return pose[0, 3], pose[1, 3], math.atan2(pose[1, 0], pose[0, 0])

    def to_odom(self, frame: str, now: float) -> Array:
        """`[4, 4]` a frame's newest pose in the odometry frame, or `InputError`."""
        frame = frame.lstrip("/")
        if frame == self.odom_frame:
            return np.eye(4)
        for inbox in (self._moving, self._static):
            for link in (link for message in inbox for link in message.transforms):
                self._links[link.child_frame_id.lstrip("/")] = (link, inbox is self._static)
        odom_in = dict(self._ancestors(self.odom_frame, now))
        for ancestor, frame_in_ancestor in self._ancestors(frame, now):
            if ancestor in odom_in:
                return np.linalg.inv(odom_in[ancestor]) @ frame_in_ancestor
        raise InputError(f"no fresh transforms join {frame!r} to {self.odom_frame!r}")

    def _ancestors(self, frame: str, now: float) -> Iterator[tuple[str, Array]]:
        """Each frame from `frame` up to a root or a stale link, with `frame`'s pose in it."""
        pose, links = np.eye(4), dict(self._links)
        yield frame, pose
        while frame in links:
            link, static = links.pop(frame)  # Removed, so that a loop in the tree ends.
            if not static and abs(now - from_stamp(link.header.stamp)) > MAX_AGE:
                return
            step = link.transform
            pose = (
                pose_matrix(step.translation, step.rotation, f"the transform to {frame!r}") @ pose
            )
            frame = link.header.frame_id.lstrip("/")
            yield frame, pose
