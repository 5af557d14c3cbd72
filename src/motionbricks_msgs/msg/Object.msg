# Something that the robot may interact with, or must walk round.

string name

# An object type, such as box, table, chair, step or button.
string type

# Its origin: the middle of the top of what stands on the floor, and the centre of anything else.
# Objects are upright, so only the heading of the orientation counts.
geometry_msgs/Pose pose

# Length, width and height (m). Zero takes the type's default.
geometry_msgs/Vector3 size
