"""Faults of the planner and of its inputs. The robot must not fall."""

import itertools
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import PoseStamped
from motionbricks_msgs.msg import ReferenceMotion
from numpy.random import Generator

from g1_model import ros
from g1_model.arrays import Array
from g1_model.pose import ground_pose, placed
from g1_tracking_bridge import PERIOD, State
from motionbricks_bringup.soak import trial
from motionbricks_bringup.soak.lockstep import Lockstep
from motionbricks_bringup.soak.trial import Result

STANDS, GOES_ON, EITHER, UPRIGHT = "stands", "goes on", "either", "upright"


@dataclass(frozen=True)
class MotionFault:
    """What to do to a walking robot's stack, and what the robot must then do."""

    inject: Callable[[Lockstep, Generator], None]
    demand: str

    def __call__(self, rig: Lockstep, rng: Generator) -> Result:
        """Run one trial."""
        rig.walk(rng)
        self.inject(rig, rng)
        poses: list[Array] = []
        left = None
        while len(poses) < (left or 0) + trial.WATCH_TIME / PERIOD:
            poses.append(rig.tick())
            if left is None and not rig.tracking:
                # A real robot's bridge is now disarmed. This one would rejoin the planner, which
                # is still acting on the last commands, and so hide how it stops.
                left, rig.drive, rig.relay = len(poses), lambda: None, lambda _: []
        qpos = np.array(poses)
        if rig.bridge.state == State.DAMPING.value or any(map(trial.is_down, qpos)):
            return Result(False, "fell")
        if self.demand == UPRIGHT:
            return Result(True, "upright")
        if left is None and trial.is_walking(qpos):
            return Result(self.demand != STANDS, "went on")
        # Where references are dropped by chance, the fault is the last run of losses.
        began = max(0, (left or 0) - round(0.5 / PERIOD)) if self.inject is _dropped else 0
        result = trial.stood(qpos[began:])
        return Result(result.passed and self.demand != GOES_ON, result.outcome, result.seconds)


def _planner_killed(rig: Lockstep, _: Generator) -> None:
    rig.processes.kill("planner")
    rig.plans = lambda: False


def _planner_frozen(rig: Lockstep, _: Generator) -> None:
    rig.plans = lambda: False


def _planner_slowed(rig: Lockstep, _: Generator) -> None:
    turns = itertools.count(1)
    rig.plans = lambda: next(turns) % 10 == 0


def _planner_restarted(rig: Lockstep, rng: Generator) -> None:
    """A new planner, which believes that the robot stands, is there within a second."""
    _planner_killed(rig, rng)
    back = rig.now + rng.uniform(0, 1)

    def plans() -> bool:
        if rig.now >= back:
            rig.processes.revive()
        return rig.now >= back

    rig.plans = plans


def _commands_lost(rig: Lockstep, _: Generator) -> None:
    rig.drive = lambda: None


def _gamepad_lost(rig: Lockstep, rng: Generator) -> None:
    rig.drive = lambda: rig.joy.publish(trial.joy(trial.PAD.deadman, stick=rig.stick))
    for _ in range(round(0.6 / PERIOD)):
        rig.tick()
    _commands_lost(rig, rng)


def _odometry_lost(rig: Lockstep, _: Generator) -> None:
    rig.frame = None


def _odometry_jumps(rig: Lockstep, rng: Generator) -> None:
    rig.frame = rng.uniform(-1, 1, 3) * [500, 500, np.pi]


def _clock_jumps(rig: Lockstep, rng: Generator) -> None:
    rig.clock_shift += rng.choice([-1, 1]) * round(10 ** rng.uniform(-1, 2), 1)


def _spoiled(value: float) -> Callable[[Lockstep, Generator], None]:
    def inject(rig: Lockstep, rng: Generator) -> None:
        def relay(message: ReferenceMotion) -> list[ReferenceMotion]:
            message.qpos[rng.integers(len(message.qpos))] = value
            return [message]

        rig.relay = relay

    return inject


def _wrong_size(rig: Lockstep, rng: Generator) -> None:
    def relay(message: ReferenceMotion) -> list[ReferenceMotion]:
        message.qpos = message.qpos[: rng.integers(len(message.qpos))]
        return [message]

    rig.relay = relay


def _duplicated(rig: Lockstep, _: Generator) -> None:
    rig.relay = lambda message: [message, deepcopy(message)]


def _reordered(rig: Lockstep, _: Generator) -> None:
    held: list[ReferenceMotion] = []

    def relay(message: ReferenceMotion) -> list[ReferenceMotion]:
        if held:
            return [message, held.pop()]
        held.append(message)
        return []

    rig.relay = relay


def _dropped(rig: Lockstep, rng: Generator) -> None:
    rig.relay = lambda message: [message] if rng.random() > 0.3 else []


def _flood(rig: Lockstep, rng: Generator) -> None:
    def drive() -> None:
        for noise in rng.normal(0, 0.05, (round(1000 * PERIOD), 3)):
            rig.cmd_vel.publish(ros.to_twist(rig.velocity + noise))

    rig.drive = drive


def _absurd_speed(rig: Lockstep, rng: Generator) -> None:
    velocity = 50.0 * np.r_[rng.choice([-1, 1]), rng.integers(-1, 2, 2)]
    rig.drive = lambda: rig.send(velocity)


def _far_goal(rig: Lockstep, rng: Generator) -> None:
    assert rig.frame is not None
    x, y, _ = ground_pose(placed(rig.simulator.qpos, rig.frame)).tolist()
    bearing, goal = rng.uniform(-np.pi, np.pi), PoseStamped()
    goal.header.frame_id = "odom"
    ros.fill_vector(
        goal.pose.position, np.r_[x + 60 * np.cos(bearing), y + 60 * np.sin(bearing), 0]
    )
    rig.drive = lambda: None
    for _ in range(round(ros.PLANNER_TICK / PERIOD) + 1):  # A waiting cmd_vel would end the goal.
        rig.tick()
    rig.goal.publish(goal)


def _reversals(rig: Lockstep, rng: Generator) -> None:
    velocity = 50.0 * rng.choice([-1, 1], 3)
    rig.drive = lambda: rig.send(velocity * (-1) ** round(rig.now / ros.PLANNER_TICK))


FAULTS = {
    "planner_killed": MotionFault(_planner_killed, STANDS),
    "planner_frozen": MotionFault(_planner_frozen, STANDS),
    "planner_slowed": MotionFault(_planner_slowed, EITHER),
    "planner_restarted": MotionFault(_planner_restarted, EITHER),
    "commands_lost": MotionFault(_commands_lost, STANDS),
    "gamepad_lost": MotionFault(_gamepad_lost, STANDS),
    "odometry_lost": MotionFault(_odometry_lost, GOES_ON),
    "odometry_jumps": MotionFault(_odometry_jumps, GOES_ON),
    "nan_references": MotionFault(_spoiled(np.nan), STANDS),
    "huge_references": MotionFault(_spoiled(1e30), STANDS),
    "wrong_size_references": MotionFault(_wrong_size, STANDS),
    "duplicated_references": MotionFault(_duplicated, GOES_ON),
    "reordered_references": MotionFault(_reordered, EITHER),
    "dropped_references": MotionFault(_dropped, EITHER),
    "clock_jumps": MotionFault(_clock_jumps, STANDS),
    "command_flood": MotionFault(_flood, GOES_ON),
    "absurd_speed": MotionFault(_absurd_speed, GOES_ON),
    "far_goal": MotionFault(_far_goal, GOES_ON),
    "reversals": MotionFault(_reversals, UPRIGHT),
}
