"""How the stack starts, refuses to start, and ends."""

import signal
from pathlib import Path

import pytest
from rosgraph_msgs.msg import Clock
from unitree_hg.msg import LowCmd

from motionbricks_bringup.stack import configured, simulation

NAV2 = Path(__file__).parents[2] / "launch/nav2.yaml"
MODULES = ("g1_sim.node", "g1_tracking_bridge.node", "motionbricks_planner.node")


def is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_text())  # A zombie's is empty.
    except OSError:
        return False


def exit_status(domain, process):
    domain.until(lambda: process.poll() is not None)
    assert "Traceback" not in domain.output
    return process.returncode


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -9)])
def test_no_process_is_left(domain, sent, status):
    """Ctrl-C ends the stack cleanly, and even killing the command leaves no node behind."""
    stack = domain.simulate()
    nodes = [domain.child(stack, module) for module in MODULES]
    stack.send_signal(sent)
    domain.until(lambda: not any(map(is_running, nodes)))
    assert exit_status(domain, stack) == status


@pytest.mark.parametrize(("kind", "topic"), [(LowCmd, "/lowcmd"), (Clock, "/clock")])
def test_refuses_company(domain, kind, topic):
    """The simulation refuses to run beside a real robot's bridge, or beside another one."""
    domain.node.create_publisher(kind, topic, 1)
    assert exit_status(domain, domain.command("sim", "--headless")) == 2
    assert f"publishes {topic}" in domain.output


def test_nav2_configuration_and_a_late_hardware_bridge(domain):
    """With Nav2's file goal_pose has no listener, and a hardware bridge ends a running stack."""
    stack = domain.simulate("--params-file", NAV2)
    domain.until(lambda: domain.node.count_subscribers("cmd_vel") and "planner" in domain.status)
    assert domain.node.count_subscribers("goal_pose") == 0
    domain.node.create_publisher(LowCmd, "/lowcmd", 1)
    assert exit_status(domain, stack) == 2


@pytest.mark.parametrize("rule", ["max_forward:=9.0", "max_forward:=.nan", "joy_layout:=atari"])
def test_bad_parameters(domain, rule):
    """A parameter out of its range stops the node with status 2, and is named."""
    planner = domain.start("-m", "motionbricks_planner.node", "--ros-args", "-p", rule)
    assert exit_status(domain, planner) == 2
    assert rule.split(":")[0] in domain.output


def test_a_misspelt_parameter(domain):
    """ROS would ignore it, and with it what the user asked for."""
    _, bridge, _ = configured(simulation("none"), None, ["bridge:odometri:=legs"])
    rule = f"given_parameters:={bridge.parameters['given_parameters']}"
    assert exit_status(domain, domain.start("-m", bridge.module, "--ros-args", "-p", rule)) == 2
    assert "unknown bridge parameter 'odometri'" in domain.output
