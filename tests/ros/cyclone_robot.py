"""A motionless G1 on Cyclone DDS, with no ROS and none of the project's code.

It is written from Unitree's IDL. It sends LowState on loopback, holds L1 + Start now and then, and
prints the first LowCmd that it gets.
"""

import json
import os
import struct
import time
from dataclasses import asdict, dataclass

from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.idl import IdlStruct
from cyclonedds.idl.types import array, float32, int16, uint8, uint32
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

LOOPBACK = """<CycloneDDS><Domain>
<General><Interfaces><NetworkInterface name="lo"/></Interfaces>
<AllowMulticast>false</AllowMulticast></General>
<Discovery><ParticipantIndex>auto</ParticipantIndex>
<Peers><Peer address="127.0.0.1"/></Peers></Discovery>
</Domain></CycloneDDS>"""


@dataclass
class MotorCmd(IdlStruct, typename="unitree_hg::msg::dds_::MotorCmd_"):
    mode: uint8
    q: float32
    dq: float32
    tau: float32
    kp: float32
    kd: float32
    reserve: uint32


@dataclass
class LowCmd(IdlStruct, typename="unitree_hg::msg::dds_::LowCmd_"):
    mode_pr: uint8
    mode_machine: uint8
    motor_cmd: array[MotorCmd, 35]
    reserve: array[uint32, 4]
    crc: uint32


@dataclass
class Imu(IdlStruct, typename="unitree_hg::msg::dds_::IMUState_"):
    quaternion: array[float32, 4]
    gyroscope: array[float32, 3]
    accelerometer: array[float32, 3]
    rpy: array[float32, 3]
    temperature: int16


@dataclass
class MotorState(IdlStruct, typename="unitree_hg::msg::dds_::MotorState_"):
    mode: uint8
    q: float32
    dq: float32
    ddq: float32
    tau_est: float32
    temperature: array[int16, 2]
    vol: float32
    sensor: array[uint32, 2]
    motorstate: uint32
    reserve: array[uint32, 4]


@dataclass
class LowState(IdlStruct, typename="unitree_hg::msg::dds_::LowState_"):
    version: array[uint32, 2]
    mode_pr: uint8
    mode_machine: uint8
    tick: uint32
    imu_state: Imu
    motor_state: array[MotorState, 35]
    wireless_remote: array[uint8, 40]
    reserve: array[uint32, 4]
    crc: uint32


def crc(data):
    """Bit by bit, over little-endian words."""
    value = 0xFFFFFFFF
    for (word,) in struct.iter_unpack("<I", data):
        value ^= word
        for _ in range(32):
            value = (value << 1 & 0xFFFFFFFF) ^ (0x04C11DB7 if value >> 31 else 0)
    return value


def low_state(tick, keys):
    motors = [
        MotorState(1, (i - 14) / 64, 0, 0, 0, [30 + i, 70 - i], 0, [0, 0], 0, [0] * 4)
        for i in range(35)
    ]
    remote = bytes([0, 0, keys]).ljust(40, b"\0")
    packed = struct.pack("<8xxB2xI4f40x", 11, tick, 1, 0, 0, 0)
    packed += b"".join(struct.pack("<B3xf12x2h32x", 1, m.q, *m.temperature) for m in motors)
    imu = Imu([1, 0, 0, 0], [0] * 3, [0] * 3, [0] * 3, 0)
    return LowState(
        [0, 0], 0, 11, tick, imu, motors, remote, [0] * 4, crc(packed + remote + bytes(16))
    )


def has_right_crc(command):
    packed = struct.pack("<2B2x", command.mode_pr, command.mode_machine)
    packed += b"".join(struct.pack("<B3x5fI", *asdict(m).values()) for m in command.motor_cmd)
    return crc(packed + bytes(16)) == command.crc


def main():
    number = int(os.environ["ROS_DOMAIN_ID"])
    _domain, participant = Domain(number, LOOPBACK), DomainParticipant(number)
    # Unitree's SDK is older than XCDR2.
    qos = Qos(Policy.DataRepresentation(use_cdrv0_representation=True))
    writer = DataWriter(participant, Topic(participant, "rt/lowstate", LowState), qos)
    reader = DataReader(participant, Topic(participant, "rt/lowcmd", LowCmd), qos)
    states = [low_state(tick, 0b110 if tick >= 4 else 0) for tick in range(8)]
    printed = False
    while True:
        for state in states:
            writer.write(state)
            time.sleep(0.03)
            for command in [] if printed else reader.take():
                seen = {"crc": has_right_crc(command), "machine": command.mode_machine}
                motors = [asdict(motor) for motor in command.motor_cmd]
                print("LOWCMD", json.dumps(seen | {"motors": motors}), flush=True)
                printed = True


if __name__ == "__main__":
    main()
