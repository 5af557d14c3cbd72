"""No tracker at all: the simulator shows the reference as it is."""

from math import inf

from g1_model.arrays import Array
from g1_model.reference import Reference
from g1_model.unitree import LowState
from g1_tracking_bridge.trackers.base import Envelope, Tracker


class Playback(Tracker):
    """Kinematic playback. It says nothing about whether a robot could do the motion."""

    label = "kinematic playback, no physics"
    envelope = Envelope(inf, inf, inf, inf)
    kinematic = True

    def follow(self, reference: Reference) -> None:
        """Keep nothing: the pose to play is the bridge's."""

    def command(self, state: LowState, error: Array, now: float) -> None:
        """Leave the motors alone."""
