"""The bridge's end of the link to a real robot's motors, and of the line to its watchdog."""

import json
import os
import socket
import struct
import subprocess
import sys
import time
from collections import deque
from dataclasses import asdict, dataclass

from rclpy.node import Node
from unitree_hg.msg import LowCmd, LowState

from g1_model import ros

# The first byte of what the bridge tells the watchdog at a tick. A LowCmd goes as it is.
LOW_CMD, IDLE, STREAMING, STREAM_DAMPING = b"\0", b"i", b"s", b"d"
# While streaming: that byte and the steady clock, s. The tracker's handover follows.
STREAM_HEADER = struct.Struct("<cd")
# The watchdog's answer: LowCmds a second, and their 99th percentile and longest gap, ms.
PACE = struct.Struct("<3f")
_RIVAL_MEMORY = 0.5  # s for which another writer counts after its last LowCmd


def streaming(handover: bytes) -> bytes:
    """The message of a tick at which a stream's controller drives the robot."""
    return STREAM_HEADER.pack(STREAMING, time.monotonic()) + handover


@dataclass(frozen=True)
class WatchdogCfg:
    """What the watchdog is told as it starts.

    Attributes:
        bridge: The bridge's process id.
        timeout: s of silence after which the bridge counts as frozen.
        prefix: What goes before the robot's topics: nothing, unless it is a stand-in.
        namespace: The stack's ROS namespace.
        joy_layout: The gamepad.
        state: The fields of `BridgeState` that never change.
        sonic: The arguments of `SonicLink` under a streaming tracker, or else None.
    """

    bridge: int
    timeout: float
    prefix: str
    namespace: str
    joy_layout: str
    state: dict[str, object]
    sonic: dict[str, str] | None


class Link:
    """Reads LowState, and hands each command to a watchdog process that repeats it at 500 Hz.

    The watchdog is this process's child, so the bridge cannot run without one, and their socket
    closes the moment that either dies. If the watchdog does, commands go out from here at 50 Hz.

    Attributes:
        pace: What the watchdog last said of its LowCmds, for /diagnostics.
    """

    def __init__(self, node: Node, cfg: WatchdogCfg) -> None:
        self.pace: dict[str, object] = {}
        self._cfg = cfg
        latest = ros.best_effort(1)
        self._states = ros.Inbox(node, LowState, cfg.prefix + ros.LOW_STATE_TOPIC, latest, raw=True)
        self._heard = ros.Inbox(node, LowCmd, cfg.prefix + ros.LOW_CMD_TOPIC, latest, raw=True)
        # It is also the sign by which a simulation knows to keep away.
        self._fallback = node.create_publisher(LowCmd, cfg.prefix + ros.LOW_CMD_TOPIC, 1)
        self._last_state = b""
        self._own_crcs: deque[bytes] = deque(maxlen=100)
        self._listening_until = time.monotonic() + ros.DISCOVERY_TIME
        self._rival_until, self._lost = 0.0, False
        self._silence: float | None = None  # None until the watchdog has started.
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._line.send(json.dumps(asdict(cfg)).encode())
        self._line.setblocking(False)
        with theirs:
            self._watchdog = subprocess.Popen(
                [sys.executable, "-m", "g1_tracking_bridge.watchdog"],
                stdin=theirs.fileno(),
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
                start_new_session=True,  # What is sent to the bridge's group must not end it.
            )

    @property
    def has_rival(self) -> bool:
        """Whether something else is writing LowCmd."""
        return time.monotonic() < self._rival_until

    @property
    def obstacle(self) -> str:
        """Why the robot must not be driven through this link, or ""."""
        if self._lost:
            return "the watchdog has ended; hang the robot and start the stack again"
        # Under a streaming tracker its controller is meant to be the writer.
        if self.has_rival and self._cfg.sonic is None:
            return (
                "something else is writing LowCmd; if it is Unitree's controller, "
                f"hang the robot and call {ros.RELEASE_SERVICE}"
            )
        if self._silence is None or time.monotonic() < self._listening_until:
            return "the link is starting"
        return ""

    def receive(self) -> bytes | None:
        """The newest LowState, or None if there is none or it only repeats the last."""
        heard = self._heard.latest()
        if heard and heard[-4:] not in self._own_crcs:
            self._rival_until = time.monotonic() + _RIVAL_MEMORY
        data = self._states.latest()
        if data is None or data == self._last_state:
            return None
        self._last_state = data
        return data

    def send(self, message: bytes, period: float) -> None:
        """Pass on a tick's LowCmd, `IDLE`, `STREAM_DAMPING` or a `streaming` message."""
        if not self._lost and not self._exchange(message, period):
            self._lost = True
            self._watchdog.kill()  # Were it only frozen, it would wake and repeat an old command.
        if message.startswith(LOW_CMD) and self._lost:
            self.write(message)
        elif message.startswith(LOW_CMD):
            self._own_crcs.append(message[-4:])

    def write(self, command: bytes) -> None:
        """Send a LowCmd once, from this process."""
        self._own_crcs.append(command[-4:])
        self._fallback.publish(command)

    def close(self) -> None:
        """Hang up, and wait for the watchdog, which takes over unless the last word was `IDLE`."""
        self._line.close()
        self._watchdog.wait()

    def _exchange(self, message: bytes, period: float) -> bool:
        """Read the watchdog's answers and send it `message`. Return whether it is still there."""
        try:
            while answer := self._line.recv(PACE.size):
                self._silence = 0.0
                names = "lowcmd_hz", "lowcmd_gap_p99_ms", "lowcmd_gap_max_ms"
                self.pace = {n: f"{v:.1f}" for n, v in zip(names, PACE.unpack(answer), strict=True)}
            return False
        except BlockingIOError:
            if self._silence is None:
                return True
        except OSError:
            return False
        self._silence += period
        try:
            self._line.send(message)
        except BlockingIOError:  # It is behind, and its silence will tell for how long.
            pass
        except OSError:
            return False
        return self._silence <= self._cfg.timeout
