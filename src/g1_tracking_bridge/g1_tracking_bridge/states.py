"""The bridge's states, and the only changes between them that it can make."""

from enum import Enum


class State(Enum):
    """What the bridge is doing."""

    PASSIVE = "passive"  # It sends a real robot nothing.
    STANDING_UP = "standing_up"  # It moves the joints to the stance, and starts the tracker.
    READY = "ready"  # The tracker holds a stance. If armed, it takes the next good reference.
    TRACKING = "tracking"
    STOPPING = "stopping"  # It is coming to a stance, and ignores references until then.
    DAMPING = "damping"  # The motors only resist motion. This lasts until a reset.


SUCCESSORS = {
    State.PASSIVE: {State.STANDING_UP, State.DAMPING},
    State.STANDING_UP: {State.READY, State.DAMPING},
    State.READY: {State.TRACKING, State.STOPPING, State.STANDING_UP, State.DAMPING},
    State.TRACKING: {State.STOPPING, State.DAMPING},
    State.STOPPING: {State.READY, State.DAMPING},
    State.DAMPING: {State.PASSIVE},
}
BALANCING = (State.READY, State.TRACKING, State.STOPPING)  # The tracker holds the robot up.
