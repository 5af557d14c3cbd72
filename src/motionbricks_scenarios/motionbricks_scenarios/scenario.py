"""A scenario: what the operator and the world do, and when."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from g1_model.documents import brief, checked_fields, checked_number, read_document
from g1_model.errors import InputError, UnknownNameError
from g1_model.objects import Prop
from g1_model.objects.layouts import parse_props
from g1_sim.simulator import MAX_DELAY, MAX_PUSH
from motionbricks_planner.clip import Clip
from motionbricks_planner.style import HEIGHT_RANGE
from motionbricks_scenarios.expectations import Expectations

FORMAT_VERSION = 1
MAX_DURATION = 7200.0  # s
MAX_MAGNITUDE = 1e5  # of a position, an angle or a commanded velocity

# The kinds of event that hold numbers: their names, and their largest size.
_VECTORS = {
    "velocity": (("forward", "left", "yaw rate"), MAX_MAGNITUDE),
    "goal": (("x", "y", "yaw"), MAX_MAGNITUDE),
    "push": (("x", "y"), MAX_PUSH),
}
_NAMES = ("style", "interact", "release")


@dataclass(frozen=True)
class Event:
    """Something that happens at time `t`, s. Each kind holds until the next of its kind.

    Attributes:
        velocity: Forward, left (m/s) and yaw rate (rad/s) in the robot's frame. Replaces a goal.
        goal: World x, y (m) and yaw (rad). Replaces a velocity.
        style: The name of one of the planner's styles.
        push: Once: a change of the pelvis's world velocity, x and y, m/s.
        interact: The name of an object to use. It replaces a velocity or a goal, and waits for an
            earlier interaction to end.
        release: Likewise, one to put down or to stand up from.
        height: With `style`: the pelvis's height, m.
        play: A clip; in a file, a motion file's path from there. It waits for a stance.
    """

    t: float
    velocity: tuple[float, ...] | None = None
    goal: tuple[float, ...] | None = None
    style: str | None = None
    push: tuple[float, ...] | None = None
    interact: str | None = None
    release: str | None = None
    height: float | None = None
    play: Clip | None = None

    def __post_init__(self) -> None:
        checked_number(self.t, "t", 0, MAX_DURATION)
        for kind, (parts, limit) in _VECTORS.items():
            if getattr(self, kind) is not None:
                object.__setattr__(self, kind, _vector(getattr(self, kind), kind, parts, limit))
        for kind in _NAMES:
            if not isinstance(getattr(self, kind), str | None):
                raise InputError(f"{kind} is {brief(getattr(self, kind))}; expected a name")
        if not isinstance(self.play, Clip | None):
            raise InputError(f"play is {brief(self.play)}; expected a motion file")
        orders = [kind for kind in ("velocity", "goal", *_NAMES[1:], "play") if getattr(self, kind)]
        if len(orders) > 1:
            raise InputError(
                f"a {orders[0]} and a {orders[1]} replace each other; give one of them"
            )
        if not (orders or self.style or self.push):
            kinds = ", ".join([*_VECTORS, *_NAMES, "play"])
            raise InputError(f"nothing happens; expected one of {kinds}")
        if self.height is not None:
            checked_number(self.height, "height", *HEIGHT_RANGE)
            if not self.style:
                raise InputError("a height needs a style")


@dataclass(frozen=True)
class Scenario:
    """What `rollout` runs.

    Attributes:
        duration: Simulated seconds.
        events: In any order. Those at the same time happen in the order given.
        start: Where the robot stands at first: x, y (m) and yaw (rad).
        delay: Seconds between the tracker and the motors.
        objects: What stands around the robot.
        expect: What `motionbricks test` holds the run to.
    """

    duration: float
    events: tuple[Event, ...] = ()
    start: tuple[float, ...] = (0.0, 0.0, 0.0)
    delay: float = 0.0
    objects: tuple[Prop, ...] = ()
    expect: Expectations = field(default_factory=Expectations)

    def __post_init__(self) -> None:
        checked_number(self.duration, "duration", 0.02, MAX_DURATION)
        checked_number(self.delay, "delay", 0, MAX_DELAY)
        object.__setattr__(self, "start", _vector(self.start, "start", *_VECTORS["goal"]))
        object.__setattr__(self, "events", tuple(self.events))
        names = [prop.name for prop in self.objects]
        for index, event in enumerate(self.events):
            if (name := event.interact or event.release) and name not in names:
                why = UnknownNameError("object", name, names) if names else "there are no objects"
                raise InputError(f"events[{index}]: {why}")
            if event.t > self.duration:
                raise InputError(
                    f"events[{index}]: t is {event.t:g}, after the duration of {self.duration:g} s"
                )

    @classmethod
    def load(cls, path: str | Path) -> "Scenario":
        """Read a YAML file. An error names the file, the field and the reason."""
        return read_document(path, lambda document: cls._parse(document, Path(path).parent))

    @classmethod
    def _parse(cls, document: object, folder: Path) -> "Scenario":
        fields = checked_fields(document, ["version", *cls.__annotations__], "duration")
        checked_number(fields.pop("version", 1), "version", 1, FORMAT_VERSION)
        fields["events"] = _events(fields.get("events"), folder)
        fields["objects"] = parse_props(fields.get("objects"))
        fields["expect"] = Expectations.parse(fields.get("expect"))
        return cls(**fields)


def _events(entries: object, folder: Path) -> tuple[Event, ...]:
    if not isinstance(entries, list | None):
        raise InputError(f"events is {brief(entries)}; expected a list")
    events = []
    for index, entry in enumerate(entries or []):
        try:
            fields = checked_fields(entry, Event.__annotations__, "t")
            if isinstance(fields.get("play"), str):
                fields["play"] = Clip.load(folder / fields["play"])
            events.append(Event(**fields))
        except InputError as error:
            raise InputError(f"events[{index}]: {error}") from error
    return tuple(events)


def _vector(values: object, name: str, parts: tuple[str, ...], limit: float) -> tuple[float, ...]:
    if not isinstance(values, list | tuple | np.ndarray) or len(values) != len(parts):
        raise InputError(f"{name} is {brief(values)}; expected [{', '.join(parts)}]")
    for part, value in zip(parts, values, strict=True):
        checked_number(value, f"{name}'s {part}", -limit, limit)
    return tuple(map(float, values))
