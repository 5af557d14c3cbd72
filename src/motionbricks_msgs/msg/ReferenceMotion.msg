# Future frames for a tracker to follow. Each message replaces the one before.

uint8 POSE_SIZE=36
uint8 CONTACT_COUNT=4

# The time of the first frame, and the odometry frame.
std_msgs/Header header

# The time of the planner's tick.
builtin_interfaces/Time planned_at

# A bridge follows only its own stack's planner, and only one that agrees about being simulated.
string stack_id
bool simulated

# Frames a second.
float64 fps

# POSE_SIZE values for each frame: the pelvis's x, y, z (m), its quaternion w, x, y, z,
# then the 29 joints (rad) in Unitree's order, which is the order of joint_states.
float64[] qpos

# CONTACT_COUNT values for each frame, 1 on the floor: left heel, left toe, right heel, right toe.
uint8[] contacts
