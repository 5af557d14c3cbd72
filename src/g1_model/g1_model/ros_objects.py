"""Objects as ROS 2 messages."""

import math
from collections.abc import Mapping

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion
from motionbricks_msgs.msg import Object
from transforms3d.affines import compose
from transforms3d.quaternions import quat2mat

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError, UnknownNameError
from g1_model.objects import ObjectType, Prop
from g1_model.ros import fill_pose, fill_vector, from_pose

OBJECTS_TOPIC = "objects"
GRASP_TOPIC = "motionbricks/grasp"
MARKERS_TOPIC = "motionbricks/markers"
INTERACT_ACTION = "motionbricks/interact"
SIM_MOVE_TOPIC = "/sim/move_object"


def pose_matrix(position: Point, rotation: Quaternion, name: str) -> Array:
    """`[4, 4]` of the two halves of a pose or a transform, or `InputError` about `name`."""
    pose = finite_array(from_pose(position, rotation), (7,), name)
    length = np.linalg.norm(pose[3:])
    if abs(length - 1) > 0.05:
        raise InputError(f"{name} has a quaternion of length {length:.3g}; expected 1")
    return compose(pose[:3], quat2mat(pose[3:]), np.ones(3))


def fill_upright(pose: Pose, position: Array, yaw: float) -> None:
    """Set a pose to `position` `[3]` m, turned about the vertical by `yaw` rad."""
    turn = np.array([math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)])
    fill_pose(pose.position, pose.orientation, position, turn)


def to_object_message(prop: Prop) -> Object:
    """The message for an object."""
    message = Object(name=prop.name, type=prop.type.name)
    fill_upright(message.pose, np.append(prop.pose[:2], prop.z), prop.pose[2])
    fill_vector(message.size, prop.size)
    return message


def from_object_message(message: Object, types: Mapping[str, ObjectType], frame: Array) -> Prop:
    """The object of a message, which is written in the `frame` `[4, 4]`, or `InputError`."""
    if not message.name:
        raise InputError("an object has no name")
    if (kind := types.get(message.type.lower())) is None:
        raise UnknownNameError("object type", message.type, types)
    pose = frame @ pose_matrix(message.pose.position, message.pose.orientation, message.name)
    size = np.array([message.size.x, message.size.y, message.size.z])
    ground = pose[0, 3], pose[1, 3], math.atan2(pose[1, 0], pose[0, 0])
    return Prop.at(message.name, kind, ground, np.where(size, size, kind.size), pose[2, 3] or None)
