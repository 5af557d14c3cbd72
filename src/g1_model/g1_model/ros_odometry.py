"""odom and /tf, with the frames of REP 105 and REP 120."""

from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from tf2_msgs.msg import TFMessage
from transforms3d.quaternions import axangle2quat, qconjugate, qmult, quat2mat

from g1_model import ros
from g1_model.arrays import Array
from g1_model.pose import heading

BASE = "base_link"  # The pelvis, under the name that ROS tools expect.
FOOTPRINT = "base_footprint"  # Level, on the floor below it.
URDF_ROOT = "pelvis"


def _link(parent: str, child: str) -> TransformStamped:
    link = TransformStamped(child_frame_id=child)
    link.header.frame_id = parent
    return link


class OdometryPublisher:
    """Publishes the pelvis's pose. It refills its messages, which are slow to construct."""

    def __init__(self, node: Node, odom_frame: str) -> None:
        self._odom = node.create_publisher(Odometry, "odom", 10)
        self._tf = node.create_publisher(TFMessage, "/tf", 100)
        static = node.create_publisher(TFMessage, "/tf_static", ros.LATCHED)
        static.publish(TFMessage(transforms=[_link(BASE, URDF_ROOT)]))
        self._odometry = Odometry(child_frame_id=BASE)
        self._odometry.header.frame_id = odom_frame
        self._links = TFMessage(transforms=[_link(odom_frame, BASE), _link(BASE, FOOTPRINT)])

    def publish(self, now: float, qpos: Array, twist: Array) -> None:
        """Send `qpos` `[36]`, and the pelvis's linear and angular velocity `[6]` in its frame."""
        odometry, (base, footprint) = self._odometry, self._links.transforms
        odometry.header.stamp = base.header.stamp = footprint.header.stamp = ros.to_stamp(now)
        pose, velocity = odometry.pose.pose, odometry.twist.twist
        ros.fill_pose(pose.position, pose.orientation, qpos[:3], qpos[3:7])
        ros.fill_vector(velocity.linear, twist[:3])
        ros.fill_vector(velocity.angular, twist[3:])
        self._odom.publish(odometry)

        down = -qpos[2] * quat2mat(qpos[3:7])[2]
        level = qmult(qconjugate(qpos[3:7]), axangle2quat([0, 0, 1], heading(qpos)))
        ros.fill_pose(base.transform.translation, base.transform.rotation, qpos[:3], qpos[3:7])
        ros.fill_pose(footprint.transform.translation, footprint.transform.rotation, down, level)
        self._tf.publish(self._links)
