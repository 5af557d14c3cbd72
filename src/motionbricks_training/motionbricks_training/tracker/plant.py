"""Many G1s in MuJoCo, each a little different, and several times cheaper than the standard plant.

The wrists are welded, joints have no dry friction, only the soles meet the floor and only the
legs meet each other. Each robot has one box, which its soles and its seat meet.
"""

import copy
from itertools import product

import mujoco
import numpy as np
from mujoco.rollout import Rollout

from g1_model.arrays import Array
from g1_model.robot import JOINT_NAMES
from g1_model.unitree import ARMATURES, TORQUE_LIMITS
from g1_sim.model import JOINT_DAMPING, build_spec
from g1_tracking_bridge import PERIOD
from g1_tracking_bridge.trackers.builtin_io import DAMPING, STIFFNESS, WRISTLESS

MAX_DELAY = 0.045  # s
NO_SUPPORT = np.array([0, 0, -100, 0, 0.1, 0.1, 0.1])  # A box that is out of the way.
_ROBOTS_PER_MODEL = 4
_MAX_LOAD, _HAND = 0.8, np.array([0.27, 0, 0])  # kg in each hand, at this place (m) from the elbow.
_JOINTS = len(WRISTLESS)
_HIP_PITCHES, _STRONG_MOTOR = [0, 6], 1  # Newer G1s have the hip roll's motor in the hip pitch.


