"""From the planner's references to the G1's motors: guard, state machine and trackers."""

from g1_tracking_bridge.bridge import PERIOD, Bridge
from g1_tracking_bridge.states import State
from g1_tracking_bridge.trackers import Envelope, Tracker, load_tracker

__all__ = ["PERIOD", "Bridge", "Envelope", "State", "Tracker", "load_tracker"]
