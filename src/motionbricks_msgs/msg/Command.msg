# What one tick of the planner acted on, after priorities, time-outs and limits. Each message stands
# alone, so a recording can be replayed from any moment, whichever input the commands came by.
# A goal, interaction or clip that has succeeded stays in it until something replaces it.

# The time of the tick, and the odometry frame.
std_msgs/Header header

# Forward, left (m/s) and yaw rate (rad/s). On the way to a waypoint it is the planner's steering.
float64[3] velocity

# x, y (m) and yaw (rad) of the pose that the robot is to stop at. Empty before a goal's last leg.
float64[] goal

# As in SetStyle.
string style
float64 height

# As in Interact.
string object
bool release

# Whether it is a Play, whose clip was sent on motionbricks/clip.
bool playing
