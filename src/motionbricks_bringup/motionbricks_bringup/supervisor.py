"""Runs a stack's nodes as child processes, and leaves none behind."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Collection, Sequence

import rclpy
from rclpy.node import Node

from g1_model import ros
from motionbricks_bringup.stack import NODE_ENVIRONMENT, NodeSpec

GRACE = 5.0  # s for the nodes to end before they are killed
_PR_SET_PDEATHSIG = 1


def refuse_company() -> None:
    """Raise `InputError` if this ROS domain has a real robot's bridge, or another simulator."""
    context = rclpy.Context()
    context.init(args=[])
    node = Node("preflight", context=context, start_parameter_services=False)
    try:
        time.sleep(ros.DISCOVERY_TIME)
        ros.refuse_hardware(node)
        ros.refuse_other_clocks(node, own=0)
    finally:
        node.destroy_node()
        context.shutdown()


def supervise(nodes: Sequence[NodeSpec], ros_arguments: Sequence[str] = ()) -> int | None:
    """Run `nodes` until an essential one ends, or until SIGINT or SIGTERM.

    Args:
        nodes: What to start.
        ros_arguments: For every node. They override its own parameters.

    Returns:
        None after a signal, 0 if a node finished its work, 2 after bad input, or else 1.
    """
    processes: dict[NodeSpec, subprocess.Popen[bytes]] = {}
    try:
        ros.interrupt_on_signals()
        refuse_company()
        for node in nodes:
            processes[node] = _start(node, ros_arguments)
        while (status := _reap(processes)) is None:
            time.sleep(0.2)
        return status
    except KeyboardInterrupt:
        return None
    finally:
        _stop(processes.values())


def _start(node: NodeSpec, ros_arguments: Sequence[str]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", node.module, "--ros-args"]
    for name, value in node.parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    prctl = ctypes.CDLL(None).prctl
    return subprocess.Popen(
        [*command, *ros_arguments],
        env=NODE_ENVIRONMENT | os.environ,
        stdin=subprocess.DEVNULL,
        # The kernel ends the node even if we are killed.
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
        # Ctrl-C reaches only us, so it cannot catch a node in the middle of its imports.
        start_new_session=True,
    )


def _reap(processes: dict[NodeSpec, subprocess.Popen[bytes]]) -> int | None:
    """Drop the nodes that have ended. Return the stack's status if it has ended with them."""
    for node in [node for node, process in processes.items() if process.poll() is not None]:
        code = processes.pop(node).returncode
        if code == 2 or (code == 0 and node.essential):
            return code
        print(f"The {node.name} ended with status {code}.", file=sys.stderr)
        if node.essential:
            return 1
    return None


def _stop(processes: Collection[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + GRACE
    for process in processes:
        try:
            process.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
