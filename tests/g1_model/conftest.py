"""Random poses, and a synthetic human walk with known speed and step timing."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from g1_model.bvh import read_bvh
from g1_model.pose import assemble
from g1_model.retarget import retarget
from g1_model.robot import LOWER_LIMITS, UPPER_LIMITS

# The root, the spine, then hip, knee, ankle, toe, shoulder, elbow and wrist for a {side}.
NAMES = {
    "lafan1": "Hips Spine {side}UpLeg {side}Leg {side}Foot {side}Toe "
    "{side}Arm {side}ForeArm {side}Hand",
    "mixamo": "mixamorig:Hips mixamorig:Spine mixamorig:{side}UpLeg mixamorig:{side}Leg "
    "mixamorig:{side}Foot mixamorig:{side}ToeBase mixamorig:{side}Arm mixamorig:{side}ForeArm "
    "mixamorig:{side}Hand",
    "cmu": "root lowerback {s}femur {s}tibia {s}foot {s}toes {s}humerus {s}radius {s}wrist",
}
BONE, CYCLE, STANCE = 0.43, 1.1, 0.6  # m for thigh and shin; s; the share of a cycle


def _chain(names, offsets):
    if not names:
        return "End Site\n{\nOFFSET 0 0 0\n}\n"
    return (
        f"JOINT {names[0]}\n{{\nOFFSET {' '.join(map(str, offsets[0]))}\n"
        f"CHANNELS 3 Zrotation Xrotation Yrotation\n{_chain(names[1:], offsets[1:])}}}\n"
    )


def _pitches(time, phase):
    """Rad about the body's left axis: hip, knee, ankle and toe; then shoulder, elbow and wrist."""
    cycle = (time / CYCLE + phase) % 1
    swing = np.maximum(cycle - STANCE, 0) / (1 - STANCE)
    # The planted foot slips by 6 cm/s, as captured feet do.
    ahead = 0.94 * CYCLE * (STANCE / 2 - cycle + swing * swing * (3 - 2 * swing))
    below = 0.77 - 0.1 * np.sin(np.pi * swing) ** 2
    bend = np.arccos(np.hypot(ahead, below) / (2 * BONE))
    hip = -np.arctan2(ahead, below) - bend
    return [hip, 2 * bend, -hip - 2 * bend, 0 * hip], [ahead, 0 * hip - 0.4, 0 * hip]


def _human_walk(names="lafan1", fps=30, unit=100.0):
    """BVH text: 4 s at 1 m/s along Z, with Y up and `unit` to the metre."""
    time = np.arange(4 * fps + 1) / fps
    legs, arms, leg_angles, arm_angles = "", "", [], []
    for side, sign, phase in (("Left", 1, 0.0), ("Right", -1, 0.5)):
        root, spine, *limbs = NAMES[names].format(side=side, s=side[0].lower()).split()
        leg = [[0.09 * sign, 0, 0], [0, -BONE, 0], [0, -BONE, 0], [0, -0.07, 0.14]]
        arm = [[0.19 * sign, 0.35, 0], [0.05 * sign, -0.28, 0], [0, -0.25, 0]]
        legs += _chain(limbs[:4], unit * np.array(leg))
        arms += _chain(limbs[4:], unit * np.array(arm))
        pitches = _pitches(time, phase)
        leg_angles += pitches[0]
        arm_angles += pitches[1]
    angles = np.zeros((len(time), 16, 3))
    angles[..., 1] = np.degrees([0 * time, *leg_angles, 0 * time, *arm_angles]).T
    angles += np.random.default_rng(0).normal(0, 0.1, angles.shape)
    position = unit * np.stack([0 * time, 0 * time + 0.85, time], axis=1)
    rows = np.hstack([position, angles.reshape(len(time), -1)])
    return (
        f"HIERARCHY\nROOT {root}\n{{\nOFFSET 0 0 0\n"
        f"CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation\n{legs}"
        f"JOINT {spine}\n{{\nOFFSET 0 {0.15 * unit} 0\n"
        f"CHANNELS 3 Zrotation Xrotation Yrotation\n{arms}}}\n}}\n"
        f"MOTION\nFrames: {len(time)}\nFrame Time: {1 / fps:.7f}\n"
    ) + "".join(" ".join(f"{value:.5f}" for value in row) + "\n" for row in rows)


@pytest.fixture(scope="session")
def human_walk(tmp_path_factory):
    """Writes the walk as a BVH file, with the given `names`, `fps` and `unit`."""

    def write(**options) -> Path:
        path = tmp_path_factory.mktemp("human") / "walk.bvh"
        path.write_text(_human_walk(**options))
        return path

    return write


@pytest.fixture(scope="session")
def walk(human_walk):
    """That walk on the G1, along X."""
    return retarget(read_bvh(human_walk()))[0]


@pytest.fixture
def poses():
    """`[20, 36]` random poses within the joint limits."""
    rng = np.random.default_rng(0)
    joints = rng.uniform(LOWER_LIMITS, UPPER_LIMITS, (20, 29))
    return assemble(rng.normal(size=(20, 3)), Rotation.from_quat(rng.normal(size=(20, 4))), joints)
