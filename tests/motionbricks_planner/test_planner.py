"""Locomotion with the shipped backbone."""

import subprocess
import sys

import numpy as np
import pytest

from g1_model import metrics
from g1_model.errors import InputError
from g1_model.kinematics import standing_pose
from g1_model.pose import heading, rotate_xy
from g1_model.robot import LOWER_LIMITS, SPEED_LIMITS, UPPER_LIMITS
from motionbricks_planner import PlannerCfg, VelocityLimits


def mean_velocity(motion):
    """Forward, left and yaw rate."""
    yaw = np.unwrap(heading(motion.qpos))
    steps = rotate_xy(np.diff(motion.qpos[:, :2], axis=0), -(yaw[1:] + yaw[:-1]) / 2)
    return np.append(steps.mean(axis=0), np.polyfit(np.arange(len(yaw)), yaw, 1)[0]) * motion.fps


@pytest.mark.parametrize(
    "command",
    [
        (0.1, 0, 0),
        (0.7, 0, 0),
        (-0.6, 0, 0),
        (0, 0.4, 0),
        (0, 0, 0.1),
        (0, 0, -1.2),
        (1, -0.3, 0.8),
    ],
)
def test_it_walks_as_commanded_and_stops_in_an_even_stance(driver, command):
    """The speed is right, the feet step without skating, and the end is still."""
    driver.run(1.5, command)
    walk = driver.run(5, command)
    np.testing.assert_allclose(mean_velocity(walk), command, atol=0.05)
    assert metrics.skate(walk) < 0.015
    assert metrics.clearance(walk) > 0.04
    assert metrics.penetration(walk) < 0.005
    driver.run(2.5, (0, 0, 0))
    rest = driver.run(1, (0, 0, 0)).qpos
    assert np.ptp(rest, axis=0).max() < 1e-9
    assert metrics.stance_error(rest[-1]) < 0.03


def test_it_runs(driver):
    """2.5 m/s is reached from a stance."""
    driver.run(2.5, (2.5, 0, 0))
    np.testing.assert_allclose(mean_velocity(driver.run(4, (2.5, 0, 0))), [2.5, 0, 0], atol=0.1)


def test_a_stick_that_changes_at_every_tick_gives_safe_motion(driver):
    """Under random commands the joints keep their limits, and the legs stay apart."""
    rng, stick = np.random.default_rng(3), np.zeros(3)

    def wander():
        if rng.random() < 0.1:
            stick[:] = rng.uniform([-0.8, -0.5, -1.5], [1.3, 0.5, 1.5]) * (rng.random() < 0.8)
        return stick * rng.uniform(0.8, 1.2, 3)

    motion = driver.run(40, wander)
    joints = motion.qpos[:, 7:]
    assert ((joints >= LOWER_LIMITS - 1e-9) & (joints <= UPPER_LIMITS + 1e-9)).all()
    assert (np.abs(np.diff(joints, axis=0)) * 30 < SPEED_LIMITS).all()
    assert metrics.leg_gap(motion.qpos).min() > 0
    assert metrics.skate(motion) < 0.02


def test_a_replan_leaves_no_seam(driver):
    """The next 0.1 s never changes, and the frame after it hardly does."""
    driver.run(2, (1, 0, 0))
    for command in [(-0.6, 0, 0), (0, 0.4, 1), (0, 0, 0), (1.2, 0, -1)] * 3:
        before, times = driver.reference, driver.now + np.arange(5) / 30
        driver.run(0.1, command)
        change = np.abs(driver.reference.sample(times) - before.sample(times))
        assert change[:4].max() < 1e-9
        assert change[4, :3].max() < 0.005
        assert change[4, 7:].max() < 0.1
        assert driver.reference.end - times[0] >= 1.3
        driver.run(0.4, command)


def test_a_steady_command_does_not_replan_at_every_tick(driver, monkeypatch):
    """The networks run only when the buffer is low, and not at all in a stance."""
    backbone, calls = driver.planner.backbone, []
    generate = backbone.generate
    monkeypatch.setattr(backbone, "generate", lambda *args: calls.append(1) or generate(*args))
    driver.run(2, (0, 0, 0))
    assert not calls
    driver.run(6, (0.6, 0, 0))
    assert 10 <= len(calls) <= 25


def test_a_command_that_is_not_repeated_expires(driver):
    """The robot is standing 2.5 s after the last command."""
    driver.run(2, (1, 0, 0))
    assert np.ptp(driver.run(2.5).qpos[:, 0]) > 0.5
    assert np.ptp(driver.run(1).qpos, axis=0).max() < 1e-9


def test_excessive_commands_are_clamped(make_driver):
    """The settings' limits hold."""
    driver = make_driver(PlannerCfg(VelocityLimits(0.5, 0.2, 0.1, 0.3)))
    driver.run(1.5, (1e9, -50, 7))
    np.testing.assert_allclose(
        mean_velocity(driver.run(4, (1e9, -50, 7))), [0.5, -0.1, 0.3], atol=0.05
    )


@pytest.mark.parametrize("command", [(np.nan, 0, 0), (0, np.inf, 0), (1, 2), "fast"])
def test_bad_commands_are_refused(driver, command):
    """The error names the velocity, and the robot does not move."""
    with pytest.raises(InputError, match="velocity"):
        driver.planner.set_velocity(command, 0)
    np.testing.assert_allclose(driver.run(1).qpos[-1, :2], 0, atol=1e-9)


@pytest.mark.parametrize("jump", [-50, 600])
def test_a_jump_of_the_clock_ends_in_a_stance_where_the_robot_is(driver, jump):
    """The planner does not carry on mid-stride when the bridge has long stopped."""
    driver.run(2, (1, 0, 0))
    driver.ticks += jump
    driver.planner.observe_odometry((3, 1, 0.5), driver.now)
    motion = driver.run(1, odometry=False)
    assert (
        metrics.link_errors(motion.qpos, np.tile(standing_pose((3, 1, 0.5)), (30, 1))).max() < 0.02
    )


def test_the_planner_imports_neither_torch_nor_ros():
    """It runs on a robot without the training extra."""
    program = (
        "import sys; from motionbricks_planner import *; p = Planner(Backbone.load()); "
        "p.set_velocity((1, 0, 0), 0); p.tick(0); "
        "sys.exit(bool({'torch', 'rclpy'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
