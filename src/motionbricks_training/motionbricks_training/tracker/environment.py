"""The task: N robots that follow references through noise, delay and pushes."""

from typing import NamedTuple

import numpy as np

from g1_model.arrays import Array
from g1_model.pose import assemble, heading, root_rotation, rotate_xy, yaw_rotation
from g1_model.robot import JOINT_COUNT
from g1_tracking_bridge import PERIOD
from g1_tracking_bridge.trackers.builtin_cues import CUE, DRIVEN, levelled
from g1_tracking_bridge.trackers.builtin_io import (
    MAX_POSITION_ERROR,
    WRISTLESS,
    Controller,
)
from motionbricks_training.tracker.plant import MAX_DELAY, Plant
from motionbricks_training.tracker.references import References
from motionbricks_training.tracker.rewards import Errors, footing_reward, leg_strain, reward

_EPISODE_TICKS = 500
_PUSH_INTERVAL = 3.0  # s, on average
_HARD_PUSH, _MAX_PUSH = 0.25, 0.7  # m/s
_RECOVERY_TIME = 1.2  # s after a hard push in a stance, during which steps cost nothing
_ASTRAY_SHARE = 0.4  # Of episodes try to begin with the legs of some other moment.
_RETRY_SHARE = 0.3  # Of episodes begin shortly before a recent fall.
_OBJECT_SHARE = 0.35  # Of the robots.
_OBJECT_PUSH_SHARE = 0.4
_OBJECT_HASTE = 0.3  # How much the pelvis's place counts among objects. The feet's counts more.
_SUPPORT_ERROR = np.array([0.012, 0.012, 0.004, 0.02, 0, 0, 0])  # m and rad, as for a box.
_STRAIN_SMOOTHING = 0.06  # The share of each tick. The noise on the actions averages out.
_LOCATED_SHARE = 0.75  # Of episodes have odometry.
# Standard deviations: IMU quaternion parts, gyroscope, angles, speeds, odometry.
_SENSOR_SIZES = [4, 3, JOINT_COUNT, JOINT_COUNT, 3]
_NOISE = np.repeat([0.001, 0.03, 0.001, 0.1, 0.002], _SENSOR_SIZES)
_BIAS = np.repeat([0.005, 0.01, 0.006, 0, 0], _SENSOR_SIZES)
_SENSOR_STOPS = np.cumsum(_SENSOR_SIZES)[:-1]


class Outcome(NamedTuple):
    """What a tick brought each robot: `[N]` each.

    Attributes:
        reward: Its reward.
        fell: Its episode ended in a fall.
        done: Its episode ended, and another has begun.
        velocity_error: m/s, of the pelvis.
    """

    reward: Array
    fell: Array
    done: Array
    velocity_error: Array


