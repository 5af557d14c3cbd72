<?xml version="1.0"?>
<package format="3">
  <name>motionbricks_bringup</name>
  <version>0.1.0</version>
  <description>The motionbricks command, the viewer and the launch files.</description>
  <maintainer email="maintainers@example.com">The MotionBricks for ROS 2 contributors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>g1_model</exec_depend>
  <exec_depend>g1_sim</exec_depend>
  <exec_depend>g1_tracking_bridge</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>joy</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>motionbricks_msgs</exec_depend>
  <exec_depend>motionbricks_planner</exec_depend>
  <exec_depend>motionbricks_scenarios</exec_depend>
  <exec_depend>motionbricks_training</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>unitree_api</exec_depend>
  <exec_depend>unitree_hg</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
