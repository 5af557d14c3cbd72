"""A G1 that exists only in MuJoCo, and speaks the real one's LowState and LowCmd."""

from collections import deque
from collections.abc import Sequence

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from transforms3d.euler import quat2euler

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.kinematics import standing_pose
from g1_model.objects import Prop
from g1_model.pose import checked_qpos, ground_pose
from g1_model.robot import QPOS_SIZE, STANCE_JOINTS
from g1_model.unitree import DAMPING, STIFFNESS, LowCmd, LowState
from g1_sim.model import TIMESTEP, build_model
from g1_sim.props import Props

MODE_MACHINE = 5  # Unitree's number for the G1 with 29 joints and a free waist.
MAX_DELAY = 1.0  # s
MAX_PUSH = 10.0  # m/s


class Simulator:
    """The standard plant. Time passes only in `step` and `play`.

    The robot starts in its stance, with the motors holding those angles until a command arrives.

    Args:
        start: Where it stands: x, y (m) and yaw (rad).
        delay: Seconds between `command` and the motors, rounded to the 2 ms step.
        props: The objects around it.
    """

    def __init__(
        self, start: ArrayLike = (0.0, 0.0, 0.0), delay: float = 0.0, props: Sequence[Prop] = ()
    ) -> None:
        if not 0 <= delay <= MAX_DELAY:
            raise InputError(f"delay is {delay:g} s; expected 0 to {MAX_DELAY:g}")
        self.model = build_model(props=props)
        self.data = mujoco.MjData(self.model)
        self.props = Props(self.model, self.data, props)
        self._qpos, self._qvel = self.data.qpos[:QPOS_SIZE], self.data.qvel[: QPOS_SIZE - 1]
        self._qpos[:] = standing_pose(finite_array(start, (3,), "start"))
        self._steps = 0
        self._delay_steps = round(delay / TIMESTEP)
        self._in_flight: deque[tuple[int, LowCmd]] = deque()
        self._apply(LowCmd(MODE_MACHINE, q=STANCE_JOINTS, kp=STIFFNESS, kd=DAMPING))
        mujoco.mj_forward(self.model, self.data)

    @property
    def time(self) -> float:
        """Simulated seconds since the start."""
        return self._steps * TIMESTEP

    @property
    def qpos(self) -> Array:
        """`[36]` the true pose in the world."""
        return self._qpos.copy()

    @property
    def odometry(self) -> Array:
        """`[3]` the pelvis's true x, y (m) and heading (rad) in the world."""
        return ground_pose(self.data.qpos)

    @property
    def twist(self) -> Array:
        """`[6]` the pelvis's true linear (m/s) and angular (rad/s) velocity, in its own frame."""
        twist = np.array(self.data.qvel[:6])
        mujoco.mju_rotVecQuat(twist[:3], self.data.qvel[:3], self.data.qpos[3:7] * [1, -1, -1, -1])
        return twist

    def low_state(self) -> bytes:
        """What the robot senses now, as a serialised LowState."""
        qpos, qvel = self._qpos, self._qvel
        return LowState(
            mode_machine=MODE_MACHINE,
            tick=round(self.time * 1000),
            quaternion=qpos[3:7],
            gyroscope=qvel[3:6],
            accelerometer=self.data.sensordata,
            rpy=np.array(quat2euler(qpos[3:7])),
            q=qpos[7:],
            dq=qvel[6:],
            tau=self.data.qfrc_actuator[6 : len(qvel)],
        ).to_bytes()

    def command(self, low_cmd: bytes) -> None:
        """Send a serialised LowCmd to the motors. It holds until the next one reaches them.

        Raises:
            InputError: The real robot would ignore it. The previous command stays in force.
        """
        command = LowCmd.from_bytes(low_cmd)
        if command.mode_machine != MODE_MACHINE:
            raise InputError(
                f"LowCmd has mode_machine {command.mode_machine}; echo LowState's {MODE_MACHINE}"
            )
        self._in_flight.append((self._steps + self._delay_steps, command))

    def step(self, duration: float) -> None:
        """Run the physics for `duration` seconds, a whole number of 2 ms steps."""
        end = self._steps + _step_count(duration)
        self.props.update(physical=True)
        while self._steps < end:
            while self._in_flight and self._in_flight[0][0] <= self._steps:
                self._apply(self._in_flight.popleft()[1])
            until = min(end, self._in_flight[0][0]) if self._in_flight else end
            mujoco.mj_step(self.model, self.data, nstep=until - self._steps)
            self._steps = until

    def play(self, qpos: Array, duration: float) -> None:
        """Kinematic playback: be at `qpos` `[36]` after `duration` seconds, with no physics."""
        steps, pose = _step_count(duration), checked_qpos([qpos], "qpos")[0]
        before = self.data.qpos.copy()
        self._qpos[:] = pose
        mujoco.mj_differentiatePos(self.model, self.data.qvel, duration, before, self.data.qpos)
        self.props.update(physical=False)
        self._steps += steps

    def push(self, velocity: ArrayLike) -> None:
        """Change the pelvis's world velocity at once, by `[2]` x and y, m/s."""
        change = finite_array(velocity, (2,), "push")
        if np.abs(change).max() > MAX_PUSH:
            raise InputError(f"push is {change.tolist()} m/s; expected at most {MAX_PUSH:g}")
        self.data.qvel[:2] += change

    def _apply(self, command: LowCmd) -> None:
        self.data.ctrl = command.tau + command.kp * command.q + command.kd * command.dq
        self.model.actuator_biasprm[:, 1] = -command.kp
        self.model.actuator_biasprm[:, 2] = -command.kd


def _step_count(duration: float) -> int:
    steps = duration / TIMESTEP
    if not 0.5 < steps < np.inf or abs(steps - round(steps)) > 1e-3:
        raise InputError(f"duration is {duration:g} s; expected a multiple of {TIMESTEP} s")
    return round(steps)
