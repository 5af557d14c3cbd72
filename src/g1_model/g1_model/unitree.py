"""The G1's motors, and Unitree's `unitree_hg` LowState and LowCmd as serialised bytes.

The bytes are little-endian CDR with its four-byte header: what a raw rclpy subscription gives and
`publish` takes. Python message objects are too slow for the robot's 500 Hz.
"""

import zlib
from dataclasses import dataclass, field

import numpy as np

from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.robot import JOINT_COUNT

# The kind of drive in each joint. 0: 7520-14, 1: 7520-22, 2: a pair of 5020s, 3: 5020, 4: 4010.
MOTOR_KINDS = np.array([0, 1, 0, 1, 2, 2] * 2 + [0, 2, 2] + [3, 3, 3, 3, 3, 4, 4] * 2)
# [29] kg m^2: the rotor's inertia as the joint feels it.
ARMATURES = np.array([0.01017752, 0.025101925, 0.00721945, 0.003609725, 0.00425])[MOTOR_KINDS]
TORQUE_LIMITS = np.array([88.0, 139.0, 50.0, 25.0, 5.0])[MOTOR_KINDS]  # [29] N m
# The customary gains: each rotor alone rings at 10 Hz, with a damping ratio of 2.
STIFFNESS = ARMATURES * (20 * np.pi) ** 2  # [29] N m/rad
DAMPING = 4 * ARMATURES * 20 * np.pi  # [29] N m s/rad

_SLOTS = 35  # A message has room for this many motors; the G1 uses the first 29.
_CDR_HEADER = b"\x00\x01\x00\x00"
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def crc32(words: bytes) -> int:
    """Unitree's CRC of little-endian 32-bit words: zlib's, with every bit order reversed."""
    swapped = np.frombuffer(words, "<u4").byteswap().tobytes()
    crc = zlib.crc32(swapped.translate(_REVERSED_BITS)) ^ 0xFFFFFFFF
    return int.from_bytes(crc.to_bytes(4, "little").translate(_REVERSED_BITS), "big")


def _set_all_bits(records: Array) -> None:
    """Set every bit of every field, and none of the padding."""
    if records.dtype.names is None:
        records.view(f"i{records.itemsize}")[...] = -1
    for name in records.dtype.names or ():
        _set_all_bits(records[name])


class _Layout:
    """A message as the C struct that its CRC covers, and as CDR.

    The two differ in one place: CDR does not align the array of motors, so the first motor's
    `mode` moves into the padding before it, and what follows moves up by one word.
    """

    def __init__(self, name: str, fields: list[tuple[object, ...]]) -> None:
        self.name = name
        self.dtype = np.dtype([*fields, ("reserve", "<u4", 4), ("crc", "<u4")], align=True)
        self._motors = self.dtype.fields["motors"][1]  # type: ignore[index]
        # Senders leave the padding undefined, and the CRC takes it as zero.
        filled = np.zeros(1, self.dtype)
        _set_all_bits(filled)
        self._mask = filled.view(np.uint8)

    def pack(self, message: Array) -> bytes:
        struct, at = message.tobytes()[:-4], self._motors
        parts = _CDR_HEADER, struct[: at - 2], struct[at : at + 2], struct[at + 4 :]
        return b"".join(parts) + crc32(struct).to_bytes(4, "little")

    def unpack(self, data: bytes) -> Array:
        size, at = self.dtype.itemsize, self._motors + len(_CDR_HEADER)
        if len(data) != size or data[:2] != _CDR_HEADER[:2]:
            raise InputError(
                f"{self.name} has {len(data)} bytes and begins {data[:2].hex()!r}; "
                f"expected unitree_hg's {size} bytes of little-endian CDR, which begin '0001'"
            )
        struct = np.frombuffer(data[4:at] + data[at - 2 : at + 2] + data[at:], np.uint8)
        clean = (struct & self._mask).tobytes()
        if crc32(clean[:-4]).to_bytes(4, "little") != clean[-4:]:
            raise InputError(f"{self.name} fails its CRC")
        return np.frombuffer(clean, self.dtype)[0]

    def finite(self, values: Array) -> Array:
        if not np.isfinite(values).all():
            raise InputError(f"{self.name} holds a number that is not finite")
        return values.astype(float)


_LOW_CMD = _Layout(
    "LowCmd",
    [
        ("mode_pr", "u1"),
        ("mode_machine", "u1"),
        # `law` is q, dq, tau, kp, kd.
        ("motors", [("mode", "u1"), ("law", "<f4", 5), ("reserve", "<u4")], _SLOTS),
    ],
)
_MOTOR_STATE = [
    ("mode", "u1"),
    ("motion", "<f4", 4),  # q, dq, ddq, tau_est
    ("temperature", "<i2", 2),
    ("vol", "<f4"),
    ("sensor", "<u4", 2),
    ("motorstate", "<u4"),
    ("reserve", "<u4", 4),
]
_LOW_STATE = _Layout(
    "LowState",
    [
        ("version", "<u4", 2),
        ("mode_pr", "u1"),
        ("mode_machine", "u1"),
        ("tick", "<u4"),
        ("imu", "<f4", 13),  # quaternion, gyroscope, accelerometer, rpy
        ("imu_temperature", "<i2"),
        ("motors", _MOTOR_STATE, _SLOTS),
        ("wireless_remote", "u1", 40),
    ],
)


