<?xml version="1.0"?>
<package format="3">
  <name>g1_tracking_bridge</name>
  <version>0.1.0</version>
  <description>Guards the reference and turns it into motor commands.</description>
  <maintainer email="maintainers@example.com">The MotionBricks for ROS 2 contributors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>g1_model</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>motionbricks_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-msgpack</exec_depend>
  <exec_depend>python3-zmq</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>unitree_api</exec_depend>
  <exec_depend>unitree_hg</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
