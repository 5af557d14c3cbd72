"""The hardware bridge and its watchdog as processes, with robots that are not real.

They run in real time. A hand stays on the stand-in and the time-outs are wide, so that a slow
machine changes nothing here. `motionbricks soak` measures the reactions with the real time-outs.
"""

import json
import os
import pty
import signal
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from motionbricks_msgs.msg import BridgeState, ReferenceMotion
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from unitree_hg import msg

from g1_model import ros
from g1_model.unitree import LowCmd, damping
from motionbricks_bringup.stack import rehearsal_environment
from motionbricks_bringup.supervisor import children

PATIENT = ("-p", "bridge:state_timeout:=10.0", "-p", "bridge:watchdog_timeout:=10.0")


class Operator:
    """Runs `motionbricks robot` in a domain, and watches its state and its LowCmds."""

    def __init__(self, domain, *arguments, prefix=ros.STAND_IN_PREFIX):
        self.domain, self.state, self.command, self.history = domain, BridgeState(), None, []
        self._states = ros.Inbox(domain.node, BridgeState, ros.STATE_TOPIC, ros.LATCHED)
        topic = prefix + ros.LOW_CMD_TOPIC
        self._commands = ros.Inbox(domain.node, msg.LowCmd, topic, ros.best_effort(1), raw=True)
        rehearsal = ("--stand-in", "-p", "stand_in:steady:=true") if prefix else ()
        domain.environment |= rehearsal_environment()
        self.stack = domain.command("robot", *rehearsal, *PATIENT, *arguments)

    def look(self):
        for state in self._states:
            self.state = state
            if self.history[-1:] != [self.state.state]:
                self.history.append(self.state.state)
        if data := self._commands.latest():
            self.command = LowCmd.from_bytes(data)

    def until(self, condition):
        self.domain.until(condition, self.look)

    def sees(self, state, reason=""):
        self.until(lambda: self.state.state == state and reason in self.state.reason)

    def call(self, service):
        client = self.domain.node.create_client(Trigger, service)
        self.until(client.service_is_ready)
        return self.domain.result(client.call_async(Trigger.Request()))

    def arm(self):
        """A slow machine may stop the robot at any moment, so this insists."""

        def insist():
            if self.state.state in ("passive", "ready") and not self.state.armed:
                self.call(ros.ARM_SERVICE)
            self.look()

        self.domain.until(lambda: self.state.state == "tracking", insist)

    @property
    def bridge(self):
        return self.domain.child(self.stack, "robot_node")

    def status(self):
        self.until(lambda: self.stack.poll() is not None)
        assert "Traceback" not in self.domain.output
        return self.stack.returncode


def test_a_session_from_release_to_letting_go(domain):
    """Each step of the bring-up guide does what it says, with the built-in tracker."""
    robot = Operator(domain, "--tracker", "builtin", "-p", "stand_in:built_in:=true")
    robot.sees("passive", "something else is writing LowCmd")
    refusal = robot.call(ros.ARM_SERVICE)
    assert not refusal.success and ros.RELEASE_SERVICE in refusal.message
    assert robot.call(ros.RELEASE_SERVICE).success
    robot.arm()
    assert robot.history[:2] == ["passive", "standing_up"] and robot.command.kp.all()
    assert not robot.call(ros.RELEASE_SERVICE).success

    cmd_vel = domain.publisher(Twist, "cmd_vel")
    domain.until(
        lambda: "cmd_vel rejected: the deadman is not held" in domain.output,
        lambda: (cmd_vel.publish(ros.to_twist((0.5, 0, 0))), robot.arm()),
    )
    robot.until(lambda: float(domain.status.get("lowcmd_hz", 0)) > 0)
    assert domain.roots[-1][2] == pytest.approx(0.77, abs=0.05)
    transforms = ros.Inbox(domain.node, TFMessage, "/tf", 1)
    robot.until(lambda: any(tf.transforms[0].child_frame_id == "base_link" for tf in transforms))

    planner = domain.child(robot.stack, "motionbricks_planner.node")
    os.kill(planner, signal.SIGSTOP)  # Killed at once, it may be back before its rate reads 0.
    robot.until(lambda: robot.state.state == "ready" and domain.status["reference_hz"] == "0.0")
    os.kill(planner, signal.SIGKILL)
    robot.until(lambda: domain.status["reference_hz"] != "0.0")
    assert (domain.status["state"], domain.status["armed"]) == ("ready", "False")
    robot.arm()

    (watchdog,) = children(robot.bridge)
    robot.stack.send_signal(signal.SIGINT)
    robot.sees("ready", "goes limp in 18 s")
    assert robot.command.kp.all() and not robot.call(ros.ARM_SERVICE).success
    robot.stack.send_signal(signal.SIGINT)
    assert robot.status() == 0
    assert robot.history[-1] == "damping" and not robot.command.kp.any()
    assert "HANG OR HOLD THE ROBOT" in domain.output and not Path(f"/proc/{watchdog}").exists()


