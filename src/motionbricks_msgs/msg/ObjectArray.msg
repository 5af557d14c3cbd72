# Objects that were seen at the header's time, in its frame. The others are remembered.

std_msgs/Header header
Object[] objects
