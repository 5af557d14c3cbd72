"""The G1's joint table, limits and landmarks, read from Unitree's URDF."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pinocchio as pin

# The folder that `package://` in the URDF stands for.
PACKAGE_DIR = Path(str(distribution("example-robot-data").locate_file("cmeel.prefix/share")))
URDF_PATH = PACKAGE_DIR / "example-robot-data/robots/g1_description/urdf/g1_29dof_rev_1_0.urdf"

# Fixed at the pelvis, so its configuration is the 29 joint angles in Unitree's order.
MODEL = pin.buildModelFromUrdf(str(URDF_PATH))

JOINT_NAMES: tuple[str, ...] = tuple(MODEL.names)[1:]
JOINT_COUNT = len(JOINT_NAMES)
QPOS_SIZE = 7 + JOINT_COUNT
# The pelvis, then the link that each joint moves.
LINK_NAMES = (
    "pelvis",
    *(
        "torso_link" if name == "waist_pitch_joint" else name.replace("_joint", "_link")
        for name in JOINT_NAMES
    ),
)

LOWER_LIMITS = np.array(MODEL.lowerPositionLimit)  # [29] rad
UPPER_LIMITS = np.array(MODEL.upperPositionLimit)  # [29] rad
SPEED_LIMITS = np.array(MODEL.velocityLimit)  # [29] rad/s

# Slices of the 29 joints. Left comes before right.
LEGS = slice(0, 12)
WAIST = slice(12, 15)

TORSO_LINK = LINK_NAMES.index("torso_link")
FOOT_LINKS = [LINK_NAMES.index(f"{side}_ankle_roll_link") for side in ("left", "right")]
HAND_LINKS = [LINK_NAMES.index(f"{side}_wrist_yaw_link") for side in ("left", "right")]

# [2, 3] m in the pelvis: where each leg hangs from, above its ankle in an even stance.
HIP_POINTS = np.array([[0, 0.1185, -0.1027], [0, -0.1185, -0.1027]])

# [4, 3] m in an ankle roll link: two at the heel, then two at the toe.
SOLE_POINTS = np.array(
    [[-0.05, 0.025, -0.035], [-0.05, -0.025, -0.035], [0.12, 0.03, -0.035], [0.12, -0.03, -0.035]]
)

# [29] rad: an even stance with soft knees, and the hands clear of the hips.
STANCE_JOINTS = np.array(
    [-0.2, 0, 0, 0.42, -0.22, 0] * 2
    + [0, 0, 0]
    + [0.15, 0.25, 0, 1.0, 0, 0, 0]
    + [0.15, -0.25, 0, 1.0, 0, 0, 0]
)

# A mirror image takes each joint from its twin, and reverses rolls and yaws.
MIRROR_ORDER = np.array(
    [
        JOINT_NAMES.index(
            name.replace("left", "right") if "left" in name else name.replace("right", "left")
        )
        for name in JOINT_NAMES
    ]
)
MIRROR_SIGNS = np.array([-1.0 if "roll" in name or "yaw" in name else 1.0 for name in JOINT_NAMES])
