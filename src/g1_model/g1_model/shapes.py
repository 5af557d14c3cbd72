"""The robot's collision shapes, and their distances from upright boxes.

A *box* is `[7]`: its centre (m), its yaw (rad), and half its length, width and height (m).
"""

from typing import NamedTuple

import numpy as np

from g1_model.arrays import Array
from g1_model.kinematics import link_transforms
from g1_model.pose import rotate_xy
from g1_model.robot import HAND_LINKS, LINK_NAMES, SOLE_POINTS

# m in a wrist yaw link: the middle of the hand, and the centre of its rounded tip.
PALM, FINGERTIP = np.array([0.08, 0.0, 0.0]), np.array([0.14, 0.0, 0.0])
HAND_RADIUS = 0.03  # m
SIDES = {"left": np.array([1, 1, 1]), "right": np.array([1, -1, 1])}
NO_BOXES = np.zeros((0, 7))


class Capsule(NamedTuple):
    """A shape that is fitted to a link's mesh. Its `ends` are `[2, 3]` m in that link."""

    link: str
    radius: float
    ends: Array


_SOLE_RADIUS = 0.01
_SOLE = SOLE_POINTS + [0, 0, _SOLE_RADIUS]
# A name with a placeholder is the left side's, and is mirrored for the right.
_CAPSULES = (
    ("pelvis", 0.065, (0, -0.01, -0.08), (0, 0.01, -0.08)),
    ("torso_link", 0.075, (0.005, 0.03, 0.08), (0.005, 0.03, 0.23)),
    ("torso_link", 0.075, (0.005, -0.03, 0.08), (0.005, -0.03, 0.23)),
    ("torso_link", 0.065, (0.01, 0, 0.36), (0.01, 0, 0.42)),
    ("{}_hip_roll_link", 0.05, (0.02, 0, 0), (0.02, 0, -0.08)),
    ("{}_hip_yaw_link", 0.048, (0, 0, -0.03), (-0.06, 0, -0.17)),
    ("{}_knee_link", 0.042, (0.01, 0, -0.02), (0.01, 0, -0.15)),
    ("{}_knee_link", 0.03, (0.01, 0, -0.2), (0.005, 0, -0.28)),
    ("{}_ankle_roll_link", 0.025, (-0.035, 0, -0.005), (0.09, 0, -0.005)),
    # The sole's two edges. Their ends touch the floor at the sole points.
    ("{}_ankle_roll_link", _SOLE_RADIUS, _SOLE[0], _SOLE[2]),
    ("{}_ankle_roll_link", _SOLE_RADIUS, _SOLE[1], _SOLE[3]),
    ("{}_shoulder_yaw_link", 0.033, (0, 0, 0.06), (0.005, 0, -0.07)),
    ("{}_elbow_link", 0.03, (0, 0, -0.01), (0.17, 0, -0.01)),
    ("{}_wrist_yaw_link", HAND_RADIUS, (0.02, 0, 0), (0.14, -0.01, 0)),
)
CAPSULES = [
    Capsule(name, radius, np.array(ends) * mirror)
    for link, radius, *ends in _CAPSULES
    for name, mirror in {link.format(side): sign for side, sign in SIDES.items()}.items()
]


class Spheres(NamedTuple):
    """S spheres: the `links` `[S]` that carry them, `centres` `[S, 3]` in those, and `radii`, m."""

    links: Array
    centres: Array
    radii: Array

    @classmethod
    def along_capsules(cls, spacing: float) -> "Spheres":
        """Spheres that fill `CAPSULES`, at most `spacing` m apart."""
        rows = [
            (LINK_NAMES.index(link), centre, radius)
            for link, radius, (start, end) in CAPSULES
            for centre in np.linspace(start, end, 2 + int(np.linalg.norm(end - start) / spacing))
        ]
        return cls._make(np.array(column) for column in zip(*rows, strict=True))


def link_points(transforms: Array, links: Array, points: Array) -> Array:
    """`[T, P, 3]` in the world: `points` `[P, 3]` of `links` `[P]`, for `[T, 30, 4, 4]`."""
    carriers = transforms[:, links]
    return (carriers[..., :3, :3] @ points[..., None])[..., 0] + carriers[..., :3, 3]


def palms(qpos: Array) -> Array:
    """`[T, 2, 3]` the middle of the left and the right hand in the world, m."""
    return link_points(link_transforms(qpos), np.array(HAND_LINKS), np.array([PALM, PALM]))


def box_distances(points: Array, boxes: Array) -> tuple[Array, Array]:
    """How far points `[..., 3]` are outside boxes `[..., 7]`, m, and the unit ways out `[..., 3]`.

    The two broadcast against each other. A point inside has a negative distance.
    """
    local = points - boxes[..., :3]
    local[..., :2] = rotate_xy(local[..., :2], -boxes[..., 3])
    beyond = np.abs(local) - boxes[..., 4:]
    nearest_face = beyond.max(axis=-1, keepdims=True)
    way = np.where(nearest_face > 0, beyond.clip(min=0), beyond == nearest_face)
    length = np.linalg.norm(way, axis=-1, keepdims=True)
    way = np.copysign(way / length, local)
    way[..., :2] = rotate_xy(way[..., :2], boxes[..., 3])
    return np.where(nearest_face > 0, length, nearest_face)[..., 0], way


def plan_distances(points: Array, boxes: Array) -> Array:
    """As `box_distances`, but on the floor plan, for points `[..., 2]`."""
    beyond = np.abs(rotate_xy(points - boxes[..., :2], -boxes[..., 3])) - boxes[..., 4:6]
    return np.linalg.norm(beyond.clip(min=0), axis=-1) + beyond.max(axis=-1).clip(max=0)
