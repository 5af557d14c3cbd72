"""The standard plant: a MuJoCo G1 on a flat floor, built from Unitree's URDF."""

from collections.abc import Sequence
from xml.etree import ElementTree

import mujoco
import numpy as np

from g1_model.arrays import Array
from g1_model.objects import Prop
from g1_model.robot import JOINT_NAMES, URDF_PATH
from g1_model.shapes import CAPSULES, SIDES
from g1_model.unitree import ARMATURES, TORQUE_LIMITS
from g1_sim.appearance import add_appearance
from g1_sim.props import add_props

TIMESTEP = 0.002  # s
JOINT_FRICTION = 0.2  # N m
JOINT_DAMPING = 0.05  # N m s/rad
FLOOR_FRICTION = 1.0
COLLISION_GROUP = 3  # Viewers hide this geom group until asked.

# Shapes that overlap across a short link between them. MuJoCo skips direct neighbours itself.
_NEIGHBOURS = (
    ("pelvis", "torso_link"),
    ("pelvis", "{}_hip_roll_link"),
    ("{}_knee_link", "{}_ankle_roll_link"),
    ("{}_elbow_link", "{}_wrist_yaw_link"),
)


def build_model(visual: bool = False, props: Sequence[Prop] = ()) -> mujoco.MjModel:
    """Compile the plant. Its `qpos` begins with the stack's `qpos[36]`.

    Actuator `j` gives joint `j` the torque `ctrl + biasprm[1] q + biasprm[2] dq`, within the
    motor's limit. Under the Euler integrator that is an explicit PD law, evaluated at every step.

    Args:
        visual: Add meshes, a sky and a chequered floor. They do not change the physics.
        props: Objects to stand on the floor.
    """
    spec = build_spec()
    if visual:
        add_appearance(spec)
    add_props(spec, props)
    model = spec.compile()
    model.dof_damping[6 : 6 + len(JOINT_NAMES)] = JOINT_DAMPING
    return model


def build_spec() -> mujoco.MjSpec:
    """The plant before it is compiled, for those who change it. Its joints have no damping yet."""
    urdf = ElementTree.parse(URDF_PATH).getroot()
    for link in urdf.iter("link"):
        link[:] = link.findall("inertial")
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(urdf, encoding="unicode"))
    spec.compiler.discardvisual = False
    spec.compiler.fusestatic = True
    spec.option.timestep = TIMESTEP
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_EULER
    spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_EULERDAMP)

    spec.body("pelvis").add_freejoint()
    spec.body("pelvis").add_site(name="imu", pos=[0.04525, 0, -0.08339], group=COLLISION_GROUP)
    spec.add_sensor(
        type=mujoco.mjtSensor.mjSENS_ACCELEROMETER, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="imu"
    )
    floor = spec.worldbody.add_geom(name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
    floor.friction[0] = FLOOR_FRICTION
    _add_collisions(spec)
    _add_motors(spec)
    return spec


def _add_collisions(spec: mujoco.MjSpec) -> None:
    for link, radius, ends in CAPSULES:
        spec.body(link).add_geom(
            type=mujoco.mjtGeom.mjGEOM_CAPSULE,
            size=[radius, 0, 0],
            fromto=ends.ravel(),
            condim=1,  # Limbs slide on each other; against the floor, its friction applies.
            group=COLLISION_GROUP,
        )
    for first, second in sorted(
        {(a.format(side), b.format(side)) for a, b in _NEIGHBOURS for side in SIDES}
    ):
        spec.add_exclude(bodyname1=first, bodyname2=second)


def _add_motors(spec: mujoco.MjSpec) -> None:
    for name, armature, limit in zip(JOINT_NAMES, ARMATURES, TORQUE_LIMITS, strict=True):
        joint = spec.joint(name)
        joint.armature, joint.frictionloss = armature, JOINT_FRICTION
        joint.actfrcrange = [-limit, limit]
        spec.add_actuator(
            name=name,
            target=name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
        )


def self_collision_depth(qpos: Array) -> Array:
    """`[T]` how deep the plant's collision shapes overlap each other in poses `[T, 36]`, m."""
    model = build_model()
    data, floor, depths = mujoco.MjData(model), model.geom("floor").id, np.zeros(len(qpos))
    for frame, pose in enumerate(qpos):
        data.qpos[:] = pose
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        depths[frame] = -data.contact.dist[data.contact.geom1 != floor].min(initial=0)
    return depths