class Environment:
    """Episodes start anywhere in the references, with the robot near that pose.

    Args:
        references: What the robots follow.
        count: N.
        substeps: Physics steps in a control tick.
        difficulty: From 0 to 1; it scales the pushes and the delays.
        rng: Draws everything.

    Attributes:
        state: `[N, S]` the policy's observation, followed by truths for the critic.
    """

    def __init__(
        self,
        references: References,
        count: int,
        substeps: int,
        difficulty: float,
        rng: np.random.Generator,
    ) -> None:
        self._difficulty = difficulty
        self._references, self._rng = references, rng
        usable, with_objects = references.remaining >= 25, np.isfinite(references.supports[:, 0])
        self._starts = np.flatnonzero(usable & ~with_objects)
        self._object_starts = np.flatnonzero(usable & with_objects)
        # The first robots practise with objects, and the others never do.
        self._furnished = round(_OBJECT_SHARE * count) if len(self._object_starts) else 0
        self._plant = Plant(count, substeps, rng, self._furnished)
        self._controller = Controller(count)
        self._falls = rng.choice(self._starts, 512)  # Rows from which to try again.
        self._rows, self._ticks = np.zeros((2, count), int)
        self._located, self._recovery = np.zeros((2, count, 1))
        # Drawing normal numbers is slow, so each tick takes its noise from a store.
        self._noise = rng.normal(size=(16 * count, len(_NOISE))) * _NOISE
        self._bias = np.zeros((count, len(_BIAS)))
        self._strain = np.zeros((count, 2))
        self._cues = references.cues[self._rows]
        self._errors = self._measure(slice(None))
        self._reset(np.arange(count))
        self._ticks[:] = rng.integers(_EPISODE_TICKS, size=count)
        self._observe()

    def step(self, action: Array) -> Outcome:
        """Let a tick pass under actions `[N, 15]`."""
        plant, references = self._plant, self._references
        offset, footholds = (
            plant.qpos[:, :3] - references.qpos[self._rows, :3],
            self._errors.footholds,
        )
        plant.step(*self._controller.act(self._cues, action))
        self._rows += 1
        self._ticks += 1
        self._cues = references.cues[self._rows]
        self._errors = errors = self._measure(slice(None))
        now = plant.qpos[:, :3] - references.qpos[self._rows, :3]
        velocity = (now - offset) / PERIOD
        distance = np.hypot(now[:, :1], now[:, 1:2]).clip(min=MAX_POSITION_ERROR)
        shown = now[:, :2] * (MAX_POSITION_ERROR / distance) * self._located
        self._strain += _STRAIN_SMOOTHING * (leg_strain(plant.torques()) - self._strain)
        furnished = np.arange(len(now)) < self._furnished
        rewards = reward(
            errors,
            velocity,
            shown * self._cues[:, CUE["stepping"]] * np.where(furnished, _OBJECT_HASTE, 1)[:, None],
            (errors.footholds - footholds) / PERIOD,
            self._cues,
            self._controller.actions,
            self._strain,
            (4 * self._recovery).clip(max=1),
        )
        rewards += furnished * footing_reward(errors, rotate_xy(shown, -heading(plant.qpos)))
        self._recovery = (self._recovery - PERIOD).clip(min=0)
        fell = errors.failed()
        done = fell | (self._ticks >= _EPISODE_TICKS) | (references.remaining[self._rows] == 0)
        self._note_falls(np.flatnonzero(fell))
        if done.any():
            self._reset(np.flatnonzero(done))
        self._push()
        self._observe()
        return Outcome(rewards, fell, done, np.linalg.norm(velocity, axis=1))

    def _measure(self, robots: Array | slice) -> Errors:
        plant, wanted = self._plant, self._references.qpos[self._rows[robots]]
        return Errors.measure(plant.qpos[robots], plant.qvel[robots], wanted, self._cues[robots])

    def _note_falls(self, robots: Array) -> None:
        rows = self._rows[robots] - self._rng.integers(40, 100, len(robots))
        # A take's impossible moments must not crowd out the rest: a retry's fall is seldom noted.
        rows = rows[(self._ticks[robots] > 100) & (robots >= self._furnished)]
        self._falls[self._rng.integers(len(self._falls), size=len(rows))] = rows

    def _reset(self, robots: Array) -> None:
        plant, rng, count = self._plant, self._rng, len(robots)
        retry = rng.random(count) < _RETRY_SHARE
        rows = np.where(retry, rng.choice(self._falls, count), rng.choice(self._starts, count))
        rows[self._references.remaining[rows] == 0] = self._starts[0]
        furnished = robots < self._furnished
        if furnished.any():
            rows[furnished] = rng.choice(self._object_starts, furnished.sum())
        for robot, row in zip(robots[furnished], rows[furnished], strict=True):
            plant.furnish(robot, self._references.supports[row] + rng.normal(0, _SUPPORT_ERROR))
        wanted, cues = self._references.qpos[rows], self._references.cues[rows]
        self._rows[robots], self._ticks[robots], self._cues[robots] = rows, 0, cues
        self._place(robots, wanted, cues)
        delay = rng.uniform(-0.005, MAX_DELAY, count).clip(min=0)
        plant.delay[robots] = delay * (0.5 + self._difficulty / 2)
        plant.hold(robots, *Controller(count).act(cues, np.zeros((count, DRIVEN))))
        self._controller.forget(robots)
        self._strain[robots] = 0
        self._located[robots, 0] = rng.random(count) < _LOCATED_SHARE
        self._bias[robots] = rng.normal(size=(count, len(_BIAS))) * _BIAS
        for name, values in vars(self._measure(robots)).items():
            getattr(self._errors, name)[robots] = values

    def _place(self, robots: Array, wanted: Array, cues: Array) -> None:
        """Put robots on their references. Some are caught in another stride, and must recover."""
        rng, count = self._rng, len(robots)
        others = rng.choice(self._starts, count)
        gap = self._references.cues[others] - cues
        free = robots >= self._furnished
        astray = free & (rng.random(count) < _ASTRAY_SHARE * self._difficulty)
        astray &= np.abs(gap[:, CUE["height"]][:, 0]) < 0.04
        astray &= np.linalg.norm(gap[:, CUE["velocity"]], axis=1) < _MAX_PUSH
        astray &= np.linalg.norm(gap[:, CUE["up"]], axis=1) < 0.15
        rows = np.where(astray, others, self._rows[robots])
        pose, motion, yaw = (
            self._references.qpos[rows],
            self._references.cues[rows],
            heading(wanted),
        )
        turn = yaw_rotation(yaw - heading(pose))
        off = 0.15 * free[:, None] * rng.random((count, 1)) ** 2
        pose[:, :2] = wanted[:, :2] + rng.normal(size=(count, 2)) * off
        pose[:, 7 + DRIVEN :] = wanted[:, 7 + DRIVEN :]
        joints = pose[:, 7:][:, WRISTLESS] + rng.normal(0, 0.01, (count, len(WRISTLESS)))
        self._plant.qpos[robots] = assemble(pose[:, :3], turn * root_rotation(pose), joints)
        velocity = yaw_rotation(yaw).apply(motion[:, CUE["velocity"]])
        speeds = motion[:, CUE["speeds"]][:, WRISTLESS]
        self._plant.qvel[robots] = np.hstack([velocity, motion[:, CUE["spin"]], speeds])
        self._recovery[robots, 0] = astray * _RECOVERY_TIME / 2

    def _push(self) -> None:
        robots = np.flatnonzero(self._rng.random(len(self._rows)) < PERIOD / _PUSH_INTERVAL)
        size = self._rng.uniform(0, _MAX_PUSH * self._difficulty, len(robots))
        size[robots < self._furnished] *= _OBJECT_PUSH_SHARE
        angle = self._rng.uniform(0, 2 * np.pi, len(robots))
        self._plant.qvel[robots, :2] += (size * [np.cos(angle), np.sin(angle)]).T
        standing = self._cues[robots, CUE["stepping"].start] < 1
        self._recovery[robots[standing & (size > _HARD_PUSH)]] = _RECOVERY_TIME

    def _observe(self) -> None:
        plant, errors, count = self._plant, self._errors, len(self._rows)
        yaw, wanted = heading(plant.qpos), self._references.qpos[self._rows, :2]
        position = rotate_xy(wanted - plant.qpos[:, :2], -yaw)
        first = self._rng.integers(len(self._noise) - count)
        sensed = self._bias + self._noise[first : first + count]
        quaternion, gyroscope, q, dq, error = np.split(sensed, _SENSOR_STOPS, axis=1)
        # The IMU's heading is arbitrary. With none, its bias stays put in the pelvis frame.
        quaternion += levelled(plant.qpos[:, :7])[:, 3:]
        gyroscope += plant.qvel[:, 3:6]
        q[:, WRISTLESS] += plant.qpos[:, 7:]
        dq[:, WRISTLESS] += plant.qvel[:, 6:]
        error += np.hstack([position, -errors.heading])
        error[:, :2] *= self._located
        velocity = np.hstack([rotate_xy(plant.qvel[:, :2], -yaw), plant.qvel[:, 2:3]])
        self.state = np.concatenate(
            [
                self._controller.observe(self._cues, quaternion, gyroscope, q, dq, error),
                velocity - self._cues[:, CUE["velocity"]],
                errors.height,
                errors.lifts,
                errors.up[:, :2],
                position.clip(-0.5, 0.5) * self._located,
                self._located,
                plant.delay[:, None],
                self._recovery,
            ],
            axis=1,
            dtype=np.float32,
        )
