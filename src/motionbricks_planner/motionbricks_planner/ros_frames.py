"""Moves goals into the odometry frame, by way of /tf. The ROS 2 wheels have no tf2_ros."""

import math
from collections.abc import Iterator

import numpy as np
from geometry_msgs.msg import Point, PoseStamped, Quaternion, TransformStamped
from rclpy.node import Node
from tf2_msgs.msg import TFMessage
from transforms3d.affines import compose
from transforms3d.quaternions import quat2mat

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.ros import LATCHED, Inbox, best_effort, from_pose, from_stamp
from motionbricks_planner.arbiter import GoalRefusedError, Outcome

MAX_AGE = 2.0  # s between now and a transform's stamp, which a localiser may set ahead.


def _matrix(position: Point, rotation: Quaternion, name: str) -> Array:
    pose = finite_array(from_pose(position, rotation), (7,), name)
    length = np.linalg.norm(pose[3:])
    if abs(length - 1) > 0.05:
        raise InputError(f"{name} has a quaternion of length {length:.3g}; expected 1")
    return compose(pose[:3], quat2mat(pose[3:]), np.ones(3))


class Frames:
    """The newest transforms. They wait in the middleware, at no cost, until a goal needs them."""

    def __init__(self, node: Node, odom_frame: str) -> None:
        self._odom_frame = odom_frame
        self._moving = Inbox(node, TFMessage, "/tf", best_effort(500))
        self._static = Inbox(node, TFMessage, "/tf_static", LATCHED)
        self._links: dict[str, tuple[TransformStamped, bool]] = {}  # By child; True if static.

    def resolve(self, goal: PoseStamped, now: float) -> tuple[float, float, float]:
        """The goal's x, y (m) and yaw (rad) in the odometry frame, or `GoalRefusedError`."""
        try:
            pose = _matrix(goal.pose.position, goal.pose.orientation, "the pose")
        except InputError as error:
            raise GoalRefusedError(Outcome.INVALID_GOAL, error) from error
        try:
            pose = self._to_odom(goal.header.frame_id.lstrip("/"), now) @ pose
        except InputError as error:
            raise GoalRefusedError(Outcome.UNKNOWN_FRAME, error) from error
        return pose[0, 3], pose[1, 3], math.atan2(pose[1, 0], pose[0, 0])

    def _to_odom(self, frame: str, now: float) -> Array:
        if frame == self._odom_frame:
            return np.eye(4)
        for inbox in (self._moving, self._static):
            for link in (link for message in inbox for link in message.transforms):
                self._links[link.child_frame_id.lstrip("/")] = (link, inbox is self._static)
        odom_in = dict(self._ancestors(self._odom_frame, now))
        for ancestor, frame_in_ancestor in self._ancestors(frame, now):
            if ancestor in odom_in:
                return np.linalg.inv(odom_in[ancestor]) @ frame_in_ancestor
        raise InputError(f"no fresh transforms join {frame!r} to {self._odom_frame!r}")

    def _ancestors(self, frame: str, now: float) -> Iterator[tuple[str, Array]]:
        """Each frame from `frame` up to a root or a stale link, with `frame`'s pose in it."""
        pose, links = np.eye(4), dict(self._links)
        yield frame, pose
        while frame in links:
            link, static = links.pop(frame)  # Removed, so that a loop in the tree ends.
            if not static and abs(now - from_stamp(link.header.stamp)) > MAX_AGE:
                return
            step = link.transform
            pose = _matrix(step.translation, step.rotation, f"the transform to {frame!r}") @ pose
            frame = link.header.frame_id.lstrip("/")
            yield frame, pose
