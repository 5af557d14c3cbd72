"""Whether the planner may take commands: the bridge is armed, and on hardware a deadman held."""

import math
from dataclasses import replace

from motionbricks_planner.gamepad import Reading


class Interlock:
    """Joins the gamepad, Unitree's remote and the bridge's state. Every `now` is in seconds.

    Args:
        require_deadman: Nothing moves without the deadman. Held with the sticks centred, it lets
            cmd_vel, goals and interactions through, where otherwise it would override them.
        timeout: How long a held deadman counts without another message, s.

    Attributes:
        disarmed: Why the bridge does not follow the planner; None if it does, or is not heard.
    """

    def __init__(self, require_deadman: bool, timeout: float) -> None:
        self.disarmed: str | None = None
        self._required, self._timeout = require_deadman, timeout
        self._holder, self._held_at = "", -math.inf

    def admit(self, source: str, reading: Reading, now: float) -> Reading | None:
        """What counts of a pad's `reading`. Nothing does while another pad's deadman is held."""
        if source != self._holder and self._is_held(now):
            return None
        self._holder, self._held_at = source, -math.inf if reading.stick is None else now
        if self._required and reading.stick is not None and not reading.stick.any():
            return replace(reading, stick=None)
        return reading

    def objection(self, now: float) -> tuple[str, str] | None:
        """The name of the actions' error code and a detail, if commands must be refused."""
        if self.disarmed is not None:
            return "NOT_ARMED", self.disarmed
        if self._required and not self._is_held(now):
            return "NO_DEADMAN", ""
        return None

    def _is_held(self, now: float) -> bool:
        return 0 <= now - self._held_at <= self._timeout