def test_under_sonic_the_watchdog_still_hears_the_emergency_stop(domain):
    """With the bridge dead, it has the stand-in SONIC damp. A live one damps when SONIC is gone."""
    robot = Operator(domain)
    robot.arm()
    assert robot.call(ros.EMERGENCY_STOP_SERVICE).success
    robot.until(
        lambda: (
            robot.command
            and np.allclose(robot.command.kd, damping(5).kd)
            and not robot.command.kp.any()
        )
    )
    robot.until(lambda: "stand-in SONIC has been stopped" in domain.output)
    assert robot.call(ros.RESET_SERVICE).success
    robot.sees("passive")
    robot.arm()
    robot.until(lambda: robot.command.kp.all())
    os.kill(robot.bridge, signal.SIGKILL)
    robot.sees("stopping", "the bridge died")
    client = domain.node.create_client(Trigger, ros.EMERGENCY_STOP_SERVICE)
    domain.until(
        lambda: (robot.command.kd == 8).all(),
        lambda: (client.call_async(Trigger.Request()), robot.look()),
    )
    assert robot.status() == 1 and robot.history[-1] == "damping"


def test_without_its_watchdog_the_bridge_stands_the_robot_and_will_not_be_armed(domain):
    """It writes LowCmd itself from then on, the last damping included."""
    robot = Operator(domain, "--tracker", "builtin", "-p", "bridge:let_go_after:=0.0")
    robot.arm()
    os.kill(*children(robot.bridge), signal.SIGKILL)
    robot.sees("ready")
    robot.until(lambda: "the watchdog has ended" in robot.call(ros.ARM_SERVICE).message)
    robot.command = None
    robot.until(lambda: robot.command)
    assert robot.command.kp.all()
    robot.stack.terminate()
    assert robot.status() == 0 and not robot.command.kp.any()


def test_a_paused_terminal_does_not_freeze_the_bridge(domain):
    """After Ctrl-S its log is not taken. Were it to wait, the watchdog would drop the robot."""
    master, terminal = pty.openpty()
    termios.tcflow(terminal, termios.TCOOFF)
    arguments = "--ros-args", "-p", "stand_in:=true", "-p", "tracker:=builtin"
    command = [sys.executable, "-m", "g1_tracking_bridge.robot_node", *arguments]
    with subprocess.Popen(command, env=domain.environment, stderr=terminal) as bridge:
        try:
            states = ros.Inbox(domain.node, BridgeState, ros.STATE_TOPIC, ros.LATEST)
            domain.until(lambda: any("no LowState" in state.reason for state in states))
            assert os.get_blocking(terminal)
        finally:
            bridge.kill()
            os.close(master)
            os.close(terminal)


def test_the_wire_a_simulation_and_the_watchdog(domain):
    """A robot on Cyclone DDS is driven, is left alone by a simulation, and is damped at the end."""
    pytest.importorskip("cyclonedds")
    robot = Operator(domain, "--tracker", "builtin", prefix="")
    domain.start(Path(__file__).with_name("cyclone_robot.py"))
    robot.until(lambda: "LOWCMD" in domain.output)
    seen = json.loads(domain.output.partition("LOWCMD")[2].splitlines()[0])
    assert seen["crc"] and seen["machine"] == 11
    assert [motor["mode"] for motor in seen["motors"]] == [1] * 29 + [0] * 6
    robot.until(lambda: domain.status.get("hottest_case") == "right_wrist_yaw_joint")
    assert (domain.status["hottest_case_c"], domain.status["hottest_winding_c"]) == ("58", "70")

    simulation = domain.command("sim", "--headless")
    robot.until(lambda: simulation.poll() is not None)
    assert simulation.returncode == 2 and "publishes /lowcmd" in domain.output
    references = domain.publisher(ReferenceMotion, ros.REFERENCE_TOPIC)
    simulated = ReferenceMotion(stack_id=robot.state.stack_id, simulated=True)
    simulated.header.frame_id = "odom"
    domain.until(
        lambda: domain.status["foreign_references"] != "0", lambda: references.publish(simulated)
    )

    assert robot.command.kp.all()
    os.kill(robot.bridge, signal.SIGKILL)
    robot.sees("damping", "the bridge died")
    assert robot.status() == 1 and robot.command.kd.all() and not robot.command.kp.any()