@dataclass(frozen=True, eq=False)
class LowState:
    """What the robot senses. Fields of the message that are not listed are sent as zero.

    Attributes:
        mode_machine: Which G1 this is. The robot ignores a command that does not echo it.
        tick: The robot's clock, ms, modulo 2**32.
        quaternion: `[4]` wxyz, the pelvis in a Z-up frame with an arbitrary heading.
        gyroscope: `[3]` rad/s in the pelvis frame.
        accelerometer: `[3]` m/s^2 in the pelvis frame; up, at rest.
        rpy: `[3]` the quaternion as roll, pitch and yaw, rad.
        q: `[29]` joint angles, rad.
        dq: `[29]` joint speeds, rad/s.
        tau: `[29]` joint torques, N m.
        temperatures: `[29, 2]` each motor's case and winding, degrees Celsius.
        errors: `[29]` each motor's error code; zero if it has none.
        remote: The 40 bytes of Unitree's remote; zeros if there is none.
    """

    mode_machine: int
    tick: int
    quaternion: Array
    gyroscope: Array
    accelerometer: Array
    rpy: Array
    q: Array
    dq: Array
    tau: Array
    temperatures: Array = field(default_factory=lambda: np.zeros((JOINT_COUNT, 2), int))
    errors: Array = field(default_factory=lambda: np.zeros(JOINT_COUNT, int))
    remote: bytes = bytes(40)

    def to_bytes(self) -> bytes:
        """Serialise, with the CRC."""
        message = np.zeros((), _LOW_STATE.dtype)
        message["mode_machine"], message["tick"] = self.mode_machine, self.tick % 2**32
        imu = self.quaternion, self.gyroscope, self.accelerometer, self.rpy
        message["imu"] = np.concatenate(imu)
        motors = message["motors"][:JOINT_COUNT]
        motors["mode"] = 1
        motion = motors["motion"].T
        motion[0], motion[1], motion[3] = self.q, self.dq, self.tau
        motors["temperature"], motors["motorstate"] = self.temperatures, self.errors
        message["wireless_remote"] = np.frombuffer(self.remote, np.uint8)
        return _LOW_STATE.pack(message)

    @classmethod
    def from_bytes(cls, data: bytes) -> "LowState":
        """Parse; a wrong size, a wrong CRC or a non-finite number raises `InputError`."""
        message = _LOW_STATE.unpack(data)
        imu = _LOW_STATE.finite(message["imu"])
        motors = message["motors"][:JOINT_COUNT]
        q, dq, _, tau = _LOW_STATE.finite(motors["motion"]).T
        rest = motors["temperature"], motors["motorstate"], message["wireless_remote"].tobytes()
        mode_machine, tick = int(message["mode_machine"]), int(message["tick"])
        return cls(mode_machine, tick, imu[:4], imu[4:7], imu[7:10], imu[10:], q, dq, tau, *rest)


@dataclass(frozen=True, eq=False)
class LowCmd:
    """What the motors are to do: torque = tau + kp (q - measured q) + kd (dq - measured dq).

    Each of the five terms is `[29]`, or one number for every joint.

    Attributes:
        mode_machine: The value in the robot's `LowState`.
        q: Target angles, rad.
        dq: Target speeds, rad/s.
        tau: Feed-forward torques, N m.
        kp: Stiffness, N m/rad.
        kd: Damping, N m s/rad.
    """

    mode_machine: int
    q: Array | float = 0.0
    dq: Array | float = 0.0
    tau: Array | float = 0.0
    kp: Array | float = 0.0
    kd: Array | float = 0.0

    def to_bytes(self) -> bytes:
        """Serialise, with the CRC and all 29 motors on."""
        message = np.zeros((), _LOW_CMD.dtype)
        message["mode_machine"] = self.mode_machine
        motors = message["motors"][:JOINT_COUNT]
        motors["mode"] = 1
        law = motors["law"].T
        law[0], law[1], law[2], law[3], law[4] = self.q, self.dq, self.tau, self.kp, self.kd
        return _LOW_CMD.pack(message)

    @classmethod
    def from_bytes(cls, data: bytes) -> "LowCmd":
        """Parse, as `LowState.from_bytes` does. Every term of a motor that is off reads zero."""
        message = _LOW_CMD.unpack(data)
        motors = message["motors"][:JOINT_COUNT]
        law = _LOW_CMD.finite(motors["law"]).T * (motors["mode"] == 1)
        return cls(int(message["mode_machine"]), *law)


def damping(mode_machine: int) -> LowCmd:
    """The command under which the motors only resist motion, and the robot sinks."""
    return LowCmd(mode_machine, kd=DAMPING)
