"""How a real robot's bridge ends: a stance, a warning, and only then damping."""

import math

from g1_tracking_bridge.bridge import Bridge
from g1_tracking_bridge.states import State
from g1_tracking_bridge.trackers import StreamingTracker

REASON = "the stack is ending"
_LAST_WORDS = 1.5  # s for which damping, or a stream's stance, is repeated before the end
_READING_TIME = 1.0  # s. A signal that comes sooner is the first one again, by another way.


class Farewell:
    """Leads a bridge to where its process may end. Call `step` at every tick.

    Args:
        bridge: The one to stop.
        let_go_after: s for which the robot stands before it is let go.
    """

    def __init__(self, bridge: Bridge, let_go_after: float) -> None:
        self._bridge, self._patience = bridge, let_go_after
        self._standing = self._finishing = 0.0

    def hurry(self) -> None:
        """The operator has read the warning, and says to let go now."""
        if self._standing > _READING_TIME:
            self._patience = 0.0

    def step(self, elapsed: float) -> bool:
        """Go on for `elapsed` s, and return whether the process may end."""
        bridge = self._bridge
        if bridge.state is State.PASSIVE:
            return True
        if bridge.state in (State.TRACKING, State.STOPPING):
            bridge.stop(REASON)
        elif bridge.state is State.DAMPING:
            self._finishing += elapsed
        elif isinstance(bridge.tracker, StreamingTracker):
            bridge.stop(f"{REASON}; SONIC goes on holding the robot, until you stop it there")
            self._finishing += elapsed
        elif self._standing >= self._patience:
            bridge.damp(f"{REASON}, and the robot has been let go")
        else:
            left = math.ceil(self._patience - self._standing)
            bridge.stop(
                f"{REASON}. HANG OR HOLD THE ROBOT: it goes limp in {left} s, or at the next Ctrl-C"
            )
            self._standing += elapsed
        return self._finishing > _LAST_WORDS
