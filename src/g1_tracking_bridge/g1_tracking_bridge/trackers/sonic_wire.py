"""The messages of NVIDIA's `gear_sonic_deploy`, as bytes. Each follows its topic in one part."""

import json
import math
from dataclasses import dataclass

import msgpack
import numpy as np

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.isaaclab import TO_ISAACLAB
from g1_model.robot import JOINT_COUNT

# To SONIC, and from it. It publishes its configuration every 2 s, and its state while it runs.
POSE, COMMAND = b"pose", b"command"
CONFIG, STATE = b"robot_config", b"g1_debug"

ROW_TIME = 0.02  # s. SONIC takes one row at each of its ticks, and never resamples.
WINDOW = 46  # Rows that its encoder spans. It holds still unless it has more than that.

_HEADER_BYTES = 1280
_DTYPES = {"f32": "<f4", "i64": "<i8", "u8": "u1"}


@dataclass(frozen=True, eq=False)
class Rows:
    """A reference as SONIC takes it. It has no position.

    Attributes:
        joints: `[N, 29]` rad, in Unitree's order.
        speeds: `[N, 29]` rad/s.
        quaternions: `[N, 4]` wxyz, the pelvis in a Z-up frame.
    """

    joints: Array
    speeds: Array
    quaternions: Array


@dataclass(frozen=True, eq=False)
class Report:
    """What the stream needs of a `g1_debug` message.

    Attributes:
        target: `[29]` the joints of the row in use, rad, in Unitree's order.
        temperatures: `[29, 2]` degrees Celsius.
        anchor: The IMU's quaternion when SONIC last aligned its heading; empty before that.
    """

    target: Array
    temperatures: Array
    anchor: tuple[float, ...]

    def to_bytes(self) -> bytes:
        """Serialise these fields as SONIC does."""
        fields = {
            "body_q_target": self.target.tolist(),
            "motor_temperature": self.temperatures.ravel().tolist(),
            "init_base_quat": self.anchor,
        }
        return bytes(msgpack.packb(fields))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Report":
        """Parse, or raise `InputError`."""
        try:
            fields = msgpack.unpackb(data)
            target, temperatures = fields["body_q_target"], fields["motor_temperature"]
            anchor = fields.get("init_base_quat", [])
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"it is not SONIC's g1_debug: {error!r}") from error
        return cls(
            finite_array(target, (JOINT_COUNT,), "body_q_target"),
            finite_array(temperatures, (2 * JOINT_COUNT,), "motor_temperature").reshape(-1, 2),
            tuple(finite_array(anchor, (None,), "init_base_quat").tolist()),
        )


def pose_message(first: int, rows: Rows) -> bytes:
    """Rows numbered from `first`. SONIC checks nothing, so bad ones raise `InputError` here."""
    count = len(rows.joints)
    joints = finite_array(rows.joints, (count, JOINT_COUNT), "joint_pos")
    speeds = finite_array(rows.speeds, (count, JOINT_COUNT), "joint_vel")
    return _pack(
        joint_pos=("f32", joints[:, TO_ISAACLAB]),
        joint_vel=("f32", speeds[:, TO_ISAACLAB]),
        body_quat=("f32", finite_array(rows.quaternions, (count, 4), "body_quat")),
        frame_index=("i64", first + np.arange(count)),
    )


def command_message(*, start: bool = False, stop: bool = False, planner: bool = False) -> bytes:
    """An order: `start` the policy, `stop` (damp and exit), use its own `planner` or the stream."""
    flags = {"start": start, "stop": stop, "planner": planner}
    return _pack(**{name: ("u8", np.array([flag])) for name, flag in flags.items()})


def unpack(message: bytes) -> dict[str, Array]:
    """The arrays of a pose or a command, by name."""
    arrays, offset = {}, _HEADER_BYTES
    for field in json.loads(message[:_HEADER_BYTES].rstrip(b"\0"))["fields"]:
        array = np.frombuffer(message, _DTYPES[field["dtype"]], math.prod(field["shape"]), offset)
        arrays[field["name"]] = array.reshape(field["shape"])
        offset += array.nbytes
    return arrays


def _pack(**arrays: tuple[str, Array]) -> bytes:
    fields = [
        {"name": name, "dtype": dtype, "shape": array.shape}
        for name, (dtype, array) in arrays.items()
    ]
    header = {"v": 1, "endian": "le", "count": 1, "fields": fields}
    text = json.dumps(header, separators=(",", ":")).encode().ljust(_HEADER_BYTES, b"\0")
    return text + b"".join(
        array.astype(_DTYPES[dtype]).tobytes() for dtype, array in arrays.values()
    )
