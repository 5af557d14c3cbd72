"""A stack as the actions of a ROS 2 launch file."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from launch import Action, LaunchContext
from launch.actions import SetEnvironmentVariable, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from motionbricks_bringup import stack
from motionbricks_bringup.supervisor import refuse_company

_FOR_EVER = "86400"  # s. Launch would otherwise kill a bridge that is still holding its robot.


def actions(
    nodes: Sequence[stack.NodeSpec],
    params_file: str,
    environment: Mapping[str, str],
    simulated: bool,
) -> list[Action]:
    """Start `nodes` as `supervise` does. `params_file` may be empty."""
    files = [Path(params_file)] if params_file else []
    nodes = stack.configured(nodes, files[0] if files else None)
    os.environ.update(environment)
    if simulated:
        refuse_company()
    patience = {"sigterm_timeout": _FOR_EVER, "sigkill_timeout": _FOR_EVER}
    return [SetEnvironmentVariable(*item) for item in environment.items()] + [
        Node(
            executable=sys.executable,
            arguments=["-m", node.module],
            exec_name=node.name,
            parameters=[node.parameters, *files],
            additional_env=stack.NODE_ENVIRONMENT,
            output="screen",
            on_exit=_on_exit(node),
            respawn=node.respawn,
            respawn_delay=1.0,
            **(patience if node.drives_robot else {}),
        )
        for node in nodes
    ]


def _on_exit(node: stack.NodeSpec) -> Callable[[ProcessExited, LaunchContext], Shutdown | None]:
    return lambda event, _: Shutdown() if node.essential or event.returncode == 2 else None
