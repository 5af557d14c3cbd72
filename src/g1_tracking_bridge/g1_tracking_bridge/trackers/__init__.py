"""The controllers that turn a reference into motor commands."""

from importlib.metadata import EntryPoint, entry_points

from g1_model.arrays import finite_array
from g1_model.errors import InputError, UnknownNameError
from g1_tracking_bridge.trackers.base import Envelope, Feedback, StreamingTracker, Tracker
from g1_tracking_bridge.trackers.builtin import MODEL_DIR, Builtin
from g1_tracking_bridge.trackers.playback import Playback
from g1_tracking_bridge.trackers.sonic_link import SonicLink
from g1_tracking_bridge.trackers.wbc import Wbc

__all__ = [
    "DEFAULT_TRACKER",
    "TRACKER_HELP",
    "Envelope",
    "Feedback",
    "SonicLink",
    "StreamingTracker",
    "Tracker",
    "load_tracker",
]

DEFAULT_TRACKER = "builtin"
TRACKER_HELP = (
    "builtin, builtin:PATH, wbc:PATH, sonic (in simulation, its stream into a stand-in), "
    "sonic:PATH, a plug-in's name or none (kinematic playback, no physics)"
)
PLUG_IN_GROUP = "motionbricks.trackers"
_OWN = ("builtin", "builtin:PATH", "none", "sonic", "sonic:PATH", "wbc:PATH")


def load_tracker(spec: str = DEFAULT_TRACKER, hardware: SonicLink | None = None) -> Tracker:
    """Make the tracker that `spec` names; `TRACKER_HELP` lists the choices. It opens no port.

    Args:
        spec: A name, with or without a colon and an argument.
        hardware: For a real robot, where its SONIC would be. None is a simulation: the result
            then drives the motors itself, and `sonic` brings its own stand-in.
    """
    tracker = _make(spec, hardware)
    if hardware and tracker.kinematic:
        raise InputError(f"tracker {spec!r} drives no motors, so it cannot run a real robot")
    if not hardware and isinstance(tracker, StreamingTracker):
        raise InputError(f"tracker {spec!r} streams to a real robot, so it cannot be simulated")
    return tracker


def _make(spec: str, hardware: SonicLink | None) -> Tracker:
    name, colon, path = spec.partition(":")
    if spec == "none":
        return Playback()
    if name == "builtin":
        return Builtin(path or MODEL_DIR)
    if name == "wbc":
        if not path:
            raise InputError("tracker 'wbc' needs its policy file: use wbc:PATH")
        return Wbc(path)
    if name == "sonic":
        if colon and not path:  # An empty variable must not turn one tracker into the other.
            raise InputError("tracker 'sonic:' lacks its PATH; to stream, use 'sonic'")
        return _sonic(path, hardware)
    plug_ins = {entry.name: entry for entry in entry_points(group=PLUG_IN_GROUP)}
    if name not in plug_ins or name in _OWN:
        raise UnknownNameError("tracker", spec, {*_OWN, *plug_ins})
    return _plug_in(plug_ins[name], path)


def _sonic(path: str, hardware: SonicLink | None) -> Tracker:
    """These are imported late, so that no other tracker waits for them."""
    from g1_tracking_bridge.trackers import sonic_policy, sonic_stand_in, sonic_stream

    if path:
        return sonic_policy.SonicPolicy(path)
    return sonic_stream.SonicStream(hardware) if hardware else sonic_stand_in.Rehearsal()


def _plug_in(entry: EntryPoint, argument: str) -> Tracker:
    """Call a package's entry point, and check what it makes before a robot depends on it."""
    try:
        tracker = entry.load()(argument)
        if not isinstance(tracker, Tracker):
            raise TypeError(f"it made a {type(tracker).__name__}; expected a Tracker")
        if not isinstance(tracker.label, str) or not isinstance(tracker.envelope, Envelope):
            raise TypeError("its label must be text, and its envelope an Envelope")
        if finite_array(tracker.envelope, (4,), "its envelope").min() <= 0:
            raise ValueError(f"it has {tracker.envelope}; expected positive limits")
    except Exception as error:  # A plug-in may raise anything.
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"cannot load tracker {entry.name!r} ({entry.value}): {cause}") from error
    return tracker
