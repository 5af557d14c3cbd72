"""Scores and files of runs whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest

from g1_model.kinematics import standing_pose
from g1_model.motion import Motion
from g1_model.pose import rotate_xy
from motionbricks_scenarios import Run, summary
from motionbricks_scenarios.scores import response_times, steady_velocities, tracking_error


@pytest.fixture(scope="module")
def run():
    """From t = 1 s, a robot takes up its command with a time constant of 0.4 s."""
    time = np.arange(500)[:, None] / 50
    command = (time >= 1) * np.array([0.8, 0.2, 1.0])
    velocity = command * (1 - np.exp(-(time - 1) / 0.4))
    yaw = 3 + velocity[:, 2].cumsum() / 50
    path = np.column_stack([rotate_xy(velocity, yaw).cumsum(axis=0) / 50, yaw])
    qpos = np.array([standing_pose(place) for place in path])
    return Run(qpos, qpos.copy(), command, 50, "a label")


def test_velocity_is_measured_in_the_heading_frame(run):
    """A robot that circles through several turns has no error; one asked for more has."""
    (steady,) = steady_velocities(run)
    assert steady.start == 1 and steady.error == pytest.approx([0, 0, 0], abs=0.015)
    (steady,) = steady_velocities(replace(run, command=2 * run.command))
    assert steady.error == pytest.approx([-0.8, -0.2, -1], abs=0.015)


def test_response_is_the_time_constant(run):
    """The response of a first-order lag is its time constant, or infinite if it falls short."""
    assert response_times(run) == pytest.approx([0.4], abs=0.04)
    assert response_times(replace(run, command=2 * run.command)) == [np.inf]


def test_goals_have_no_velocity_scores(run):
    """Nothing is scored against a command that was not given."""
    to_goal = replace(run, command=run.command * np.nan)
    assert not steady_velocities(to_goal) and not response_times(to_goal)


def test_tracking_error(run):
    """A drift of 0.1 m/s and a joint offset of 0.05 rad are reported as that."""
    qpos = run.qpos.copy()
    qpos[:, 1] += 0.1 * np.arange(500) / 50
    qpos[:, 7:] -= 0.05
    assert tracking_error(replace(run, qpos=qpos)) == pytest.approx((0.1, 0.05))


@pytest.mark.parametrize(("drop", "tilt", "fell"), [(0.29, 0.99, 0), (0.31, 0, 1), (0, 1.01, 1)])
def test_what_counts_as_a_fall(run, drop, tilt, fell):
    """A fall is a pelvis 0.3 m below the reference's, or tilted 1 rad beyond it."""
    qpos = run.qpos.copy()
    qpos[-1, 2:7] = qpos[-1, 2] - drop, np.cos(tilt / 2), np.sin(tilt / 2), 0, 0
    assert replace(run, qpos=qpos).fell == fell
    assert ("FELL" in summary(replace(run, qpos=qpos))) == fell


def test_a_run_is_a_motion_file(run, tmp_path):
    """The file loads as a motion, and holds the reference and the tracker with no pickle."""
    replace(run, reference=run.qpos[::-1]).save(tmp_path / "run.npz")
    assert np.array_equal(Motion.load(tmp_path / "run.npz").qpos, run.qpos)
    with np.load(tmp_path / "run.npz") as file:
        assert np.array_equal(file["reference"], run.qpos[::-1])
        assert (file["fps"], file["tracker"]) == (50, "a label")
