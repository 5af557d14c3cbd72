"""One object in the world."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.objects.types import Mount, ObjectType, measures
from g1_model.pose import rotate_xy
from g1_model.shapes import HAND_RADIUS, NO_BOXES, plan_distances

_PALM_DEPTH = HAND_RADIUS + 0.008  # m; the fingers curl inwards.
MAX_OBJECTS = 256
SIZE_RANGE = (0.01, 20.0)  # m
COLOURS = {
    Mount.FLOOR: (0.45, 0.55, 0.68),
    Mount.FIXED: (0.85, 0.2, 0.2),
    Mount.LOOSE: (0.85, 0.62, 0.3),
}
_MAX_COORDINATE = 1e5  # m


@dataclass(frozen=True, eq=False)
class Prop:
    """An upright object.

    Attributes:
        pose: `[3]` its x, y (m) and yaw (rad).
        size: `[3]` its length, width and height, m.
        top: The height of its top, m. A chair's is its seat.
    """

    name: str
    type: ObjectType
    pose: Array
    size: Array
    top: float

    @classmethod
    def at(
        cls,
        name: str,
        kind: ObjectType,
        pose: ArrayLike,
        size: ArrayLike | None = None,
        z: float | None = None,
    ) -> "Prop":
        """Check and place an object. `z` is the height of its origin, which `Mount` defines."""
        where = finite_array(pose, (3,), "pose")
        extent = finite_array(kind.size if size is None else size, (3,), "size")
        height = None if z is None else float(finite_array(z, (), "z"))
        if kind.mount is Mount.FLOOR:
            extent[2] = top = extent[2] if height is None else height
        else:
            top = max(kind.z if height is None else height, extent[2] / 2) + extent[2] / 2
        low, high = SIZE_RANGE
        if not low <= extent.min() <= max(extent.max(), top) <= high:
            raise InputError(
                f"size is {extent.tolist()} with its top at {top:g}; expected {low} to {high:g} m"
            )
        if np.abs(where).max() > _MAX_COORDINATE:
            raise InputError(f"pose is {where.tolist()}; expected at most {_MAX_COORDINATE:g}")
        return cls(name, kind, where, extent, top)

    @property
    def centre(self) -> Array:
        """`[3]` m."""
        return np.array([*self.pose[:2], self.top - self.size[2] / 2])

    @property
    def z(self) -> float:
        """The height of its origin, m."""
        return self.top if self.type.mount is Mount.FLOOR else float(self.centre[2])

    @cached_property
    def boxes(self) -> Array:
        """`[P, 7]` its shape in the world, as in `shapes`. The first is its body."""
        parts = self.type.parts @ measures(self.size, self.top)
        parts = np.vstack([[0, 0, self.centre[2], *self.size], parts])
        middles = self.pose[:2] + rotate_xy(parts[:, :2], self.pose[2])
        yaws = np.full(len(parts), self.pose[2])
        return np.column_stack([middles, parts[:, 2], yaws, np.abs(parts[:, 3:]) / 2])

    def sockets(self, size: Array) -> Array:
        """`[2, 3]` where the left and right palm hold it, from its centre, m.

        Args:
            size: `[3]` its size as seen by a robot that faces along X.
        """
        x, z = min(0.0, 0.1 - size[0] / 2), max(0.0, size[2] / 2 - 0.06)
        return np.array([[x, side * (size[1] / 2 + _PALM_DEPTH), z] for side in (1, -1)])

    def size_from(self, turn: float) -> Array:
        """`[3]` its extent along axes that are turned by `turn` rad from its own, m."""
        along, across = abs(np.cos(turn)), abs(np.sin(turn))
        return np.array([[along, across, 0], [across, along, 0], [0, 0, 1]]) @ self.size


def all_boxes(props: Iterable[Prop]) -> Array:
    """`[B, 7]` the shapes of any number of objects."""
    return np.vstack([NO_BOXES, *(prop.boxes for prop in props)])


def resting(prop: Prop, others: Iterable[Prop], below: float = np.inf) -> Prop:
    """`prop`, put on the highest surface under its centre and not above `below` m, or the floor."""
    tops = [
        other.top
        for other in others
        if other.type.surface
        and other.name != prop.name
        and other.top <= below
        and plan_distances(prop.pose[:2], other.boxes[0]) <= 0
    ]
    return replace(prop, top=max(tops, default=0.0) + prop.size[2])
