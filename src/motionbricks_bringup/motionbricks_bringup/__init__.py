"""The motionbricks command, the stack that it starts, and the viewer."""
