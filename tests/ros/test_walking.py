"""From another process's cmd_vel to the robot's feet."""

import os
import signal

import pytest
from geometry_msgs.msg import Vector3
from std_srvs.srv import Trigger

from g1_model import ros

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
    assert ("forward=2.0" in domain.output) == (tracker == "builtin")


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


def test_the_stops_a_push_and_a_reset(domain):
    """A soft stop holds until arm. A robot that is pushed over stands again after a reset."""
    domain.simulate("--odometry", "legs")
    domain.start("-c", PUBLISHER)

    def call(service):
        client = domain.node.create_client(Trigger, service)
        domain.until(client.service_is_ready)
        return domain.result(client.call_async(Trigger.Request())).success

    domain.until(lambda: domain.pose[0] > 0.3)
    assert not call(ros.RESET_SERVICE) and call(ros.STOP_SERVICE)
    domain.assert_stands_still(settling=2.0)
    assert call(ros.ARM_SERVICE) and domain.run(1.5) > 0.2

    push = domain.publisher(Vector3, ros.SIM_PUSH_TOPIC)
    for _ in range(5):  # The first may leave before the simulator has found the publisher.
        push.publish(Vector3(y=4.0))
        domain.run(2.0)
        if domain.roots[-1][2] < 0.5:
            break
    domain.until(lambda: domain.status["state"] == "damping")
    assert not call(ros.ARM_SERVICE) and call(ros.RESET_SERVICE)
    domain.until(lambda: domain.status["state"] == "tracking")
    assert domain.run(2.0) > 0.2 and domain.roots[-1][2] > 0.65
    assert call(ros.EMERGENCY_STOP_SERVICE)
    domain.until(lambda: domain.roots[-1][2] < 0.5)
