"""The bridge's line in /diagnostics: rates, delays, temperatures and counters."""

import time
from collections import deque

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus

from g1_model.robot import JOINT_NAMES
from g1_model.unitree import LowState
from g1_tracking_bridge import Bridge, State, trips

_WINDOW = 2.0  # s of real time over which rates and worst cases are taken
_LEVELS = {State.TRACKING: DiagnosticStatus.OK, State.DAMPING: DiagnosticStatus.ERROR}


class Health:
    """Collects what the node sees.

    Attributes:
        foreign_references: How many were for another stack, or wrong about being simulated.
        link: Values that the link to a real robot adds.
    """

    def __init__(self) -> None:
        self.foreign_references = 0
        self.link: dict[str, object] = {}
        self._missed_states = 0
        # Each holds the real time of an event, and a duration that goes with it, s.
        self._ticks: deque[tuple[float, float]] = deque(maxlen=2000)
        self._references: deque[tuple[float, float]] = deque(maxlen=400)

    def tick(self, seconds: float, had_state: bool) -> None:
        """Note a control tick that took `seconds`."""
        self._ticks.append((time.monotonic(), seconds))
        self._missed_states += not had_state

    def reference(self, delay: float) -> None:
        """Note a reference that came `delay` s after the planner's tick."""
        self._references.append((time.monotonic(), delay))

    def report(self, bridge: Bridge) -> tuple[bytes, str, dict[str, object]]:
        """The `DiagnosticStatus` level, a warning about the motors or "", and the values."""
        values: dict[str, object] = {
            "state": bridge.state.value,
            "armed": bridge.armed,
            "tracker": bridge.tracker.label,
            **_rate_and_worst(self._ticks, "tick_hz", "tick_ms"),
            **_rate_and_worst(self._references, "reference_hz", "reference_delay_ms"),
            "state_age_ms": f"{bridge.state_age * 1e3:.0f}",
            "ticks_without_state": self._missed_states,
            "unsafe_references": bridge.rejected,
            "foreign_references": self.foreign_references,
            "stops": bridge.stops,
            **self.link,
            **bridge.feedback.values,
        }
        level, warning = _LEVELS.get(bridge.state, DiagnosticStatus.WARN), ""
        if sensed := bridge.sensed:
            warning = trips.heat(sensed, trips.WARM) or _motor_error(sensed)
            values["mode_machine"] = sensed.mode_machine
            for part, readings in zip(("case", "winding"), sensed.temperatures.T, strict=True):
                values[f"hottest_{part}"] = JOINT_NAMES[readings.argmax()]
                values[f"hottest_{part}_c"] = readings.max()
        return max(level, DiagnosticStatus.WARN) if warning else level, warning, values


def _rate_and_worst(events: deque[tuple[float, float]], rate: str, worst: str) -> dict[str, str]:
    since = time.monotonic() - _WINDOW
    durations = [seconds for when, seconds in events if when > since]
    return {
        rate: f"{len(durations) / _WINDOW:.1f}",
        worst: f"{max(durations, default=0) * 1e3:.1f}",
    }


def _motor_error(sensed: LowState) -> str:
    for joint in np.flatnonzero(sensed.errors)[:1]:
        return f"{JOINT_NAMES[joint]} reports error {sensed.errors[joint]:#x}"
    return ""
