"""The simulator behaves as a G1 on the other end of LowCmd and LowState."""

import numpy as np
import pytest

from g1_model.errors import InputError
from g1_model.kinematics import standing_pose
from g1_model.robot import STANCE_JOINTS
from g1_model.unitree import DAMPING, STIFFNESS, TORQUE_LIMITS, LowCmd, LowState
from g1_sim import Simulator

STIFF = LowCmd(5, q=STANCE_JOINTS, kp=10 * STIFFNESS, kd=DAMPING).to_bytes()


def sensed(simulator):
    """Its LowState, parsed."""
    return LowState.from_bytes(simulator.low_state())


def test_torque_is_the_explicit_pd_law():
    """At each 2 ms step, torque comes from all five terms and the state before that step."""
    simulator, random = Simulator(), np.random.default_rng(0)
    dq, tau, kp, kd = random.uniform(0.1, 0.8, (4, 29))
    simulator.command(LowCmd(5, 0.3, dq, tau, kp, kd).to_bytes())
    simulator.step(0.02)
    before = sensed(simulator)
    simulator.step(0.002)
    law = tau + kp * (0.3 - before.q) + kd * (dq - before.dq)
    assert sensed(simulator).tau == pytest.approx(law, abs=1e-5)


def test_torque_is_limited():
    """No motor gives more than it has."""
    simulator = Simulator()
    simulator.command(LowCmd(5, tau=1000.0).to_bytes())
    simulator.step(0.002)
    assert np.array_equal(sensed(simulator).tau, TORQUE_LIMITS)


def test_a_limp_robot_falls():
    """Nothing but the motors holds the robot up."""
    simulator = Simulator()
    simulator.command(LowCmd(5).to_bytes())
    simulator.step(2.0)
    assert 0 < simulator.qpos[2] < 0.3


def test_imu_of_a_standing_robot():
    """At rest the IMU reads gravity upwards and the heading, and the tick counts milliseconds."""
    simulator = Simulator((3, -1, 2))
    simulator.command(STIFF)
    simulator.step(4.0)
    state = sensed(simulator)
    assert state.tick == 4000
    assert state.accelerometer == pytest.approx([0, 0, 9.81], abs=0.5)
    assert state.rpy == pytest.approx([0, 0, 2], abs=0.05)
    assert simulator.odometry == pytest.approx([3, -1, 2], abs=0.05)


def test_delay_is_exact():
    """A command reaches the motors after the delay, even in the middle of a `step`."""
    late, prompt = Simulator(delay=0.006), Simulator()
    command = LowCmd(5, tau=1.0).to_bytes()
    late.command(command)
    late.step(0.02)
    prompt.step(0.006)
    prompt.command(command)
    prompt.step(0.014)
    assert np.array_equal(late.qpos, prompt.qpos)


def test_push_is_in_the_world_frame():
    """A push along world Y is forward for a robot that faces that way."""
    simulator = Simulator((0, 0, np.pi / 2))
    simulator.push((0, 0.4))
    assert simulator.twist == pytest.approx([0.4, 0, 0, 0, 0, 0])


def test_playback_takes_the_pose_and_its_speed():
    """Playback has no gravity, and reports the velocity that the poses imply."""
    simulator = Simulator()
    pose = standing_pose((0.02, 0, 0.01))
    pose[2] += 0.01
    simulator.play(pose, 0.02)
    assert np.array_equal(simulator.qpos, pose)
    assert simulator.time == 0.02
    assert simulator.twist == pytest.approx([1, 0, 0.5, 0, 0, 0.5], abs=0.02)


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: Simulator((0, np.nan, 0)), "start"),
        (lambda: Simulator(delay=-0.1), "delay"),
        (lambda: Simulator().command(LowCmd(4).to_bytes()), "mode_machine 4"),
        (lambda: Simulator().step(0.003), "multiple of 0.002"),
        (lambda: Simulator().push((100, 0)), "push"),
        (lambda: Simulator().play(np.zeros(36), 0.02), "quaternion"),
    ],
)
def test_bad_input_is_named(misuse, cause):
    """Bad input is refused with its cause."""
    with pytest.raises(InputError, match=cause):
        misuse()