class Plant:
    """N robots whose friction, masses, gains and motors are drawn at random.

    Args:
        count: N.
        substeps: Physics steps in a control tick.
        rng: Draws the robots.
        furnished: How many, from the first, may be given a box.

    Attributes:
        qpos: `[N, 30]` as the stack's, without the wrists.
        qvel: `[N, 29]` world velocity (m/s), spin in the pelvis frame and joint speeds (rad/s).
        delay: `[N]` s between a command and the motors.
    """

    def __init__(
        self, count: int, substeps: int, rng: np.random.Generator, furnished: int = 0
    ) -> None:
        nominal = _build_model(PERIOD / substeps)
        models = [_varied(nominal, rng) for _ in range(0, count, _ROBOTS_PER_MODEL)]
        self._models = [models[robot // _ROBOTS_PER_MODEL] for robot in range(count)]
        self._models[:furnished] = map(copy.copy, self._models[:furnished])
        self._data, self._pool = [mujoco.MjData(nominal)], Rollout(nthread=0)
        self._state = np.zeros((count, 1 + nominal.nq + nominal.nv))
        self._states = np.zeros((count, substeps, self._state.shape[1]))
        self._commands = np.zeros((count, 4, _JOINTS))  # The newest first.
        self.qpos, self.qvel = np.split(self._state[:, 1:], [nominal.nq], axis=1)
        self.delay = np.zeros(count)

    def hold(self, robots: Array, q: Array, dq: Array, tau: Array) -> None:
        """Have these robots' motors follow a command, each term `[R, 29]`, as if for ever."""
        self._commands[robots] = _control(q, dq, tau)[:, None]

    def furnish(self, robot: int, box: Array) -> None:
        """Put a robot's box `[7]`, as in `shapes`, in its place."""
        model = self._models[robot]
        body, geom = model.body("box"), model.geom("box")
        body.pos, body.quat = box[:3], [np.cos(box[3] / 2), 0, 0, np.sin(box[3] / 2)]
        geom.size, geom.rbound = box[4:], np.linalg.norm(box[4:])

    def torques(self) -> Array:
        """`[N, 23]` about what the newest command asks of the motors now, N m."""
        stiffness, damping = STIFFNESS[WRISTLESS], DAMPING[WRISTLESS]
        return self._commands[:, 0] - stiffness * self.qpos[:, 7:] - damping * self.qvel[:, 6:]

    def step(self, q: Array, dq: Array, tau: Array) -> None:
        """Send the terms of a `LowCmd`, each `[N, 29]`, and let one tick pass."""
        self._commands[:, 1:] = self._commands[:, :-1]
        self._commands[:, 0] = _control(q, dq, tau)
        # Each physics step gets the mean of the commands that are in force during it.
        substeps = self._states.shape[1]
        arrivals = (self.delay[:, None] / PERIOD - np.arange(4)) * substeps
        arrived = (np.arange(1, substeps + 1)[:, None] - arrivals[:, None]).clip(0, 1)
        control = np.diff(arrived, axis=2, prepend=0) @ self._commands
        self._pool.rollout(
            self._models, self._data, self._state, control,
            skip_checks=True, nstep=substeps, state=self._states,
        )  # fmt: skip
        self._state[:] = self._states[:, -1]


def _control(q: Array, dq: Array, tau: Array) -> Array:
    return (tau + STIFFNESS * q + DAMPING * dq)[:, WRISTLESS]


def _build_model(timestep: float) -> mujoco.MjModel:
    spec = build_spec()
    for item in [*spec.excludes, *spec.sensors]:
        spec.delete(item)
    for name in np.delete(JOINT_NAMES, WRISTLESS):
        spec.delete(spec.actuator(name))
        spec.delete(spec.joint(name))
    for joint in spec.joints:
        joint.frictionloss = 0
    _pair_shapes(spec)
    spec.option.timestep = timestep
    spec.option.iterations, spec.option.tolerance = 6, 1e-3
    spec.option.ls_iterations, spec.option.ls_tolerance = 6, 0.1
    off = mujoco.mjtDisableBit
    spec.option.disableflags |= int(off.mjDSBL_WARMSTART) | int(off.mjDSBL_ISLAND)
    return spec.compile()


def _pair_shapes(spec: mujoco.MjSpec) -> None:
    """Replace the search for collisions by a short list of pairs."""
    box = spec.worldbody.add_body(name="box", mocap=True, pos=NO_SUPPORT[:3])
    box.add_geom(name="box", type=mujoco.mjtGeom.mjGEOM_BOX, size=NO_SUPPORT[4:])
    legs, seat = [], [*spec.body("pelvis").geoms]
    for side in ("left", "right"):
        foot, *edges = spec.body(f"{side}_ankle_roll_link").geoms
        limbs = [foot, *spec.body(f"{side}_knee_link").geoms]
        for index, geom in enumerate(limbs + edges):
            geom.name = f"{side}_{index}"
        for ground, edge in product(("floor", "box"), edges):
            spec.add_pair(geomname1=ground, geomname2=edge.name, condim=3)
        legs.append(limbs)
        seat += [
            *spec.body(f"{side}_hip_roll_link").geoms,
            *spec.body(f"{side}_hip_yaw_link").geoms,
        ]
    for index, geom in enumerate(seat):
        geom.name = f"seat_{index}"
        spec.add_pair(geomname1="box", geomname2=geom.name, condim=3)
    for left, right in product(*legs):
        spec.add_pair(geomname1=left.name, geomname2=right.name, condim=1)
    for geom in list(spec.geoms):
        geom.contype = geom.conaffinity = 0
        if not geom.name:
            spec.delete(geom)


def _varied(nominal: mujoco.MjModel, rng: np.random.Generator) -> mujoco.MjModel:
    model = copy.copy(nominal)
    model.pair_friction[:, :2] = rng.uniform(0.5, 1.25)
    scale = rng.uniform(0.93, 1.07, model.nbody)
    torso = model.body("torso_link").id
    scale[torso] = rng.uniform(0.9, 1.25)
    model.body_mass *= scale
    model.body_inertia *= scale[:, None]
    model.body_ipos[torso] += rng.uniform(-1, 1, 3) * [0.025, 0.015, 0.025]
    load = rng.uniform(0, _MAX_LOAD) * (rng.random() < 0.45)
    for side in ("left", "right"):
        forearm = model.body(f"{side}_elbow_link")
        forearm.mass += load
        forearm.ipos += (_HAND - forearm.ipos) * load / forearm.mass

    armatures, limits = ARMATURES[WRISTLESS], TORQUE_LIMITS[WRISTLESS]
    if rng.random() < 0.4:
        armatures[_HIP_PITCHES] = armatures[_STRONG_MOTOR]
        limits[_HIP_PITCHES] = limits[_STRONG_MOTOR]
    model.jnt_actfrcrange[1:] = np.outer(limits * rng.uniform(0.85, 1, _JOINTS), [-1, 1])
    strength = rng.uniform(0.93, 1.07) * rng.uniform(0.94, 1.06, _JOINTS)
    damping = strength * DAMPING[WRISTLESS] * rng.uniform(0.9, 1.1, _JOINTS) + JOINT_DAMPING
    model.actuator_gainprm[:, 0] = strength
    model.actuator_biasprm[:, 1] = -strength * STIFFNESS[WRISTLESS]
    model.actuator_biasprm[:, 2] = -damping
    # With this much more inertia, Euler's rule integrates the damping as the trapezoid rule would.
    # Long steps are then stable, and unlike an implicit integrator's it is known to the contacts.
    extra = damping * model.opt.timestep / 2
    model.dof_armature[6:] = armatures * rng.uniform(0.85, 1.15, _JOINTS) + extra
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model
