"""The built-in tracker: what it is told, and the shipped policy on the standard plant."""

from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest

from g1_model.errors import InputError
from g1_model.kinematics import sole_points, standing_pose
from g1_model.pose import ground_pose, placed, root_rotation
from g1_model.reference import Reference
from g1_model.robot import MODEL
from g1_sim import Simulator
from g1_tracking_bridge import PERIOD, Bridge, State, load_tracker
from g1_tracking_bridge.trackers.builtin import MODEL_DIR, POLICY_FILE
from g1_tracking_bridge.trackers.builtin_cues import CUE, GRAVITY, Cues
from motionbricks_planner import Backbone, Planner
from motionbricks_scenarios import Event, Scenario, random_joystick, rollout
from motionbricks_scenarios.scores import steady_velocities, tracking_error


def cues_of(qpos, times):
    return Cues(Reference(0, qpos, np.ones((len(qpos), 4)))).at(np.array(times))


def test_cues_are_in_the_heading_frame():
    """On a circle the reference moves forward and turns left, wherever it is; its end is held."""
    yaw = np.arange(200) / 30
    qpos = np.array([standing_pose((0.8 * np.sin(a), -0.8 * np.cos(a), a)) for a in yaw])
    cues = cues_of(qpos, [0.5, 3.14, 5.0, 60.0])
    assert np.allclose(cues[:3, CUE["velocity"]], [0.8, 0, 0], atol=0.01)
    assert np.allclose(cues[:3, CUE["spin"]], [0, 0, 1], atol=0.01)
    assert not cues[3, CUE["velocity"]].any()
    assert np.allclose(cues_of(placed(qpos, (500, -3, 2)), [0.5, 3.14, 5.0, 60.0]), cues)


def test_cues_are_kept_only_while_the_reference_is_the_same():
    """Its rest, or that with the end held, is covered. Anything moved, cut or changed is not."""
    qpos = np.array([standing_pose((x, 0, 0)) for x in np.arange(20) / 30])
    cues = Cues(Reference(1, qpos, np.ones((20, 4))))

    def covers(start, rows):
        return cues.cover(Reference(start, rows, np.ones((len(rows), 4))))

    assert covers(1.1, qpos[3:]) and covers(1.1, qpos[[*range(3, 20), 19, 19]])
    assert not any([covers(1.11, qpos[3:]), covers(1.2, qpos[3:]), covers(1.1, qpos[3:-1])])
    assert not covers(1.1, placed(qpos[3:], (0, 1e-6, 0))) and not covers(0.9, qpos)


def test_gravity_torques_are_pinocchios():
    """The feed-forward holds the limbs up in any pose of a tilted robot."""
    pose = standing_pose((1, 2, 3)) + np.random.default_rng(0).normal(0, 0.3, 36)
    pose[3:7] /= np.linalg.norm(pose[3:7])
    model = MODEL.copy()
    model.gravity.linear = root_rotation(pose).inv().apply([0, 0, -GRAVITY])
    expected = pin.computeGeneralizedGravity(model, model.createData(), pose[7:])
    assert cues_of(np.array([pose, pose]), [0])[0, CUE["torques"]] == pytest.approx(expected)


def test_another_format_version_is_refused(tmp_path):
    """A policy whose observations may mean something else never drives the motors."""
    policy = (MODEL_DIR / POLICY_FILE).read_bytes()
    newer = policy.replace(b"format_version\x12\x011", b"format_version\x12\x019")
    (tmp_path / POLICY_FILE).write_bytes(newer)
    with pytest.raises(InputError, match="has format version 9"):
        load_tracker(f"builtin:{tmp_path}")


@pytest.mark.parametrize("delay", [0.0, 0.04])
def test_it_stands_without_stepping(delay):
    """With nothing to do, no foot lifts and the pelvis comes to rest."""
    run = rollout(Scenario(8, delay=delay), "builtin")
    assert np.ptp(sole_points(run.qpos), axis=0).max() < 0.005
    assert np.ptp(run.qpos[-100:, :3], axis=0).max() < 0.003


def test_it_follows_the_joystick_through_pushes():
    """Twenty seconds of random commands, late and pushed from all sides, are followed closely."""
    scenario = random_joystick(20, seed=2, delay=0.02)
    pushes = [Event(t, push=(0.4 * np.cos(t), 0.4 * np.sin(t))) for t in range(4, 20, 4)]
    run = rollout(replace(scenario, events=(*scenario.events, *pushes)), "builtin")
    assert not run.fell and not run.faults
    assert 0.02 < tracking_error(run)[0] < 0.15


def test_it_keeps_the_envelopes_top_speed():
    """An absurd command becomes the fastest that has been validated, and that speed is kept."""
    run = rollout(Scenario(6, (Event(0, velocity=(50, 0, 0)),), delay=0.02), "builtin")
    (steady,) = steady_velocities(run)
    assert steady.command.tolist() == [load_tracker("builtin").envelope.forward, 0, 0]
    assert steady.measured == pytest.approx(steady.command, abs=0.1)


def test_it_reaches_a_goal_in_a_style():
    """Crouching, the physical robot ends within 5 cm and 15 degrees."""
    events = Event(0, style="crouch"), Event(1, goal=(1, 0.5, 1))
    run = rollout(Scenario(12, events, delay=0.02), "builtin")
    miss = ground_pose(run.qpos[-1]) - (1, 0.5, 1)
    assert np.hypot(*miss[:2]) < 0.05 and abs(miss[2]) < 0.26 and run.qpos[-1, 2] < 0.65


@pytest.mark.parametrize("lifetime", [2.0, 2.2, 2.4])
def test_it_stops_without_planner_or_odometry(lifetime):
    """When the planner dies at top speed, the robot comes to a still stance on its own senses."""
    simulator, bridge = Simulator(delay=0.02), Bridge(load_tracker("builtin"))
    planner = Planner(Backbone.load())
    for tick in range(round((lifetime + 4) / PERIOD)):
        now = simulator.time
        simulator.command(bridge.tick(simulator.low_state(), now))
        if tick % 5 == 0 and now < lifetime:
            planner.set_velocity((bridge.tracker.envelope.forward, 0, 0), now)
            bridge.submit(planner.tick(now), now)
        simulator.step(PERIOD)
    assert bridge.state is State.READY
    assert simulator.qpos[0] > 1.5 and simulator.qpos[2] > 0.7
    assert np.abs(simulator.twist).max() < 0.05
