<?xml version="1.0"?>
<package format="3">
  <name>motionbricks_scenarios</name>
  <version>0.1.0</version>
  <description>Planner, bridge and simulator in one process, with metrics.</description>
  <maintainer email="maintainers@example.com">The MotionBricks for ROS 2 contributors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>g1_model</exec_depend>
  <exec_depend>g1_sim</exec_depend>
  <exec_depend>g1_tracking_bridge</exec_depend>
  <exec_depend>motionbricks_planner</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
