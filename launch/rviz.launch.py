"""RViz beside a running stack, with the publisher that gives it the G1's links."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node, SetParameter
from launch_ros.parameter_descriptions import ParameterValue

from g1_model.robot import PACKAGE_DIR, URDF_PATH


def generate_launch_description() -> LaunchDescription:
    """Start robot_state_publisher and RViz."""
    # The meshes come from a wheel, where ROS cannot find a package.
    urdf = URDF_PATH.read_text().replace("package://", f"{PACKAGE_DIR.as_uri()}/")
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "use_sim_time", default_value="true", description="false for a real robot."
            ),
            SetParameter("use_sim_time", LaunchConfiguration("use_sim_time")),
            Node(
                package="robot_state_publisher",
                executable="robot_state_publisher",
                parameters=[{"robot_description": ParameterValue(urdf, value_type=str)}],
            ),
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=["-d", str(Path(__file__).with_name("g1.rviz"))],
                on_exit=Shutdown(),
            ),
        ]
    )
