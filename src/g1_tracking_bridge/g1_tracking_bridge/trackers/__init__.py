"""The controllers that turn a reference into motor commands."""

from g1_model.errors import InputError, UnknownNameError
from g1_tracking_bridge.trackers.base import Envelope, Tracker
from g1_tracking_bridge.trackers.playback import Playback
from g1_tracking_bridge.trackers.wbc import Wbc

__all__ = ["DEFAULT_TRACKER", "Envelope", "Tracker", "load_tracker"]

DEFAULT_TRACKER = "none"


def load_tracker(spec: str = DEFAULT_TRACKER) -> Tracker:
    """Make the tracker that `spec` names: `none` for kinematic playback, or `wbc:PATH`."""
    name, _, path = spec.partition(":")
    if spec == "none":
        return Playback()
    if name == "wbc":
        if not path:
            raise InputError("tracker 'wbc' needs its policy file: use wbc:PATH")
        return Wbc(path)
    if name in ("builtin", "sonic"):
        raise InputError(f"tracker {name!r} is not available in this release; use none or wbc:PATH")
    raise UnknownNameError("tracker", spec, ["none", "wbc:PATH"])
