<?xml version="1.0"?>
<package format="3">
  <name>motionbricks_training</name>
  <version>0.1.0</version>
  <description>The backbone's networks, their training and their export.</description>
  <maintainer email="maintainers@example.com">The MotionBricks for ROS 2 contributors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>g1_model</exec_depend>
  <exec_depend>motionbricks_planner</exec_depend>
  <exec_depend>motionbricks_scenarios</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
