cmake_minimum_required(VERSION 3.16)
project(unitree_hg)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/IMUState.msg
  msg/LowCmd.msg
  msg/LowState.msg
  msg/MotorCmd.msg
  msg/MotorState.msg
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
