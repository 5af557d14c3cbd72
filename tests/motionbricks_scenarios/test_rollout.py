"""Planner, bridge and simulator together, on the shipped model."""

import numpy as np
import pytest

from g1_model.errors import InputError
from g1_model.pose import ground_pose, wrap_angle
from motionbricks_scenarios import Event, Scenario, random_joystick, rollout
from motionbricks_scenarios.scores import steady_velocities, tracking_error


def test_playback_follows_a_velocity_and_stops():
    """From any start, playback is the reference itself, at the commanded speed."""
    events = (Event(7, velocity=(0, 0, 0)), Event(1, velocity=(0.8, 0, 0.3)))
    run = rollout(Scenario(11, events, start=(500, -3, 2)), "none")
    assert run.qpos.shape == (551, 36) and "kinematic" in run.tracker and not run.faults
    assert ground_pose(run.qpos[0]) == pytest.approx([500, -3, 2])
    assert np.abs(run.qpos - run.reference).max() < 1e-3
    assert steady_velocities(run)[0].error == pytest.approx([0, 0, 0], abs=0.12)
    assert np.ptp(run.qpos[-25:], axis=0).max() < 0.01


def test_a_goal_replaces_a_velocity():
    """The robot ends at the goal, and not where the earlier command would have taken it."""
    run = rollout(Scenario(12, (Event(0, velocity=(0.5, 0, 0)), Event(2, goal=(2, 1.5, 1.57)))))
    x, y, yaw = ground_pose(run.qpos[-1])
    assert np.hypot(x - 2, y - 1.5) < 0.15 and abs(wrap_angle(yaw - 1.57)) < 0.26


def test_runs_repeat():
    """The same scenario and seed give the same run, bit for bit."""
    first, second = (rollout(random_joystick(4), seed=3) for _ in range(2))
    assert np.array_equal(first.qpos, second.qpos)


def test_an_unknown_style_is_refused_at_once():
    """A misspelt style is found before the run, not an hour into it."""
    with pytest.raises(InputError, match=r"events\[0\]: unknown style 'wlak'"):
        rollout(Scenario(3600, (Event(3599, style="wlak"),)))


def test_wbc_survives_the_joystick(wbc_path):
    """A physical minute of random commands has no fall, and no reference is refused."""
    run = rollout(random_joystick(60), f"wbc:{wbc_path}")
    assert not run.fell and not run.faults
    assert 0.02 < tracking_error(run)[0] < 0.4


def test_commands_are_clamped_to_the_trackers_envelope(wbc_path):
    """An absurd command becomes the fastest walk that the tracker has passed."""
    run = rollout(Scenario(6, (Event(0, velocity=(50, 0, 0)),)), f"wbc:{wbc_path}")
    (steady,) = steady_velocities(run)
    assert steady.command.tolist() == [1.2, 0, 0]
    assert steady.measured[0] == pytest.approx(1.2, abs=0.2)


def test_delay_changes_the_physics_repeatably():
    """A physical run repeats exactly, and the scenario's delay reaches the motors."""
    runs = [rollout(Scenario(1, delay=delay)) for delay in (0, 0, 0.02)]
    assert np.array_equal(runs[0].qpos, runs[1].qpos)
    assert not np.array_equal(runs[0].qpos, runs[2].qpos)


def test_a_fall_ends_the_run():
    """A robot that is knocked over gives a run up to its fall."""
    run = rollout(Scenario(10, (Event(1, push=(-8, 0)),)))
    assert run.fell and 1 < run.duration < 3
