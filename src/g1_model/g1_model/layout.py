"""The columns of the backbone's tensors, which planner and training share. Needs only NumPy.

Positions are in m and angles in rad, in the frame of the last context pose on the floor plan.

- A *ground pose* is x, y and unwrapped heading.
- A *body* is the rest of a pose: pelvis height, tilt (the x and y of a rotation vector, applied
  before the heading) and the 29 joints.
- The *path* is the ground pose without the sway of each step.
- A *posture* is a body without its legs, averaged over a stride.
"""

import numpy as np

MIN_FRAMES, MAX_FRAMES = 12, 64
FRAMES_PER_TOKEN = 4
MAX_TOKENS = MAX_FRAMES // FRAMES_PER_TOKEN
END_FRAMES = 4  # In the context, and in the target.

BODY_SIZE = 32
POSTURE_COLUMNS = [0, 1, 2, *range(15, BODY_SIZE)]

# A frame's constraints. Each group is given or masked as a whole.
GROUP_SIZES = {
    "root": 3,  # The pelvis's ground pose.
    "path": 3,
    "velocity": 3,  # Of the path: forward, left (m/s) and yaw rate (rad/s).
    "stepping": 1,  # 1 from a walk's first lift-off to its last touch-down, and 0 when standing.
    "body": BODY_SIZE,
    "posture": len(POSTURE_COLUMNS),
    "left_foot": 3,
    "right_foot": 3,
    "left_hand": 3,
    "right_hand": 3,
}
GROUPS = {name: index for index, name in enumerate(GROUP_SIZES)}
GROUP_OF_COLUMN = np.repeat(np.arange(len(GROUPS)), list(GROUP_SIZES.values()))
CONSTRAINT_SIZE = len(GROUP_OF_COLUMN)
COLUMNS = {
    name: slice(int(stop) - size, int(stop))
    for (name, size), stop in zip(
        GROUP_SIZES.items(), np.cumsum(list(GROUP_SIZES.values())), strict=True
    )
}
LIMBS = ("left_foot", "right_foot", "left_hand", "right_hand")
LIMB_COLUMNS = slice(COLUMNS["left_foot"].start, CONSTRAINT_SIZE)

# The exported graph's constraint rows: 64 counted from the start, then the target's 4.
CONSTRAINT_ROWS = MAX_FRAMES + END_FRAMES
GRAPH_VERSION = 1
