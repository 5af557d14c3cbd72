"""The process that writes LowCmd at 500 Hz, and takes over when the bridge dies.

The bridge starts it, with their socket as its standard input. It ignores signals, and ends by
itself once the bridge has gone and the robot has been seen to.
"""

import gc
import json
import os
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import rclpy
from motionbricks_msgs.msg import BridgeState
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger
from unitree_hg.msg import LowCmd, LowState

from g1_model import ros, unitree
from g1_model.errors import InputError
from g1_model.gamepads import LAYOUTS, REMOTE, read_remote
from g1_tracking_bridge import PERIOD, State, load_tracker, trips
from g1_tracking_bridge.buttons import is_emergency
from g1_tracking_bridge.link import (
    IDLE,
    LOW_CMD,
    PACE,
    STREAM_HEADER,
    STREAMING,
    WatchdogCfg,
)
from g1_tracking_bridge.trackers import SonicLink, StreamingTracker

LINK_PERIOD = 0.002  # s between LowCmds
DAMPING_TIME = 2.0  # s for which damping is repeated; the robot is down by then
VIGIL_TIME = 5.0  # s for which a stream's last steps are watched
_MAX_MESSAGE = 65536


class _Stream:
    """A second instance of the bridge's streaming tracker. Call `stop` or `damp` at every tick."""

    def __init__(self, spec: str, link: dict[str, str]) -> None:
        tracker = load_tracker(spec, hardware=SonicLink(**link))
        assert isinstance(tracker, StreamingTracker)
        self._tracker, self._opened, self._stopped = tracker, False, False

    def stop(self, last_words: bytes) -> None:
        """Bring the stream to a stance from where the bridge left it."""
        if not self._stopped and self._open():
            age = time.monotonic() - STREAM_HEADER.unpack_from(last_words)[1]
            self._stopped = self._tracker.take_over(last_words[STREAM_HEADER.size :], age)

    def damp(self) -> None:
        if self._open():
            self._tracker.damp()

    def close(self) -> None:
        if self._opened:
            self._tracker.close()

    def _open(self) -> bool:
        if not self._opened:
            with suppress(InputError):  # A bridge that is still dying holds the port.
                self._tracker.open()
                self._opened = True
        return self._opened


