"""Runs a stack's nodes as child processes, and leaves none behind."""

import argparse
import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import rclpy
from rclpy.node import Node

from g1_model import ros
from motionbricks_bringup.stack import NODE_ENVIRONMENT, NodeSpec, configured

GRACE = 5.0  # s for the nodes to end before they are killed
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_PRCTL = ctypes.CDLL(None).prctl

Process = subprocess.Popen[bytes]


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


def with_options(
    nodes: Sequence[NodeSpec], args: argparse.Namespace
) -> tuple[list[NodeSpec], list[str]]:
    """The first two arguments of `supervise`, under `--params-file` and `--param`."""
    arguments = ["--params-file", str(args.params_file)] if args.params_file else []
    arguments += [word for rule in args.param for word in ("-p", rule)]
    return configured(nodes, args.params_file, args.param), arguments


def supervise(
    nodes: Sequence[NodeSpec], ros_arguments: Sequence[str] = (), simulated: bool = True
) -> int | None:
    """Run `nodes` until an essential one ends, or until SIGINT or SIGTERM.

    Args:
        nodes: What to start.
        ros_arguments: For every node. They override its own parameters.
        simulated: Refuse to start where a real robot could hear the commands.

    Returns:
        None after a signal, 0 if a node finished its work, 2 after bad input, or else 1.
    """
    processes: dict[NodeSpec, Process] = {}
    try:
        ros.interrupt_on_signals()
        if simulated:
            refuse_company()
        _PRCTL(_PR_SET_CHILD_SUBREAPER, 1)  # A dead bridge's watchdog becomes our child.
        for node in nodes:
            processes[node] = start(node, ros_arguments)
        signal.signal(signal.SIGHUP, lambda *_: _hang_up(processes))
        while (status := _reap(processes, ros_arguments)) is None:
            time.sleep(0.2)
        return status
    except KeyboardInterrupt:
        return None
    finally:
        _stop(processes, [node for node in nodes if node.drives_robot])


def start(node: NodeSpec, ros_arguments: Sequence[str] = (), log: IO[str] | None = None) -> Process:
    """Start one node. Its output goes to `log`, or else where ours does."""
    command = [sys.executable, "-m", node.module, "--ros-args"]
    for name, value in node.parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return subprocess.Popen(
        [*command, *ros_arguments],
        env=NODE_ENVIRONMENT | os.environ,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        # The kernel ends the node even if we are killed.
        preexec_fn=lambda: _PRCTL(_PR_SET_PDEATHSIG, signal.SIGTERM),
        # Ctrl-C reaches only us, so it cannot catch a node in the middle of its imports.
        start_new_session=True,
    )


def _hang_up(processes: Mapping[NodeSpec, Process]) -> None:
    """The terminal has gone. A real robot stops and goes on standing; anything else ends."""
    bridges = [process for node, process in processes.items() if node.drives_robot]
    for bridge in bridges:
        bridge.send_signal(signal.SIGHUP)
    if not bridges:
        signal.raise_signal(signal.SIGTERM)


def _reap(processes: dict[NodeSpec, Process], ros_arguments: Sequence[str]) -> int | None:
    """Drop the nodes that have ended. Return the stack's status if it has ended with them."""
    for node in [node for node, process in processes.items() if process.poll() is not None]:
        code = processes.pop(node).returncode
        if code == 2 or (code == 0 and node.essential):
            return code
        with suppress(OSError):  # The terminal may have gone.
            print(f"The {node.name} ended with status {code}.", file=sys.stderr)
        if node.essential:
            return 1
        if node.respawn:
            processes[node] = start(node, ros_arguments)
    return None


def _stop(processes: Mapping[NodeSpec, Process], bridges: Sequence[NodeSpec]) -> None:
    for bridge in bridges:
        _see_off(processes.get(bridge), [process.pid for process in processes.values()])
    for process in processes.values():
        process.terminate()
    deadline = time.monotonic() + GRACE
    for process in processes.values():
        try:
            process.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _see_off(bridge: Process | None, nodes: Sequence[int]) -> None:
    """Wait for a real robot's bridge and its watchdog, however long. In a container we are init."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if bridge:
        signal.signal(signal.SIGINT, lambda *_: bridge.send_signal(signal.SIGINT))
        bridge.terminate()
        bridge.wait()
    for child in set(children(os.getpid())) - set(nodes):
        os.waitpid(child, 0)


def children(parent: int) -> list[int]:
    """The ids of the processes that `parent` has started or inherited."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == parent:
                found.append(int(stat.parent.name))
    return found
