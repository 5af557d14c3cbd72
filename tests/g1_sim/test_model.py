"""The compiled model is the standard plant."""

import mujoco
import numpy as np
import pytest

from g1_model.kinematics import link_positions, sole_points, standing_pose
from g1_model.robot import JOINT_NAMES, LINK_NAMES, LOWER_LIMITS, UPPER_LIMITS
from g1_sim import build_model

MODEL = build_model()


def posed(qpos):
    """The model's data at `qpos`."""
    data = mujoco.MjData(MODEL)
    data.qpos = qpos
    mujoco.mj_forward(MODEL, data)
    return data


def test_kinematics_agree_with_pinocchio():
    """The same qpos puts every link in the same place in both libraries."""
    qpos = standing_pose((1, 2, 3))
    qpos[7:] = np.random.default_rng(0).uniform(LOWER_LIMITS, UPPER_LIMITS)
    data = posed(qpos)
    found = [data.body(name).xpos for name in LINK_NAMES]
    assert np.allclose(found, link_positions(qpos[None])[0], atol=1e-6)


def test_plant_constants_reach_the_model():
    """Mass, step, friction, damping and armatures are the documented ones."""
    assert MODEL.body_mass.sum() == pytest.approx(33.34, abs=0.01)
    assert MODEL.opt.timestep == 0.002
    assert MODEL.dof_frictionloss.tolist() == [0] * 6 + [0.2] * 29
    assert MODEL.dof_damping.tolist() == [0] * 6 + [0.05] * 29
    assert MODEL.joint("left_knee_joint").armature == pytest.approx(0.025102, abs=1e-6)


def test_feet_touch_at_the_sole_points():
    """In the stance the only contacts are the eight sole points, with friction 1."""
    qpos = standing_pose()
    qpos[2] -= 1e-3
    contacts = posed(qpos).contact
    distances = np.linalg.norm(
        contacts.pos[:, None] - sole_points(qpos[None]).reshape(8, 3), axis=2
    )
    assert sorted(distances.argmin(axis=1)) == list(range(8))
    assert distances.min(axis=1).max() < 1e-3
    assert (contacts.dim == 3).all() and (contacts.friction[:, 0] == 1).all()


@pytest.mark.parametrize(
    ("joint", "angle"), [("left_hip_roll_joint", -0.35), ("left_shoulder_roll_joint", -0.1)]
)
def test_limbs_collide(joint, angle):
    """A leg swung into the other, or an arm into the body, makes contact."""
    qpos = standing_pose()
    qpos[2] += 1
    assert posed(qpos).ncon == 0
    qpos[7 + JOINT_NAMES.index(joint)] = angle
    assert posed(qpos).ncon > 0


def test_meshes_leave_the_physics_alone():
    """The model that is drawn has the same inertias and colliding shapes."""
    visual = build_model(visual=True)
    assert visual.nmesh > 30
    assert np.allclose(visual.body_inertia, MODEL.body_inertia)
    assert visual.geom_contype.sum() == MODEL.geom_contype.sum()
