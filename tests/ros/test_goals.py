"""goal_pose and the go_to action."""

import math

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped, TransformStamped, Twist
from motionbricks_msgs.action import GoTo
from rclpy.action import ActionClient
from sensor_msgs.msg import Joy
from tf2_msgs.msg import TFMessage

from g1_model import ros
from g1_model.pose import rotate_xy, wrap_angle


def fill(position, rotation, x, y, yaw):
    turn = np.array([math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)])
    ros.fill_pose(position, rotation, np.array([x, y, 0.0]), turn)


def stamped(pose, frame="odom"):
    message = PoseStamped()
    message.header.frame_id = frame
    fill(message.pose.position, message.pose.orientation, *pose)
    return message


def link(parent, child, pose, time):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, ros.to_stamp(time)
    fill(message.transform.translation, message.transform.rotation, *pose)
    return TFMessage(transforms=[message])


def assert_at(robot, goal):
    robot.run(0.1)
    assert robot.pose[:2] == pytest.approx(goal[:2], abs=0.05)
    assert abs(wrap_angle(robot.pose[2] - goal[2])) < 0.1


@pytest.fixture(scope="module")
def go_to(robot):
    """Sends waypoints, and returns the goal's handle."""
    client = ActionClient(robot.node, GoTo, ros.GO_TO_ACTION)
    robot.until(client.server_is_ready)
    robot.run(0.5)
    yield lambda *waypoints, feedback=None: robot.result(
        client.send_goal_async(GoTo.Goal(waypoints=waypoints), feedback)
    )
    client.destroy()


def test_waypoints_with_feedback(robot, go_to):
    """The robot ends at the last waypoint, and feedback counts down the way there."""
    first, last, heard = robot.pose + [1, 0, 0], robot.pose + [1.5, 1, 1.5], []
    handle = go_to(stamped(first), stamped(last), feedback=lambda m: heard.append(m.feedback))
    ended = robot.result(handle.get_result_async())
    assert (ended.status, ended.result.error_code) == (
        GoalStatus.STATUS_SUCCEEDED,
        GoTo.Result.NONE,
    )
    assert_at(robot, last)
    assert {feedback.current_waypoint for feedback in heard} == {0, 1}
    assert heard[-1].distance_remaining < 0.2 < 1.5 < heard[1].distance_remaining


def test_goal_pose_in_the_map_frame(robot, go_to):
    """A goal as RViz sends it goes through map -> odom, but not through a stale transform."""
    odom_in_map, goal = np.array([10.0, -4.0, 2.0]), robot.pose + [0.3, 0.5, 0.5]
    in_map = stamped(odom_in_map + [*rotate_xy(goal[:2], odom_in_map[2]), goal[2]], "map")
    tf, goals = robot.publisher(TFMessage, "/tf"), robot.publisher(PoseStamped, "goal_pose")
    robot.run(0.5, lambda: tf.publish(link("map", "odom", odom_in_map, robot.now - 60)))
    goals.publish(in_map)
    robot.until(lambda: "no fresh transforms join 'map'" in robot.output)

    robot.run(0.5, lambda: tf.publish(link("map", "odom", odom_in_map, robot.now)))
    goals.publish(in_map)
    robot.until(lambda: "goal_pose: reached" in robot.output)
    assert_at(robot, goal)


@pytest.mark.parametrize(
    ("waypoints", "code"),
    [
        ([], "INVALID_GOAL"),
        ([stamped((math.nan, 0, 0))], "INVALID_GOAL"),
        ([stamped((1e9, 0, 0))], "INVALID_GOAL"),
        ([stamped((1, 0, 0)), stamped((1, 0, 0), "mars")], "UNKNOWN_FRAME"),
        ([stamped((1, 0, 0), "")], "UNKNOWN_FRAME"),
    ],
)
def test_bad_goals_are_refused_by_name(robot, go_to, waypoints, code):
    """A goal that cannot be used is aborted, with a code and a message."""
    ended = robot.result(go_to(*waypoints).get_result_async())
    assert ended.status == GoalStatus.STATUS_ABORTED
    assert ended.result.error_code == getattr(GoTo.Result, code)
    assert ended.result.error_msg


def test_preempting_and_cancelling(robot, go_to):
    """A newer goal takes the place of an older, and cancelling it stops the robot."""
    far = stamped((8, 0, 0), "base_footprint")
    older = go_to(far)
    assert robot.run(2.0) > 0.15
    newer = go_to(far)
    assert robot.result(older.get_result_async()).result.error_code == GoTo.Result.PREEMPTED
    newer.cancel_goal_async()
    assert robot.result(newer.get_result_async()).status == GoalStatus.STATUS_CANCELED
    robot.assert_stands_still()


def test_overrides(robot, go_to):
    """cmd_vel ends a goal from the topic, and the deadman ends the action's goal."""
    far = stamped(robot.pose + [8, 0, 0])
    cmd_vel, joy = robot.publisher(Twist, "cmd_vel"), robot.publisher(Joy, "joy")
    robot.publisher(PoseStamped, "goal_pose").publish(far)
    robot.until(lambda: robot.status.get("control") == "goal_pose")
    cmd_vel.publish(ros.to_twist((0, 0, 0.3)))
    robot.until(lambda: "goal_pose: another command has control" in robot.output)

    ended = go_to(far).get_result_async()
    robot.until(ended.done, lambda: joy.publish(Joy(axes=[0.0] * 4, buttons=[0, 0, 0, 0, 1])))
    assert ended.result().result.error_code == GoTo.Result.JOYSTICK_OVERRIDE