class Watchdog(Node):
    """Repeats the bridge's latest command for as long as the bridge keeps sending them."""

    def __init__(self, line: socket.socket, cfg: WatchdogCfg) -> None:
        super().__init__("watchdog", namespace=cfg.namespace, start_parameter_services=False)
        self._line, self._cfg, self._last = line, cfg, IDLE
        self._commands = self.create_publisher(LowCmd, cfg.prefix + ros.LOW_CMD_TOPIC, 1)
        self._states = self.create_publisher(BridgeState, ros.STATE_TOPIC, ros.LATEST)
        self._pace, self._sent = PACE.pack(0, 0, 0), [time.monotonic()]
        self._stream = _Stream(str(cfg.state["tracker_spec"]), cfg.sonic) if cfg.sonic else None

    def run(self) -> None:
        """Serve the bridge until it has gone, and then see to the robot."""
        cause = self._serve()
        if self._last.startswith(LOW_CMD):
            command = unitree.damping(unitree.LowCmd.from_bytes(self._last).mode_machine).to_bytes()
            self._commands.publish(command)
            self._announce(State.DAMPING, cause)
            for _ in _ticks(LINK_PERIOD, DAMPING_TIME):
                self._commands.publish(command)
        elif self._stream and self._last != IDLE:
            self._end_stream(self._stream, cause)
            self._stream.close()

    def _end_stream(self, stream: _Stream, cause: str) -> None:
        if self._last.startswith(STREAMING):
            stream.stop(self._last)
            self._announce(State.STOPPING, f"{cause}; the watchdog ends the stream in a stance")
            if not (trouble := self._vigil(stream)):
                self._announce(State.READY, f"{cause}; only SONIC's own keys can stop it now")
                return
            cause = f"{cause}, and then {trouble}"
        stream.damp()
        self._announce(State.DAMPING, cause)
        for _ in _ticks(PERIOD, DAMPING_TIME):
            stream.damp()

    def _serve(self) -> str:
        """Repeat the bridge's commands, and return what became of it."""
        silence = 0.0
        self._line.setblocking(False)
        with suppress(OSError):
            self._line.send(self._pace)
        for elapsed in _ticks(LINK_PERIOD, np.inf):
            # A stall of the whole computer is not the bridge's silence.
            silence += min(elapsed, PERIOD)
            try:
                while message := self._line.recv(_MAX_MESSAGE):
                    self._last, silence = message, 0.0
                    with suppress(OSError):
                        self._line.send(self._pace)
                break
            except BlockingIOError:
                pass
            except ConnectionResetError:  # Its last words, if any, come after this.
                continue
            if silence > 1.5 * PERIOD and _is_dying(self._cfg.bridge):
                break
            if self._last != IDLE and silence > self._cfg.timeout:
                if os.getppid() == self._cfg.bridge:
                    os.kill(self._cfg.bridge, signal.SIGKILL)  # It must not wake and carry on.
                return f"the bridge froze for {silence * 1e3:.0f} ms"
            if self._last.startswith(LOW_CMD):
                self._commands.publish(self._last)
                self._count()
            elif len(self._sent) > 1:
                self._pace, self._sent = PACE.pack(0, 0, 0), self._sent[:1]
        return "the bridge died"

    def _count(self) -> None:
        sent = self._sent
        sent.append(time.monotonic())
        if sent[-1] - sent[1] >= 1.0:
            gaps = np.diff(sent[1:])
            gaps.sort()
            p99 = gaps[len(gaps) * 99 // 100]
            self._pace = PACE.pack(1 / gaps.mean(), p99 * 1e3, gaps[-1] * 1e3)
            del sent[1:-1]

    def _vigil(self, stream: _Stream) -> str:
        """Watch the robot come to its stance. Return why it needs damping, or ""."""
        topic, layout = self._cfg.prefix + ros.LOW_STATE_TOPIC, LAYOUTS[self._cfg.joy_layout]
        states = ros.Inbox(self, LowState, topic, ros.best_effort(1), raw=True)
        joys = ros.Inbox(self, Joy, "joy", ros.best_effort(50))
        requests = ros.Requests(self, Trigger, ros.EMERGENCY_STOP_SERVICE)
        for _ in _ticks(PERIOD, VIGIL_TIME):
            stream.stop(self._last)
            pressed = requests.answer(lambda _: Trigger.Response(success=True, message="damping"))
            pressed |= any(is_emergency(layout, joy.buttons) for joy in joys)
            with suppress(InputError):
                sensed = unitree.LowState.from_bytes(states.latest() or b"")
                pressed |= is_emergency(REMOTE, read_remote(sensed.remote)[1])
                if fall := trips.fallen(sensed, None):
                    return fall
            if pressed:
                return "an emergency stop came"
        return ""

    def _announce(self, state: State, reason: str) -> None:
        message = BridgeState(state=state.value, reason=reason, **self._cfg.state)
        message.header.stamp = ros.to_stamp(time.time())
        self._states.publish(message)
        self.get_logger().error(f"{state.value}: {reason}")


def _is_dying(pid: int) -> bool:
    """Whether a process has been killed. Its sockets close only once its memory has been freed."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return True
    status = {name: value for name, _, value in (line.partition(":") for line in lines)}
    pending = int(status["SigPnd"], 16) | int(status["ShdPnd"], 16)
    return bool(pending >> signal.SIGKILL - 1 & 1) or "VmSize" not in status


def _ticks(period: float, duration: float) -> Iterator[float]:
    """Wake every `period` s for `duration` s, and give the time since the last waking."""
    start = due = last = time.monotonic()
    while last < start + duration:
        due = max(due + period, time.monotonic())
        time.sleep(max(0.0, due - time.monotonic()))
        now = time.monotonic()
        yield now - last
        last = now


def main() -> None:
    """Be the watchdog of the bridge that started this process."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    line = socket.socket(fileno=0)
    cfg = WatchdogCfg(**json.loads(line.recv(_MAX_MESSAGE)))
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    watchdog = Watchdog(line, cfg)
    gc.freeze()
    watchdog.run()
    watchdog.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
