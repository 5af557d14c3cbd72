"""One `interact` or `release`, as its caller sees it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from g1_model.arrays import Array
from g1_model.errors import InputError
from motionbricks_planner.goal import GoalState


class InteractionError(InputError):
    """An interaction cannot begin or go on, for the reason that `state` names."""

    def __init__(self, state: GoalState, detail: str = "") -> None:
        super().__init__(f"{state.value}: {detail}" if detail else state.value)
        self.state, self.detail = state, detail


class Mark(NamedTuple):
    """A keyframe set in the world.

    Attributes:
        name: The set's.
        time: When the motion is due there, s.
        hard: Whether it must be met.
        targets: `[3]` m for each of its targets, by name.
    """

    name: str
    time: float
    hard: bool
    targets: dict[str, Array]


@dataclass(eq=False)
class Interaction:
    """How the use of an object is going.

    Attributes:
        name: The object's.
        state: `REACHED` once it has succeeded.
        detail: What more there is to say about a failure.
        phase: "planning", "approaching", or the keyframe set that is being moved to.
        distance: What is left of the approach, m.
        marks: The keyframe sets that have been moved to.
        preview: `[N, 3]` m: where its keyframes are expected to be.
        ending: Set when it is to end early. `state` follows once the robot is in a safe stance.
    """

    name: str
    state: GoalState = GoalState.ACTIVE
    detail: str = ""
    phase: str = "planning"
    distance: float = 0.0
    marks: list[Mark] = field(default_factory=list)
    preview: list[Array] = field(default_factory=list)
    ending: InteractionError | None = None


@dataclass(frozen=True, eq=False)
class Moment:
    """What the planner knows at a tick.

    Attributes:
        now: s.
        seam: The number of the last frame that can no longer change.
        qpos: `[36]` that frame's pose.
        robot: `[3]` the ground pose by odometry; None if that is stale.
    """

    now: float
    seam: int
    qpos: Array
    robot: Array | None

    def robot_for(self, job: Interaction) -> Array:
        """`robot`, or `InteractionError` if `job` may not walk on."""
        if job.ending or self.robot is None:
            raise job.ending or InteractionError(GoalState.NO_ODOMETRY)
        return self.robot
