"""The nodes that `motionbricks robot` runs. Read docs/robot.md first."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration

from motionbricks_bringup import launching, stack


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, which are those of `motionbricks robot`."""
    return LaunchDescription(
        [
            DeclareLaunchArgument("interface", default_value="", description="Leads to the robot."),
            DeclareLaunchArgument("tracker", default_value="sonic", description="Any but none."),
            DeclareLaunchArgument("model", default_value="", description="The backbone's file."),
            DeclareLaunchArgument("odometry", default_value="legs", choices=["legs", "outside"]),
            DeclareLaunchArgument("params_file", default_value="", description="ROS 2 parameters."),
            DeclareLaunchArgument("stand_in", default_value="false", description="Only rehearse."),
            OpaqueFunction(function=_actions),
        ]
    )


def _actions(context: LaunchContext) -> list:
    given = context.launch_configurations
    stand_in = IfCondition(LaunchConfiguration("stand_in")).evaluate(context)
    environment = stack.robot_environment(given["interface"], stand_in)
    nodes = stack.robot(given["tracker"], given["model"] or None, given["odometry"], stand_in)
    return launching.actions(nodes, given["params_file"], environment, simulated=stand_in)
