"""A scenario: what the operator and the world do, and when."""

import re
import reprlib
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from g1_model.errors import InputError, UnknownNameError
from g1_sim.simulator import MAX_DELAY, MAX_PUSH

MAX_FILE_BYTES = 2**20
MAX_DURATION = 7200.0  # s
MAX_MAGNITUDE = 1e5  # of a position, an angle or a commanded velocity

# The kinds of event that hold numbers: their names, and their largest size.
_VECTORS = {
    "velocity": (("forward", "left", "yaw rate"), MAX_MAGNITUDE),
    "goal": (("x", "y", "yaw"), MAX_MAGNITUDE),
    "push": (("x", "y"), MAX_PUSH),
}
_NOT_SUPPORTED = ("objects", "interact", "release")


@dataclass(frozen=True)
class Event:
    """Something that happens at time `t`, s. Each kind holds until the next of its kind.

    Attributes:
        velocity: Forward, left (m/s) and yaw rate (rad/s) in the robot's frame. Replaces a goal.
        goal: World x, y (m) and yaw (rad). Replaces a velocity.
        style: The name of one of the planner's styles.
        push: Once: a change of the pelvis's world velocity, x and y, m/s.
    """

    t: float
    velocity: tuple[float, ...] | None = None
    goal: tuple[float, ...] | None = None
    style: str | None = None
    push: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        _check_number(self.t, "t", 0, MAX_DURATION)
        for kind, (parts, limit) in _VECTORS.items():
            if getattr(self, kind) is not None:
                object.__setattr__(self, kind, _vector(getattr(self, kind), kind, parts, limit))
        if not isinstance(self.style, str | None):
            raise InputError(f"style is {_brief(self.style)}; expected a name")
        if self.velocity and self.goal:
            raise InputError("a velocity and a goal replace each other; give one of them")
        if not (self.velocity or self.goal or self.style or self.push):
            raise InputError("nothing happens; expected a velocity, goal, style or push")


@dataclass(frozen=True)
class Scenario:
    """What `rollout` runs.

    Attributes:
        duration: Simulated seconds.
        events: In any order. Those at the same time happen in the order given.
        start: Where the robot stands at first: x, y (m) and yaw (rad).
        delay: Seconds between the tracker and the motors.
    """

    duration: float
    events: tuple[Event, ...] = ()
    start: tuple[float, ...] = (0.0, 0.0, 0.0)
    delay: float = 0.0

    def __post_init__(self) -> None:
        _check_number(self.duration, "duration", 0.02, MAX_DURATION)
        _check_number(self.delay, "delay", 0, MAX_DELAY)
        object.__setattr__(self, "start", _vector(self.start, "start", *_VECTORS["goal"]))
        object.__setattr__(self, "events", tuple(self.events))
        for index, event in enumerate(self.events):
            if event.t > self.duration:
                raise InputError(
                    f"events[{index}]: t is {event.t:g}, after the duration of {self.duration:g} s"
                )

    @classmethod
    def load(cls, path: str | Path) -> "Scenario":
        """Read a YAML file. An error names the file, the field and the reason."""
        try:
            with Path(path).open("rb") as file:
                text = file.read(MAX_FILE_BYTES + 1)
            if len(text) > MAX_FILE_BYTES:
                raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES} bytes")
            fields = _fields(yaml.load(text, _Loader), cls.__annotations__, "duration")
            return cls(**{**fields, "events": _events(fields.get("events"))})
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


class _Loader(yaml.SafeLoader):
    """Safe YAML that refuses a repeated key, and reads `2e-2` as a number."""

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # This also leaves merge keys unsupported, whose expansion has no bound.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise InputError(f"line {key.start_mark.line + 1} repeats {key.value!r}")
                seen.add(key.value)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def _events(entries: object) -> tuple[Event, ...]:
    if not isinstance(entries, list | None):
        raise InputError(f"events is {_brief(entries)}; expected a list")
    events = []
    for index, entry in enumerate(entries or []):
        try:
            events.append(Event(**_fields(entry, Event.__annotations__, "t")))
        except InputError as error:
            raise InputError(f"events[{index}]: {error}") from error
    return tuple(events)


def _fields(mapping: object, known: Collection[str], required: str) -> dict[str, Any]:
    if not isinstance(mapping, dict):
        raise InputError(f"found {_brief(mapping)}; expected a mapping with {required!r}")
    for name in mapping:
        if name in _NOT_SUPPORTED:
            raise InputError(f"{name!r} is not supported yet")
        if name not in known:
            raise UnknownNameError("field", name, known)
    if required not in mapping:
        raise InputError(f"{required!r} is missing")
    return mapping


def _brief(value: object) -> str:
    """A short `repr`, even of the vast lists that YAML's aliases can make."""
    shortener = reprlib.Repr()
    shortener.maxlevel = 1
    return shortener.repr(value)


def _check_number(value: object, name: str, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or value < low or not value <= high:
        raise InputError(f"{name} is {_brief(value)}; expected a number from {low:g} to {high:g}")


def _vector(values: object, name: str, parts: tuple[str, ...], limit: float) -> tuple[float, ...]:
    if not isinstance(values, list | tuple | np.ndarray) or len(values) != len(parts):
        raise InputError(f"{name} is {_brief(values)}; expected [{', '.join(parts)}]")
    for part, value in zip(parts, values, strict=True):
        _check_number(value, f"{name}'s {part}", -limit, limit)
    return tuple(map(float, values))
