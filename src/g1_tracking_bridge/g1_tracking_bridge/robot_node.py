"""The bridge for a real G1."""

import gc
import os
import signal
import stat
import time
from contextlib import suppress
from dataclasses import asdict

from g1_model import ros, unitree
from g1_model.errors import InputError
from g1_tracking_bridge import PERIOD, Bridge, State, farewell, load_tracker
from g1_tracking_bridge.base_node import BridgeNode
from g1_tracking_bridge.bridge import STATE_TIMEOUT
from g1_tracking_bridge.link import IDLE, STREAM_DAMPING, Link, WatchdogCfg, streaming
from g1_tracking_bridge.release import MotionSwitcher
from g1_tracking_bridge.trackers import SonicLink, StreamingTracker

WATCHDOG_TIMEOUT = 0.2  # s
LET_GO_AFTER = 20.0  # s
MAX_LET_GO_AFTER = 600.0  # s


class RobotBridgeNode(BridgeNode):
    """Ticks at 50 Hz on the steady clock, and ends only by way of a `Farewell`."""

    def __init__(self) -> None:
        super().__init__("bridge")
        _never_wait_for_the_log()
        if self.get_parameter("use_sim_time").value:
            raise InputError("parameter use_sim_time is true, but this bridge drives a real robot")
        read, default = self.parameter, SonicLink()
        spec = read("tracker", "sonic", "As for the simulation, but never none.")
        sonic = SonicLink(
            stream=read("sonic_stream", default.stream, "Where the stream is bound."),
            feedback=read("sonic_feedback", default.feedback, "Where SONIC's feedback is."),
        )
        stand_in = read("stand_in", False, "Drive the stand-in robot, and not a real one.")
        self._let_go_after = read(
            "let_go_after",
            LET_GO_AFTER,
            "Standing before damping at exit, s.",
            (0, MAX_LET_GO_AFTER),
        )
        state_timeout = read(
            "state_timeout", STATE_TIMEOUT, "A stale LowState's age, s.", (0.03, 10)
        )
        timeout = read(
            "watchdog_timeout", WATCHDOG_TIMEOUT, "Silence of a frozen bridge, s.", (0.05, 10)
        )
        tracker = load_tracker(spec, hardware=sonic)
        self.attach(Bridge(tracker, hardware=True, state_timeout=state_timeout), spec, "legs")

        self._stream = tracker if isinstance(tracker, StreamingTracker) else None
        if self._stream and stand_in and _ports(sonic) & _ports(default):
            raise InputError(
                "a stand-in must not use SONIC's own ports; set sonic_stream and sonic_feedback"
            )
        if self._stream:
            self._stream.open()
        prefix = ros.STAND_IN_PREFIX if stand_in else ""
        self._switcher = MotionSwitcher(self, prefix)
        self.offer(ros.RELEASE_SERVICE, self._release)
        fixed = {
            name: getattr(self.status, name) for name in ("tracker", "tracker_spec", "stack_id")
        }
        cfg = WatchdogCfg(
            bridge=os.getpid(),
            timeout=timeout,
            prefix=prefix,
            namespace=self.get_namespace(),
            joy_layout=self.joy_layout,
            state=fixed,
            sonic=asdict(sonic) if self._stream else None,
        )
        self._link = Link(self, cfg)
        self._driving = self._hung_up = False
        self._farewell: farewell.Farewell | None = None
        self._due = self._ticked = time.monotonic()

    def spin(self) -> None:
        """Run until a signal, and the robot has been seen to."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        gc.freeze()  # A full collection over all that is imported takes several ticks.
        try:
            super().spin()
        finally:
            if self._stream:
                self._stream.close()
            self._link.close()

    def step(self) -> None:
        """Wait for the next tick, and make it."""
        self._due = max(self._due + PERIOD, time.monotonic())
        time.sleep(max(0.0, self._due - time.monotonic()))
        steady, now = time.monotonic(), time.time()
        elapsed, self._ticked = steady - self._ticked, steady
        bridge, link = self.bridge, self._link
        data = link.receive()
        bridge.obstacle = farewell.REASON if self._farewell else link.obstacle
        if self._hung_up:
            self._hung_up = False
            bridge.stop("the terminal was closed")
        link.send(self._message(self.control(data, now, elapsed)), PERIOD)
        self._damp_for_a_dead_controller()
        self.health.link = link.pace
        self.follow_up()
        done = self._farewell and self._farewell.step(elapsed)
        self.announce()
        if done:
            link.send(IDLE, PERIOD)
            raise KeyboardInterrupt

    def _message(self, command: bytes | None) -> bytes:
        """What the watchdog is to be told."""
        state = self.bridge.state
        if state is not State.DAMPING:
            self._driving = state is not State.PASSIVE
        if self._stream:
            resting = {State.PASSIVE: IDLE, State.DAMPING: STREAM_DAMPING}
            return resting.get(state) or streaming(self._stream.handover())
        # A robot that another controller is holding up is not ours to damp.
        return command if command and (self._driving or not self._link.has_rival) else IDLE

    def _damp_for_a_dead_controller(self) -> None:
        """A SONIC that has crashed cannot be told to damp, and its last command may still hold."""
        sensed, damping = self.bridge.sensed, self.bridge.state is State.DAMPING
        if self._stream and sensed and damping and self._driving and not self._link.has_rival:
            self._link.write(unitree.damping(sensed.mode_machine).to_bytes())

    def _release(self) -> None:
        if self.bridge.state is not State.PASSIVE:
            raise InputError(f"the bridge is {self.bridge.state.value}; it must be passive")
        self._switcher.release()

    def _on_signal(self, number: int, _: object) -> None:
        if number == signal.SIGHUP:  # Nobody would read a warning, so the robot goes on standing.
            self._hung_up = True
        elif self._farewell is None:
            self._farewell = farewell.Farewell(self.bridge, self._let_go_after)
        elif number == signal.SIGINT:
            self._farewell.hurry()


def _never_wait_for_the_log() -> None:
    """Drop lines that a terminal or pipe does not take: Ctrl-S would freeze bridge and watchdog."""
    if os.isatty(2) or stat.S_ISFIFO(os.fstat(2).st_mode):
        with suppress(OSError):  # It may be another user's.
            # Opened anew, because the shell shares the flags of the one that we were given.
            own = os.open("/proc/self/fd/2", os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
            os.dup2(own, 2)
            os.close(own)


def _ports(link: SonicLink) -> set[str]:
    return {address.strip().rpartition(":")[2] for address in (link.stream, link.feedback)}


def main() -> None:
    """Run the node until it is told to end."""
    ros.run_node(RobotBridgeNode)


if __name__ == "__main__":
    main()
