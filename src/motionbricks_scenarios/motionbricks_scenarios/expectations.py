"""What a scenario expects of its run. docs/simulation-tests.md describes each field."""

from dataclasses import dataclass, fields

from g1_model.documents import brief, checked_fields, checked_number
from g1_model.errors import InputError

_FLAGS = ("fall", "goal_reached", "interactions_done", "stands_still")
_RANGES = ("distance", "end_height")
_LARGEST = 1e5


@dataclass(frozen=True)
class Expectations:
    """The claims that `motionbricks test` checks. None makes no claim; a number is an upper limit.

    Attributes:
        fall: Whether the robot falls.
        faults: How many `Run.faults` there may be. They are not counted where a fall is expected.
        goal_reached: Whether every goal is met when it is replaced, or at the end.
        goal_error: What counts as met, m; `goal_yaw_error` in rad. Either implies `goal_reached`.
        interactions_done: Whether every `interact` and `release` has succeeded by the end.
        velocity_error: Under the worst steady command, m/s; `yaw_rate_error` in rad/s.
        response_time: To the slowest step in the command, s.
        tracking_error: The pelvis's mean, m/s; `joint_error` is the joints', rad.
        stands_still: Whether the robot is at rest through the last second.
        distance: The least and the most from where it began to where it ends, m.
        end_height: The least and the most for the pelvis at the end, m.
    """

    fall: bool = False
    faults: int = 0
    goal_reached: bool | None = None
    goal_error: float | None = None
    goal_yaw_error: float | None = None
    interactions_done: bool | None = None
    velocity_error: float | None = None
    yaw_rate_error: float | None = None
    response_time: float | None = None
    tracking_error: float | None = None
    joint_error: float | None = None
    stands_still: bool | None = None
    distance: tuple[float, float] | None = None
    end_height: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            if (value := getattr(self, field.name)) is not field.default:
                object.__setattr__(self, field.name, _checked(field.name, value))

    @classmethod
    def parse(cls, mapping: object) -> "Expectations":
        """Read a scenario's `expect`, which may be absent."""
        try:
            given = checked_fields({} if mapping is None else mapping, cls.__annotations__)
            # An empty value is checked too, so that a forgotten limit is not a passing test.
            return cls(**{name: _checked(name, value) for name, value in given.items()})  # type: ignore[arg-type]
        except InputError as error:
            raise InputError(f"expect: {error}") from error


def _checked(name: str, value: object) -> object:
    if name in _FLAGS:
        if not isinstance(value, bool):
            raise InputError(f"{name} is {brief(value)}; expected true or false")
        return value
    if name in _RANGES:
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise InputError(f"{name} is {brief(value)}; expected [least, most]")
        least = checked_number(value[0], f"{name}'s least", 0, _LARGEST)
        return least, checked_number(value[1], f"{name}'s most", least, _LARGEST)
    limit = checked_number(value, name, 0, _LARGEST)
    if name == "faults" and not limit.is_integer():
        raise InputError(f"faults is {limit:g}; expected a whole number")
    return int(limit) if name == "faults" else limit
