"""Our raw bytes against rclpy's serialisation of real unitree_hg messages."""

import numpy as np
from rclpy.serialization import deserialize_message, serialize_message
from unitree_hg import msg

from g1_model.unitree import LowCmd, LowState

INDEX = np.arange(29)


def assert_same_bytes(ours, theirs):
    """They are equal, except that rclpy may leave anything in the padding, which we zero."""
    ours, theirs = np.frombuffer(ours, np.uint8), np.frombuffer(theirs, np.uint8)
    assert len(ours) == len(theirs)
    assert (ours == theirs)[ours != 0].all()


def test_low_cmd():
    """A LowCmd built field by field, with Unitree's own CRC, has our bytes."""
    law = {
        "q": (INDEX - 14) / 16,
        "dq": INDEX / 32,
        "tau": -1 - INDEX / 8,
        "kp": 40.0 + INDEX,
        "kd": 1 + INDEX / 4,
    }
    message = msg.LowCmd(mode_machine=5, crc=0x6CAEFF2D)
    for index in INDEX:
        terms = {name: float(values[index]) for name, values in law.items()}
        message.motor_cmd[index] = msg.MotorCmd(mode=1, **terms)
    ours, theirs = LowCmd(5, **law).to_bytes(), serialize_message(message)
    assert_same_bytes(ours, theirs)
    assert deserialize_message(ours, msg.LowCmd) == message
    assert LowCmd.from_bytes(theirs).to_bytes() == ours


def test_low_state():
    """Each value of our LowState lands in its own field of the real message, and comes back."""
    imu = np.split(np.arange(1, 14) / 8, [4, 7, 10])
    ours = LowState(5, 1234, *imu, q=INDEX / 16, dq=INDEX + 100.0, tau=-1.0 - INDEX).to_bytes()
    message = deserialize_message(ours, msg.LowState)
    assert (message.mode_machine, message.tick) == (5, 1234)
    for name, values in zip(("quaternion", "gyroscope", "accelerometer", "rpy"), imu, strict=True):
        assert getattr(message.imu_state, name).tolist() == values.tolist()
    assert [(motor.q, motor.dq, motor.tau_est) for motor in message.motor_state[:29]] == [
        (index / 16, index + 100, -1 - index) for index in INDEX
    ]
    assert_same_bytes(ours, serialize_message(message))
    assert LowState.from_bytes(serialize_message(message)).to_bytes() == ours
