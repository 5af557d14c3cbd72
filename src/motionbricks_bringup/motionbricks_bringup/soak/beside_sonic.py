"""A simulation under `sonic`, while a stand-in SONIC waits on the real one's own ports."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from geometry_msgs.msg import Twist
from motionbricks_msgs.msg import BridgeState
from nav_msgs.msg import Odometry
from numpy.random import Generator
from rclpy.node import Node
from std_srvs.srv import Trigger

from g1_model import ros
from g1_model.unitree import LowState
from g1_sim import Simulator
from g1_tracking_bridge import State
from g1_tracking_bridge.trackers import SonicLink
from g1_tracking_bridge.trackers.sonic_stand_in import StandIn
from motionbricks_bringup.soak.trial import PATIENCE, Result, SoakError

_SIMULATION = "sim", "--headless", "--tracker", "sonic", "-p", "simulator:real_time_factor:=10.0"


def check_ports_are_free() -> None:
    """Raise `SoakError` if a real SONIC or bridge may be there, which must be left alone."""
    for address in (SonicLink().stream, SonicLink().feedback):
        try:
            socket.create_server(("127.0.0.1", int(address.rpartition(":")[2]))).close()
        except OSError as error:
            raise SoakError(f"{address} is in use; do not soak beside a real SONIC") from error


def simulation_beside_sonic(_: None, rng: Generator) -> Result:
    """The simulated robot arms, walks and is damped. The stand-in must hear none of it."""
    check_ports_are_free()
    with ExitStack() as exits:
        sonic = exits.enter_context(closing(StandIn(SonicLink())))
        node, sensed = Node("soak"), LowState.from_bytes(Simulator().low_state())
        exits.callback(node.destroy_node)
        cmd_vel = node.create_publisher(Twist, "cmd_vel", 1)
        emergency_stop = node.create_client(Trigger, ros.EMERGENCY_STOP_SERVICE)
        odom = ros.Inbox(node, Odometry, "odom", ros.best_effort(1))
        states = ros.Inbox(node, BridgeState, ros.STATE_TOPIC, ros.LATEST)
        command, quiet = [sys.executable, "-m", "motionbricks_bringup"], subprocess.DEVNULL
        simulation = subprocess.Popen([*command, *_SIMULATION], stdout=quiet, stderr=quiet)
        exits.enter_context(simulation)
        exits.callback(simulation.terminate)

        def repeat(act: Callable[[], object], until: Callable[[], bool]) -> None:
            deadline = time.monotonic() + PATIENCE
            while not until():
                if simulation.poll() is not None or time.monotonic() > deadline:
                    raise SoakError(f"`motionbricks {' '.join(_SIMULATION)}` does not run")
                act()
                time.sleep(0.04)
                sonic.step(sensed)

        distance = rng.uniform(0.1, 0.5)
        repeat(
            lambda: cmd_vel.publish(ros.to_twist((0.5, 0, 0))),
            lambda: any(message.pose.pose.position.x > distance for message in odom),
        )
        repeat(
            lambda: emergency_stop.call_async(Trigger.Request()),
            lambda: any(message.state == State.DAMPING.value for message in states),
        )
        time.sleep(0.3)  # Longer than ZMQ takes to connect.
        sonic.step(sensed)
        moved = sonic.started or sonic.stopped or sonic.window.resets > 0
    return Result(not moved, "moved" if moved else "left alone")
