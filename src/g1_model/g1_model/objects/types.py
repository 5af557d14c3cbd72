"""An object type: a shape, and the intent keyframes of its uses. docs/objects.md is the format."""

from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from g1_model.arrays import Array

# An object's measures as it is seen from the side that it is used from, m. X runs from `back` to
# `front`, Y from `right` to `left`, and `bottom`, `middle` and `top` are heights above the floor.
MEASURES = (
    *("length", "width", "height"),
    *("back", "front", "right", "left"),
    *("bottom", "middle", "top"),
)
# A `grip` puts both hands on the sockets of an object whose centre is there.
TARGETS = (
    *("pelvis", "left_foot", "right_foot"),
    *("left_hand", "right_hand", "left_tip", "right_tip", "grip"),
)

# A formula `[..., 11]` holds a factor for each measure, and then a constant.
Formula = Array
Ranges = dict[str, tuple[float, float]]  # By measure.


def measures(size: Array, top: float) -> Array:
    """`[11]` what a formula multiplies, for an object of `size` `[3]` that ends at height `top`."""
    length, width, height = size
    across = np.array([-length, length, -width, width]) / 2
    return np.array([*size, *across, top - height, top - height / 2, top, 1])


class Mount(Enum):
    """What holds an object up."""

    FLOOR = "floor"  # It stands on the floor. Its origin is the middle of its top.
    FIXED = "fixed"  # It stays at its height. Its origin is its centre, as for the next.
    LOOSE = "loose"  # It rests on a surface, and can be carried.


@dataclass(frozen=True, eq=False)
class KeyframeSet:
    """One stage of a use: somewhere to walk to, or a pose to take.

    Attributes:
        name: Shown in feedback.
        stand: `[3]` formulas of the x, y (m) and yaw (rad) to walk to. The rest is then unused.
        targets: `[3]` formulas of a position, for any of `TARGETS`. Feet without one stay put.
        posture: `[32]` the body, as in `layout`, that is preferred where the targets leave room.
        seconds: How long the move to it takes.
        drop_frames: 0 if it must be met before going on, or how many frames early it may be left.
        anchored: Whether it turns about the object to the side of the approach.
        from_robot: Whether x and y count from between the robot's ankles, and not the object.
        spread: How far each hand stays outside its socket, m.
        balanced: Whether the feet bear the weight. If not, the object does.
        grasp: True to take hold of the object on arrival, and False to let go.
    """

    name: str
    stand: Formula | None
    targets: dict[str, Formula]
    posture: Array
    seconds: float
    drop_frames: int
    anchored: bool
    from_robot: bool
    spread: float
    balanced: bool
    grasp: bool | None


@dataclass(frozen=True, eq=False)
class Use:
    """One way to interact with objects whose measures are within `fits`.

    Attributes:
        sides: From how many evenly spaced sides it may be done.
        engage: The keyframes of `interact`.
        release: Those of `release`. If there are any, the robot stays engaged until then.
        validated: For each tracker that has passed it under physics, the measures that did.
    """

    fits: Ranges
    sides: int
    engage: tuple[KeyframeSet, ...]
    release: tuple[KeyframeSet, ...] = ()
    validated: dict[str, Ranges] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ObjectType:
    """A kind of object.

    Attributes:
        size: `[3]` the default length, width and height, m.
        z: The default height of a fixed object's centre, m.
        parts: `[P, 6]` formulas of further boxes, such as a backrest: centre and size, m.
        mass: Of a loose object, kg.
        surface: Whether loose objects may be put on it.
    """

    name: str
    mount: Mount
    size: Array
    z: float
    parts: Formula
    mass: float
    surface: bool
    uses: tuple[Use, ...]
