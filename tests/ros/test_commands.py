"""cmd_vel, joy and styles, and what the stack publishes."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from motionbricks_msgs.msg import ReferenceMotion
from motionbricks_msgs.srv import SetStyle
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.context import Context
from rclpy.node import Node
from sensor_msgs.msg import JointState, Joy
from tf2_msgs.msg import TFMessage
from transforms3d.quaternions import qmult, rotate_vector

from g1_model import ros
from g1_model.robot import JOINT_NAMES


def next_message(robot, kind, topic, qos=1):
    inbox, messages = ros.Inbox(robot.node, kind, topic, qos), []
    robot.until(lambda: messages, lambda: messages.extend(inbox))
    robot.node.destroy_subscription(inbox.subscription)
    return messages[0]


def call(robot, kind, name, /, **fields):
    client = robot.node.create_client(kind, name)
    robot.until(client.service_is_ready)
    return robot.result(client.call_async(kind.Request(**fields)))


def test_twist_stamped_is_followed_and_clamped(robot):
    """A best-effort TwistStamped with a stale stamp needs no setting, and is held to the limit."""
    publisher = robot.publisher(TwistStamped, "cmd_vel", ros.best_effort(1))
    command = TwistStamped(twist=ros.to_twist((50, 0, 0)))
    robot.until(
        lambda: robot.status.get("velocity") == "0.80 0.00 0.00", lambda: publisher.publish(command)
    )
    assert robot.run(2.0, lambda: publisher.publish(command)) > 0.4
    robot.node.destroy_publisher(publisher)
    robot.assert_stands_still()


def test_both_types_of_cmd_vel_at_once_are_reported(robot):
    """One of them cannot be heard, and the log says so. A context may publish only one type."""
    context = Context()
    context.init(args=[], domain_id=robot.node.context.get_domain_id())
    other = Node("other", context=context)
    stamped = other.create_publisher(TwistStamped, "cmd_vel", 1)
    plain = robot.node.create_publisher(Twist, "cmd_vel", 1)
    robot.until(
        lambda: "published as both Twist and TwistStamped" in robot.output,
        lambda: (plain.publish(Twist()), stamped.publish(TwistStamped())),
    )
    other.destroy_node()
    context.shutdown()
    robot.node.destroy_publisher(plain)


def test_non_finite_cmd_vel_is_rejected(robot):
    """NaN in a Twist is logged, and the command's finite parts do not move the robot either."""
    publisher = robot.publisher(Twist, "cmd_vel")
    robot.assert_stands_still(1.0, lambda: publisher.publish(ros.to_twist((0.5, 0, math.nan))))
    robot.node.destroy_publisher(publisher)
    assert "cmd_vel rejected: velocity[2] is not finite" in robot.output


def test_joystick_needs_its_deadman(robot):
    """A pushed stick moves the robot only while the deadman is held."""
    publisher = robot.publisher(Joy, "joy")

    def pad(deadman):
        return lambda: publisher.publish(
            Joy(axes=[0.0, 1.0, 0.0, 0.0], buttons=[0] * 4 + [deadman])
        )

    assert robot.run(2.5, pad(1)) > 0.25
    robot.assert_stands_still(each=pad(0))


def test_styles_by_button_and_by_service(robot):
    """A face button and the service both change the style, and a wrong name lists the choices."""
    # The button is held, because a new publisher's first message can be lost.
    pad, pressed = robot.publisher(Joy, "joy"), Joy(axes=[0.0] * 4, buttons=[0, 1, 0, 0, 0])
    robot.until(lambda: robot.status.get("style") == "stealth", lambda: pad.publish(pressed))
    refused = call(robot, SetStyle, ros.STYLE_SERVICE, name="moonwalk")
    assert (refused.success, refused.style) == (False, "stealth")
    assert "zombie" in refused.message

    assert call(robot, SetStyle, ros.STYLE_SERVICE, name="crouch", height=0.6).success
    robot.until(lambda: abs(robot.roots[-1][2] - 0.6) < 0.03)
    assert call(robot, SetStyle, ros.STYLE_SERVICE, name="walk").style == "walk"
    robot.until(lambda: robot.roots[-1][2] > 0.72)


def test_joint_states_and_tf(robot):
    """Every joint is published, and TF has the pelvis and a level footprint on the floor."""
    joints = next_message(robot, JointState, "joint_states")
    assert tuple(joints.name) == JOINT_NAMES
    assert len(joints.position) == len(joints.velocity) == len(joints.effort) == 29

    links = next_message(robot, TFMessage, "/tf").transforms
    links += next_message(robot, TFMessage, "/tf_static", ros.LATCHED).transforms
    assert [(link.header.frame_id, link.child_frame_id) for link in links] == [
        ("odom", "base_link"),
        ("base_link", "base_footprint"),
        ("base_link", "pelvis"),
    ]
    base, foot, _ = (ros.from_pose(x.transform.translation, x.transform.rotation) for x in links)
    assert rotate_vector(foot[:3], base[3:]) == pytest.approx([0, 0, -base[2]], abs=1e-4)
    assert qmult(base[3:], foot[3:])[1:3] == pytest.approx([0, 0], abs=1e-4)


@pytest.mark.parametrize("change", [{"stack_id": "another"}, {"simulated": False}])
def test_foreign_references_are_dropped(robot, change):
    """The bridge drops a good reference that is another stack's, or is meant for hardware."""
    reference = next_message(robot, ReferenceMotion, ros.REFERENCE_TOPIC)
    assert reference.simulated and np.isfinite(reference.qpos).all()
    for name, value in change.items():
        setattr(reference, name, value)
    before = int(robot.status["foreign_references"])
    publisher = robot.node.create_publisher(ReferenceMotion, ros.REFERENCE_TOPIC, 1)
    robot.until(lambda: publisher.get_subscription_count() == 2)
    publisher.publish(reference)
    robot.until(lambda: int(robot.status["foreign_references"]) == before + 1)


def test_simulation_stays_off_the_real_topics(robot):
    """The low-level messages are under /sim/, and the real robot's topics do not exist."""
    topics = {name for name, _ in robot.node.get_topic_names_and_types() if "low" in name}
    assert topics == {"/sim/lowcmd", "/sim/lowstate"}


@pytest.mark.parametrize("node", ["planner", "bridge", "simulator"])
def test_parameters_are_described(robot, node):
    """Each of our parameters has a description, and cannot be changed to no effect."""
    names = call(robot, ListParameters, f"{node}/list_parameters").result.names
    names = sorted(set(names) - {"use_sim_time", "start_type_description_service"})
    described = call(robot, DescribeParameters, f"{node}/describe_parameters", names=names)
    assert "stack_id" in names
    assert [bool(x.description and x.read_only) for x in described.descriptors] == [True] * len(
        names
    )
