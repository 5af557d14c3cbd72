"""What an operator does to a robot: hangs it, steadies it, and puts it back on its feet."""

import numpy as np

from g1_model.kinematics import standing_pose
from g1_sim.simulator import Simulator

_ROPE = 20_000.0, 1000.0  # N/m and N s/m
_HAND = 2000.0, 300.0  # N/m and N s/m
_TWIST = 200.0, 10.0  # N m/rad and N m s/rad


def set_on_feet(simulator: Simulator) -> None:
    """Put the robot at rest in its stance, where it is."""
    stance = standing_pose(simulator.odometry)
    simulator.data.qpos[: len(stance)] = stance
    simulator.data.qvel[: len(stance) - 1] = 0


class Harness:
    """A rope from a gantry that follows overhead, and a hand on the torso.

    Attributes:
        lift: m by which the taut rope has the torso above its height in the stance.
        steadied: Whether the torso is held upright and in place.
    """

    def __init__(self, simulator: Simulator) -> None:
        self.lift, self.steadied = 0.0, True
        self._torso = simulator.data.body("torso_link")
        self._anchor = np.array(self._torso.xipos)
        self._last, self._timestep = self._anchor.copy(), simulator.model.opt.timestep

    def pull(self) -> None:
        """Set the forces for the next step of the physics."""
        torso = self._torso
        position, wrench = np.array(torso.xipos), np.zeros(6)
        velocity, self._last = (position - self._last) / self._timestep, position
        if np.abs(velocity).max() > 20:  # It has been put somewhere else.
            velocity[:] = 0
        stretch = self._anchor[2] + self.lift - position[2]
        if stretch > 0:
            wrench[2] = max(0.0, _ROPE[0] * min(stretch, 0.05) - _ROPE[1] * velocity[2])
        if self.steadied:
            wrench[:2] = _HAND[0] * (self._anchor - position)[:2] - _HAND[1] * velocity[:2]
            up = torso.xmat[2::3]
            wrench[3:] = _TWIST[0] * np.array([up[1], -up[0], 0]) - _TWIST[1] * torso.cvel[:3]
        else:
            self._anchor[:2] = position[:2]
        torso.xfrc_applied[:] = wrench
