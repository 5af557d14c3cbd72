"""The nodes that `motionbricks sim` runs."""

import os
import sys
from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetEnvironmentVariable, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from g1_tracking_bridge.trackers import DEFAULT_TRACKER, TRACKER_HELP
from motionbricks_bringup import stack
from motionbricks_bringup.supervisor import refuse_company


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, which are those of `motionbricks sim`."""
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "tracker", default_value=DEFAULT_TRACKER, description=f"{TRACKER_HELP}."
            ),
            DeclareLaunchArgument("model", default_value="", description="The backbone's file."),
            DeclareLaunchArgument("params_file", default_value="", description="ROS 2 parameters."),
            DeclareLaunchArgument("headless", default_value="false", description="No window."),
            DeclareLaunchArgument("network", default_value="false", description="Leave loopback."),
            OpaqueFunction(function=_actions),
        ]
    )


def _actions(context: LaunchContext) -> list:
    tracker, model, params_file = (
        LaunchConfiguration(name).perform(context) for name in ("tracker", "model", "params_file")
    )
    headless, network = (
        IfCondition(LaunchConfiguration(name)).evaluate(context) for name in ("headless", "network")
    )
    nodes = stack.simulation(tracker, model or None, stack.has_display() and not headless)
    files = [stack.checked_params_file(Path(params_file))] if params_file else []
    environment = {} if network else stack.loopback_environment()
    os.environ.update(environment)
    refuse_company()
    return [SetEnvironmentVariable(*item) for item in environment.items()] + [
        Node(
            executable=sys.executable,
            arguments=["-m", node.module],
            exec_name=node.name,
            parameters=[node.parameters, *files],
            additional_env=stack.NODE_ENVIRONMENT,
            output="screen",
            on_exit=Shutdown() if node.essential else None,
        )
        for node in nodes
    ]
