"""Real processes on loopback, and a node of the test's own that watches them."""

import itertools
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from g1_model import ros
from g1_model.pose import ground_pose
from motionbricks_bringup.stack import loopback_environment

PATIENCE = 90.0  # Real seconds after which a wait has failed. No test's claim depends on it.
# Domains up to 101 stay clear of Linux's ephemeral ports. Two runs at once begin far apart.
DOMAINS = (20 + (os.getpid() * 17 + count) % 80 for count in itertools.count())


def claim_domain():
    """A domain that no other test on this machine has, and the socket that holds the claim."""
    claim = socket.socket(socket.AF_UNIX)
    for number in DOMAINS:
        with suppress(OSError):
            claim.bind(f"\0motionbricks-test-domain-{number}")
            return number, claim


class Domain:
    """A ROS domain of its own, the processes started in it, and what the robot there does."""

    def __init__(self, folder: Path):
        number, self._claim = claim_domain()
        self.environment = {**os.environ, "ROS_DOMAIN_ID": str(number)}
        self._log = folder / "output.log"
        self._log.touch()
        self._processes = []
        self._context = rclpy.Context()
        self._context.init(args=[], domain_id=number)
        self.node = Node("test", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._odom = ros.Inbox(self.node, Odometry, "odom", 1000)
        self._reports = ros.Inbox(self.node, DiagnosticArray, "/diagnostics", 100)
        self.now = 0.0  # Simulated seconds.
        self.roots = []  # The pelvis's xyz and quaternion, for each odom message.
        self.status = {}  # The nodes' diagnostic messages and values.

    @property
    def output(self):
        return self._log.read_text()

    @property
    def pose(self):
        return ground_pose(self.roots[-1])

    def start(self, *arguments):
        with self._log.open("a") as log:
            process = subprocess.Popen(
                [sys.executable, *map(str, arguments)], env=self.environment, stdout=log, stderr=log
            )
        self._processes.append(process)
        return process

    def command(self, *arguments):
        return self.start("-m", "motionbricks_bringup", *arguments)

    def simulate(self, *arguments, pace=2.0):
        """Start `motionbricks sim`, and wait until its bridge follows its planner.

        Simulated time runs at most `pace` times as fast as the wall clock. `until` acts about
        every 0.02 real seconds, so a test that must keep up with a time-out needs a low one.
        """
        rule = f"simulator:real_time_factor:={float(pace)}"
        process = self.command("sim", "--headless", *arguments, "-p", rule)
        self.until(
            lambda: self.roots and self.status.get("state") == "tracking", self.alive(process)
        )
        return process

    def alive(self, process):
        """An `each` for `until`, which fails at once if `process` has ended."""

        def check():
            assert process.poll() is None, self.output

        return check

    def child(self, parent, module):
        """The id of the process in which `parent` runs `module`."""
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
        return next(int(c) for c in children if module in Path(f"/proc/{c}/cmdline").read_text())

    def publisher(self, kind, topic, qos=10):
        """A publisher that the stack has subscribed to."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def until(self, condition, each=lambda: None):
        """Call `each` and take in messages, until `condition` holds."""
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"gave up at {self.now} s\n{self.output}"
            each()
            self._executor.spin_once(timeout_sec=0.02)
            for message in self._odom:
                self.now, pose = ros.from_stamp(message.header.stamp), message.pose.pose
                self.roots.append(ros.from_pose(pose.position, pose.orientation))
            for status in (status for report in self._reports for status in report.status):
                self.status |= {entry.key: entry.value for entry in status.values}
                self.status[status.name] = status.message

    def result(self, future):
        self.until(future.done)
        return future.result()

    def run(self, seconds, each=lambda: None):
        """Let simulated time pass, and return the pelvis's mean speed over the floor, m/s."""
        began, start = self.now, self.pose
        self.until(lambda: self.now >= began + seconds, each)
        return np.linalg.norm((self.pose - start)[:2]) / (self.now - began)

    def assert_stands_still(self, settling=3.0, each=lambda: None):
        self.run(settling, each)
        first = len(self.roots)
        self.run(1.0, each)
        assert np.ptp(np.array(self.roots[first:])[:, :3], axis=0).max() < 0.04
        assert self.roots[-1][2] > 0.65

    def close(self):
        for process in self._processes:
            process.send_signal(signal.SIGTERM)
        for process in self._processes:
            process.wait(PATIENCE)
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()
        self._claim.close()


def _domain(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in loopback_environment().items():
            patch.setenv(name, value)
        for name in ("DISPLAY", "WAYLAND_DISPLAY"):
            patch.delenv(name, raising=False)
        domain = Domain(tmp_path_factory.mktemp("domain"))
        yield domain
        domain.close()


@pytest.fixture
def domain(tmp_path_factory):
    """An empty domain."""
    yield from _domain(tmp_path_factory)


@pytest.fixture(scope="module")
def shared_domain(tmp_path_factory):
    """An empty domain, which a file's tests share."""
    yield from _domain(tmp_path_factory)


@pytest.fixture(scope="module")
def robot(shared_domain):
    """A domain with a kinematic robot, which a file's tests share because it is slow to start."""
    shared_domain.simulate("--tracker", "none", "-p", "planner:max_forward:=0.8")
    return shared_domain
