"""The browser view. Nothing here knows ROS: `viewer.py` feeds it, and carries out its commands."""
