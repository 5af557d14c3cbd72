"""The nodes that `motionbricks sim` runs."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration

from g1_tracking_bridge.trackers import DEFAULT_TRACKER, TRACKER_HELP
from motionbricks_bringup import launching, stack


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, which are those of `motionbricks sim`."""
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "tracker", default_value=DEFAULT_TRACKER, description=f"{TRACKER_HELP}."
            ),
            DeclareLaunchArgument("model", default_value="", description="The backbone's file."),
            DeclareLaunchArgument("odometry", default_value="truth", choices=["truth", "legs"]),
            DeclareLaunchArgument("objects", default_value="", description="The objects' file."),
            DeclareLaunchArgument("params_file", default_value="", description="ROS 2 parameters."),
            DeclareLaunchArgument(
                "headless", default_value="false", description="No browser view."
            ),
            DeclareLaunchArgument("network", default_value="false", description="Leave loopback."),
            OpaqueFunction(function=_actions),
        ]
    )


def _actions(context: LaunchContext) -> list:
    given = context.launch_configurations
    headless, network = (
        IfCondition(LaunchConfiguration(name)).evaluate(context) for name in ("headless", "network")
    )
    objects = Path(given["objects"]) if given["objects"] else None
    nodes = stack.simulation(
        given["tracker"], given["model"] or None, not headless, given["odometry"], objects
    )
    environment = {} if network else stack.loopback_environment()
    return launching.actions(nodes, given["params_file"], environment, simulated=True)
