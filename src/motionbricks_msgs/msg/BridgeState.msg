# What the bridge is doing. It is latched, and sent on each change and at least once a second.

std_msgs/Header header

# passive, standing_up, ready, tracking, stopping or damping.
string state

# Why the robot is not following the planner. Empty while it is.
string reason

# Whether the bridge follows the planner, or will at its next good reference. While it is false,
# the planner takes no commands.
bool armed

# The tracker's label, and what loads it, such as wbc:PATH.
string tracker
string tracker_spec

string stack_id
bool simulated
