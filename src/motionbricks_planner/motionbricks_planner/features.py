"""To be deleted: import these from g1_model.pose."""

from g1_model.pose import in_world, join_pose, seen_from, split_pose  # noqa: F401
