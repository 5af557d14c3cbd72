"""Anchoring and placement: where an object type's keyframes fall in the world."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from g1_model.arrays import Array
from g1_model.kinematics import standing_pose
from g1_model.objects import KeyframeSet, Prop, Use
from g1_model.objects.prop import all_boxes
from g1_model.objects.types import MEASURES, Ranges, measures
from g1_model.pose import in_world, placed, rotate_xy, seen_from
from g1_model.shapes import plan_distances
from g1_model.whole_body import intrusion

_RUN_UP = 0.38  # m before the stand, where the robot turns to its last heading.
_TURNING_ROOM = 0.3  # m
_STANDING_ROOM = 0.05  # m between the robot and other objects.
_BACK_OFFS = np.arange(0, 0.45, 0.015)  # m
_NEAR = 2.5  # m from the object, within which others can be in the way of a pose.
_SURFACE_RANGE = 1.5  # m from the robot, within which a surface takes what it puts down.
_INSET = 0.06  # m from a surface's edge.
_ARM_ROOM = 0.14  # m beside an object that is put down.


@dataclass(frozen=True, eq=False)
class Site:
    """One use of an object, from one side.

    Attributes:
        turn: By how much the anchored keyframes are turned about the object's origin, rad.
        others: The rest of the scene.
    """

    prop: Prop
    use: Use
    turn: float
    others: list[Prop]

    @cached_property
    def size(self) -> Array:
        """`[3]` the object's, as seen from this side, m."""
        return self.prop.size_from(self.turn)

    @cached_property
    def obstacles(self) -> Array:
        """`[B, 7]` the other objects nearby."""
        boxes = all_boxes(self.others)
        return boxes[plan_distances(self.prop.pose[:2], boxes) < _NEAR + self.size[:2].max() / 2]

    def outside(self, ranges: Ranges) -> str:
        """The first measure that is not within `ranges`, in words; empty if all are."""
        values = dict(zip(MEASURES, measures(self.size, self.prop.top), strict=False))
        for name, (low, high) in ranges.items():
            if not low - 1e-6 <= values[name] <= high + 1e-6:
                return f"its {name} is {values[name]:.2f} m, not {low:g} to {high:g}"
        return ""

    def locate(self, key: KeyframeSet, formula: Array, stance: Array) -> tuple[Array, Array]:
        """The ground pose `[3]` in which a set is written, and a formula's values `[3]` in it.

        `stance` `[3]` is where the robot stands.
        """
        turn = self.turn if key.anchored else 0.0
        frame = stance if key.from_robot else self.prop.pose + [0, 0, turn]
        return frame, formula @ measures(self.prop.size_from(turn), self.prop.top)

    def stand(self, key: KeyframeSet, stance: Array) -> Array:
        """`[3]` the ground pose that a set with a `stand` walks to."""
        assert key.stand is not None
        return in_world(*self.locate(key, key.stand, stance))

    def approach(self, key: KeyframeSet) -> tuple[Array, Array] | None:
        """The run-up and the stand, each `[3]`, of a first set; None if there is no room.

        The stand backs away as far as other objects need, such as the table under a box.
        """
        stand = self.stand(key, self.prop.pose)
        away = -1.0 if seen_from(stand, self.prop.pose)[0] >= 0 else 1.0
        poses = np.tile(standing_pose(), (len(_BACK_OFFS), 1))
        poses[:, 0] = away * _BACK_OFFS
        grown = self.obstacles + _STANDING_ROOM * np.array([0, 0, 0, 0, 1, 1, 0])
        free = intrusion(placed(poses, stand), grown) <= 0
        stand = in_world(stand, np.array([away * _BACK_OFFS[free.argmax()], 0, 0]))
        run_up = in_world(stand, np.array([away * _RUN_UP, 0, 0]))
        room = plan_distances(run_up[:2], self.obstacles).min(initial=np.inf)
        return (run_up, stand) if free.any() and room >= _TURNING_ROOM else None


def sides(prop: Prop, others: list[Prop], robot: Array) -> list[Site]:
    """Each use of an object from each of its sides, the nearest to the robot `[3]` first."""
    sites = [
        Site(prop, use, 2 * np.pi * side / use.sides, others)
        for use in prop.type.uses
        for side in range(use.sides)
    ]

    def distance(site: Site) -> float:
        return float(np.linalg.norm((site.stand(site.use.engage[0], robot) - robot)[:2]))

    return sorted(sites, key=distance)


def placements(held: Prop, others: list[Prop], robot: Array) -> list[Site]:
    """Where to put an object down: on the surfaces nearby, or without any, on the floor.

    Args:
        held: The object, with its size as the robot holds it.
        others: The rest of the scene.
        robot: `[3]` its ground pose.
    """
    surfaces = [
        other
        for other in others
        if other.type.surface and plan_distances(robot[:2], other.boxes[0]) < _SURFACE_RANGE
    ]
    spots = [spot for surface in surfaces for spot in _along_edges(held, surface, robot)]
    spots.sort(key=lambda spot: float(np.linalg.norm(spot.pose[:2] - robot[:2])))
    if not surfaces:
        ahead = np.array([0.25 + held.size[0] / 2, 0, 0])
        poses = (in_world(robot + [0, 0, turn], ahead) for turn in np.arange(8) * np.pi / 4)
        spots = [replace(held, pose=pose, top=held.size[2]) for pose in poses]
    boxes = all_boxes(others)
    uses = [use for use in held.type.uses if any(key.grasp for key in use.engage)]
    return [Site(spot, use, 0.0, others) for spot in spots if _is_free(spot, boxes) for use in uses]


def _along_edges(held: Prop, surface: Prop, robot: Array) -> Iterator[Prop]:
    for turn in np.arange(4) * np.pi / 2:
        frame, size = surface.pose + [0, 0, turn], surface.size_from(turn)
        depth, span = (size - held.size)[:2] / 2
        if min(depth, span) >= 0:
            span = max(span - _INSET, 0)
            nearest = np.clip(seen_from(frame, robot)[1], -span, span)
            for along in np.unique(
                (nearest + np.array([-0.8, -0.4, 0, 0.4, 0.8])).clip(-span, span)
            ):
                pose = in_world(frame, np.array([min(_INSET - depth, 0), along, 0]))
                yield replace(held, pose=pose, top=surface.top + held.size[2])


def _is_free(spot: Prop, boxes: Array) -> bool:
    above = boxes[boxes[:, 2] + boxes[:, 6] > spot.top - spot.size[2] + 0.02]
    grid = np.stack(np.meshgrid(*np.linspace([-1, -1], [1, 1], 9).T), axis=-1).reshape(-1, 1, 2)
    reach = spot.size[:2] / 2 + [0, _ARM_ROOM]
    points = spot.pose[:2] + rotate_xy(grid * reach, spot.pose[2])
    return bool(plan_distances(points, above).min(initial=np.inf) > 0.03)
