# Beside Nav2. Give this file to the stack as it is:
#
#   motionbricks sim --params-file launch/nav2.yaml
#
# and copy its other sections over the same keys in your nav2_params.yaml.

planner:
  ros__parameters:
    use_goal_pose: false  # Nav2 listens to goal_pose, and sends us cmd_vel.

amcl:
  ros__parameters:
    base_frame_id: base_footprint
    robot_model_type: nav2_amcl::OmniMotionModel

bt_navigator:
  ros__parameters:
    robot_base_frame: base_footprint
    odom_topic: odom

controller_server:
  ros__parameters:
    controller_frequency: 10.0  # The planner reads cmd_vel ten times a second.
    min_y_velocity_threshold: 0.001
    progress_checker:
      required_movement_radius: 0.3
      movement_time_allowance: 10.0
    general_goal_checker:
      # The pelvis sways with each step, and a stop takes one more.
      xy_goal_tolerance: 0.25
      yaw_goal_tolerance: 0.25
    FollowPath:
      plugin: nav2_mppi_controller::MPPIController
      motion_model: Omni
      model_dt: 0.1
      time_steps: 30
      vx_max: 0.8
      vx_min: -0.4
      vy_max: 0.3
      wz_max: 1.0

velocity_smoother:
  ros__parameters:
    feedback: OPEN_LOOP  # odom's twist surges with the gait.
    max_velocity: [0.8, 0.3, 1.0]
    min_velocity: [-0.4, -0.3, -1.0]
    # The planner smooths commands itself.
    max_accel: [2.5, 2.5, 3.2]
    max_decel: [-2.5, -2.5, -3.2]
    velocity_timeout: 0.5

behavior_server:
  ros__parameters:
    robot_base_frame: base_footprint
    max_rotational_vel: 1.0

collision_monitor:
  ros__parameters:
    base_frame_id: base_footprint

local_costmap:
  local_costmap:
    ros__parameters:
      robot_base_frame: base_footprint
      robot_radius: 0.4  # With the swing of the arms and feet.

global_costmap:
  global_costmap:
    ros__parameters:
      robot_base_frame: base_footprint
      robot_radius: 0.4
