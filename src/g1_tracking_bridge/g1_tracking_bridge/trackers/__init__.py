"""The controllers that turn a reference into motor commands."""

from g1_model.errors import InputError, UnknownNameError
from g1_tracking_bridge.trackers.base import Envelope, Tracker
from g1_tracking_bridge.trackers.builtin import MODEL_DIR, Builtin
from g1_tracking_bridge.trackers.playback import Playback
from g1_tracking_bridge.trackers.wbc import Wbc

__all__ = ["DEFAULT_TRACKER", "TRACKER_HELP", "Envelope", "Tracker", "load_tracker"]

DEFAULT_TRACKER = "builtin"
TRACKER_HELP = "builtin, builtin:PATH, wbc:PATH or none (kinematic playback, no physics)"


def load_tracker(spec: str = DEFAULT_TRACKER) -> Tracker:
    """Make the tracker that `spec` names; `TRACKER_HELP` lists the choices."""
    name, _, path = spec.partition(":")
    if spec == "none":
        return Playback()
    if name == "builtin":
        return Builtin(path or MODEL_DIR)
    if name == "wbc":
        if not path:
            raise InputError("tracker 'wbc' needs its policy file: use wbc:PATH")
        return Wbc(path)
    if name == "sonic":
        raise InputError(f"tracker 'sonic' is not available in this release; use {TRACKER_HELP}")
    raise UnknownNameError("tracker", spec, ["builtin", "builtin:PATH", "none", "wbc:PATH"])
