"""Clips: their transitions, stopping them, and `motionbricks play` in simulation."""

import numpy as np
import pytest

from g1_model import metrics
from g1_model.errors import InputError
from g1_model.kinematics import standing_pose
from g1_model.motion import Motion
from g1_model.pose import ground_pose, placed, seen_from
from motionbricks_bringup.cli import main
from motionbricks_bringup.commands.play import _same_tracker
from motionbricks_planner import Backbone, GoalState, Planner, VelocityLimits
from motionbricks_planner.clip import TRANSITION_FRAMES, Clip, NotStandingError
from motionbricks_scenarios import Event, Scenario, rollout
from motionbricks_scenarios.checks import judge
from motionbricks_scenarios.expectations import Expectations


@pytest.fixture(scope="module")
def walk():
    """2 s cut out of a walk with raised arms, in mid-stride at both ends, somewhere else."""
    events = (Event(0, velocity=(0.8, 0, 0.2), style="zombie"),)
    run = rollout(Scenario(3.5, events, start=(40, -7, 2)), "none")
    return Motion(run.qpos[75:], run.fps)


def test_a_clip_is_played_unchanged_between_two_stances(walk):
    clip, start = Clip.from_motion(walk), np.array([3, 2, -1.0])
    planner = Planner(Backbone.load(), start=start)
    performance = planner.play(clip, 0)
    with pytest.raises(NotStandingError):
        planner.play(clip, 0)
    references = [planner.tick(tick / 10) for tick in range(round(10 * clip.duration) + 4)]
    assert performance.state is GoalState.REACHED and planner.idle
    assert all(1.3 <= reference.end - reference.start <= 2 for reference in references)
    qpos = np.concatenate([reference.qpos[:3] for reference in references])
    played = qpos[TRANSITION_FRAMES - 4 :][: len(clip.qpos)]
    assert played[:, 7:] == pytest.approx(clip.qpos[:, 7:])
    ways = [seen_from(*ground_pose(poses[[0, -1]])) for poses in (played, clip.qpos)]
    assert ways[0] == pytest.approx(ways[1])
    assert 0.1 < seen_from(start, ground_pose(played[0]))[0] < 0.6
    assert metrics.stance_error(qpos[0]) < 0.01 and metrics.stance_error(qpos[-1]) < 0.01
    assert metrics.skate(Motion(qpos)) < 0.02 and metrics.penetration(Motion(qpos)) < 0.005
    assert np.abs(np.diff(qpos[:, 7:], axis=0)).max() < 0.45


@pytest.mark.parametrize("time", [1.0, 2.4])
def test_a_clip_can_be_stopped_under_physics(walk, time):
    events = (Event(0, play=Clip.from_motion(walk)), Event(time, velocity=(0, 0, 0)))
    expect = Expectations(stands_still=True, distance=(0, 0.9 * time))
    scenario = Scenario(time + 3.5, events, delay=0.02, expect=expect)
    assert not [str(check) for check in judge(scenario, rollout(scenario)) if not check.passed]


def test_play_passes_a_walk_and_fails_the_impossible(walk, tmp_path, capsys):
    walk.save(tmp_path / "walk.npz")
    assert main(["play", str(tmp_path / "walk.npz"), "--out", str(tmp_path / "run.npz")]) == 0
    assert np.load(tmp_path / "run.npz")["qpos"][-1, 0] > 1.2
    Motion(walk.qpos, 4 * walk.fps).save(tmp_path / "sprint.npz")
    assert main(["play", str(tmp_path / "sprint.npz")]) == 1
    assert "FAILED in simulation" in capsys.readouterr().out


def test_a_scenario_finds_its_clip_beside_it(walk, tmp_path):
    walk.save(tmp_path / "walk.npz")
    (tmp_path / "s.yaml").write_text("duration: 9\nevents: [{t: 0, play: walk.npz}]")
    assert len(Scenario.load(tmp_path / "s.yaml").events[0].play.qpos) == 61
    np.savetxt(tmp_path / "walk.csv", walk.qpos, delimiter=",", header="x,y,z,w,x,y,z" + ",j" * 29)
    with pytest.raises(InputError, match="stores no rate"):
        Clip.load(tmp_path / "walk.csv")


@pytest.mark.parametrize(
    ("frames", "column", "value", "cause"),
    [
        (slice(20, None), 0, 1.0, "the pelvis jumps at 0.67 s"),
        (20, 10, 3.5, "past its range"),
        (slice(None), 2, 0.3, "does not begin upright"),
        (5, 0, np.nan, "not finite"),
    ],
)
def test_a_clip_that_is_unfit_is_refused(frames, column, value, cause):
    qpos = np.tile(standing_pose(), (30, 1))
    qpos[frames, column] = value
    with pytest.raises(InputError, match=cause):
        Clip(qpos, np.ones((30, 4)))


def test_limits_of_length_and_speed():
    with pytest.raises(InputError, match=r"lasts 601\.00 s"):
        Clip.from_motion(Motion(np.tile(standing_pose(), (602, 1)), 1))
    spin = np.array([placed(standing_pose(), (0, 0, -frame / 30)) for frame in range(200)])
    clip = Clip(spin, np.ones((200, 4)))
    clip.check_within(VelocityLimits(yaw_rate=1))
    with pytest.raises(InputError, match=r"1\.00 yaw_rate"):
        clip.check_within(VelocityLimits(yaw_rate=0.8))


@pytest.mark.parametrize(
    ("given", "spec", "cause"),
    [
        ("none", "builtin", "would prove nothing"),
        (None, "wbc:/a/policy.onnx", "name your copy"),
        (None, "sonic", "sonic:PATH"),
        ("sonic", "sonic", "sonic:PATH"),
    ],
)
def test_a_rehearsal_needs_the_robots_own_tracker(given, spec, cause):
    with pytest.raises(InputError, match=cause):
        _same_tracker(given, spec, "built-in tracker", "robot")
