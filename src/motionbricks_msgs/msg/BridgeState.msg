# What the bridge is doing. It is latched, and sent on each change and at least once a second.

std_msgs/Header header

# passive, standing_up, ready, tracking, stopping or damping.
string state

# Why the robot is not following the planner. Empty while it is.
string reason

# The tracker's label.
string tracker

string stack_id
bool simulated
