"""What a LowState can say against moving the robot. Each check returns a reason, or ""."""

import math

import numpy as np

from g1_model.arrays import Array
from g1_model.kinematics import sole_points
from g1_model.robot import JOINT_NAMES, LEGS, SPEED_LIMITS
from g1_model.unitree import LowCmd, LowState

# Values of `mode_machine`, from Unitree's g1_description.
FREE_WAIST = (2, 5, 11, 13, 15)
_OTHER_MACHINES = {
    **dict.fromkeys((3, 6, 12, 14, 16), "has its waist locked"),
    **dict.fromkeys((1, 4, 10), "has 23 joints"),
    9: "has only arms",
}

MAX_TILT = 1.0  # rad beyond the reference's
MAX_ARMING_TILT = 0.5  # rad
MAX_DROP = 0.3  # m below the reference's pelvis, each measured from its lowest sole point
# Degrees Celsius of a motor's case and winding. The last are those at which Unitree goes passive.
WARM, HOT, OVERHEATED = np.array([[70, 100], [80, 110], [85, 120]])
_ASTRAY = 0.4  # rad of tilt, or in a leg's joint
_MAX_TERM = 1e6  # No sane term of a LowCmd is near this, and FP32 holds it.


def tilt(quaternion: Array) -> float:
    """The angle between a body's Z axis and the vertical, rad, for a wxyz `[4]`."""
    w, x, y, z = quaternion.tolist()
    return 2 * math.atan2(math.hypot(x, y), math.hypot(w, z))


def unfit(sensed: LowState) -> str:
    """Why this robot cannot be stood up as it is."""
    if sensed.mode_machine not in FREE_WAIST:
        fact = _OTHER_MACHINES.get(sensed.mode_machine, "is of an unknown type")
        return (
            f"this G1 {fact} (mode_machine {sensed.mode_machine}); "
            "only the one with 29 joints and a free waist is supported"
        )
    if (lean := tilt(sensed.quaternion)) > MAX_ARMING_TILT:
        return f"the robot is tilted {lean:.2f} rad; hang it upright"
    return blind(sensed) or heat(sensed, HOT)


def blind(sensed: LowState) -> str:
    """Whether the IMU's quaternion is none. Zeros would pass for upright."""
    length = math.hypot(*sensed.quaternion.tolist())
    return "the IMU gives no orientation" if abs(length - 1) > 0.05 else ""


def fallen(sensed: LowState, target: Array | None) -> str:
    """Whether the robot has toppled or sunk from `target` `[36]`; with None, from upright."""
    lean = tilt(sensed.quaternion)
    excess = lean - (0 if target is None else tilt(target[3:7]))
    if excess > MAX_TILT:
        return f"the robot has fallen: it is tilted {lean:.2f} rad"
    # The kinematics would be a good part of a tick, and are spared while the robot is on course.
    if target is None or max(excess, np.abs(sensed.q[LEGS] - target[7:][LEGS]).max()) < _ASTRAY:
        return ""
    poses = np.stack([target, np.r_[target[:3], sensed.quaternion, sensed.q]])
    planned, found = sole_points(poses)[..., 2].min(axis=(1, 2))
    if found - planned > MAX_DROP:
        return f"the robot has fallen: its pelvis is {found - planned:.2f} m too low"
    return ""


def heat(sensed: LowState, limits: Array) -> str:
    """Whether a motor is past `limits` `[2]`, degrees Celsius."""
    excess = sensed.temperatures - limits
    if excess.max() <= 0:
        return ""
    joint, part = divmod(int(excess.argmax()), 2)
    reading = sensed.temperatures[joint, part]
    return f"the {('case', 'winding')[part]} of {JOINT_NAMES[joint]} is at {reading} C"


def runaway(sensed: LowState, earlier: LowState) -> str:
    """Whether a joint is past the URDF's speed in two states. An impact shows in only one."""
    share = np.minimum(np.abs(sensed.dq), np.abs(earlier.dq)) / SPEED_LIMITS
    joint = share.argmax()
    if share[joint] <= 1:
        return ""
    speed, limit = abs(sensed.dq[joint]), SPEED_LIMITS[joint]
    return f"{JOINT_NAMES[joint]} turns at {speed:.0f} rad/s; its limit is {limit:.0f}"


def is_sane(command: LowCmd) -> bool:
    """Whether every term of `command` is a number that the message can hold."""
    terms = command.q, command.dq, command.tau, command.kp, command.kd
    return all(np.vdot(term, term) < _MAX_TERM**2 for term in terms)
