"""From another process's cmd_vel to the robot's feet."""

import os
import signal

import pytest

PUBLISHER = """
import rclpy
from geometry_msgs.msg import Twist, Vector3

rclpy.init()
node = rclpy.create_node("driver")
publisher = node.create_publisher(Twist, "cmd_vel", 10)
node.create_timer(0.02, lambda: publisher.publish(Twist(linear=Vector3(x=0.6))))
rclpy.spin(node)
"""


@pytest.mark.parametrize("tracker", ["builtin", "none"])
def test_walks_until_the_publisher_is_killed(domain, tracker):
    """A separate process's cmd_vel walks the G1, which stands still once that process is killed."""
    domain.simulate("--tracker", tracker)
    publisher = domain.start("-c", PUBLISHER)
    domain.until(lambda: domain.pose[0] > 0.7)
    assert domain.run(4.0) == pytest.approx(0.6, abs=0.2)
    assert abs(domain.pose[1]) < 0.5

    publisher.kill()
    domain.assert_stands_still()
    assert min(root[2] for root in domain.roots) > 0.6
    assert (domain.status["state"], domain.status["unsafe_references"]) == ("tracking", "0")
    assert ("forward=1.2" in domain.output) == (tracker == "builtin")


def test_time_waits_for_the_planner_and_the_bridge_outlives_it(domain):
    """A frozen planner holds up time, and after a killed one the bridge stops the robot."""
    stack = domain.simulate("-p", "simulator:planner_patience:=6.0")
    planner = domain.child(stack, "motionbricks_planner.node")
    domain.start("-c", PUBLISHER)
    domain.until(lambda: domain.pose[0] > 0.7)

    os.kill(planner, signal.SIGSTOP)
    domain.until(lambda: domain.status["simulator"] == "waiting for the planner")
    assert domain.status["state"] == "tracking"

    os.kill(planner, signal.SIGKILL)
    domain.until(lambda: domain.status["state"] == "ready")
    domain.assert_stands_still(settling=0.2)
