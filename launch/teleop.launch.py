"""The simulation, with a gamepad. It takes the arguments of sim.launch.py as well."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node, SetParameter


def generate_launch_description() -> LaunchDescription:
    """Start the joy package's driver beside the stack."""
    simulation = PythonLaunchDescriptionSource(str(Path(__file__).with_name("sim.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "joy_layout", default_value="xbox", choices=["xbox", "playstation"]
            ),
            DeclareLaunchArgument("joy_device", default_value="0", description="Which gamepad."),
            SetParameter("joy_layout", LaunchConfiguration("joy_layout")),
            IncludeLaunchDescription(simulation),
            Node(
                package="joy",
                executable="joy_node",
                # The planner has the dead zone, and stops the robot if a held stick goes silent.
                parameters=[
                    {"device_id": LaunchConfiguration("joy_device")},
                    {"deadzone": 0.0, "autorepeat_rate": 20.0},
                ],
            ),
        ]
    )
