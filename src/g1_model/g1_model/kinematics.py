"""Forward kinematics of whole motions at once, on Pinocchio's model of the G1.

A call into Pinocchio handles one frame. These functions handle every frame in one call of
native/kinematics.c, which is what a replan's time allows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from g1_model import _native
from g1_model.arrays import Array
from g1_model.pose import placed
from g1_model.robot import (
    FOOT_LINKS,
    JOINT_COUNT,
    LOWER_LIMITS,
    MODEL,
    SOLE_POINTS,
    STANCE_JOINTS,
    UPPER_LIMITS,
)


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The kinematic tree as plain arrays. Joint `j` moves link `j + 1`; link 0 is the pelvis.

    Attributes:
        parents: `[29]` the link that carries each joint.
        placements: `[29, 4, 4]` each joint in that link's frame, m.
        axes: `[29]` 0, 1 or 2: the joint turns about its own X, Y or Z.
    """

    parents: Array
    placements: Array
    axes: Array


SKELETON = Skeleton(
    parents=np.array(list(MODEL.parents)[1:]),
    placements=np.array([placement.homogeneous for placement in MODEL.jointPlacements][1:]),
    axes=np.array(["XYZ".index(joint.shortname()[-1]) for joint in list(MODEL.joints)[1:]]),
)

# The same as `Joint`s of native/native.h.
JOINT_TABLE = np.array(
    list(
        zip(
            SKELETON.placements,
            SKELETON.parents,
            SKELETON.axes,
            LOWER_LIMITS,
            UPPER_LIMITS,
            strict=True,
        )
    ),
    "(4, 4)f8, i8, i8, f8, f8",
)


def pelvis_transforms(qpos: Array) -> Array:
    """`[T, 4, 4]` the pelvis in the world."""
    transforms = np.empty((len(qpos), 4, 4))
    _native.pelvis(np.ascontiguousarray(qpos[:, :7], float), transforms)
    return transforms


def link_transforms(qpos: Array) -> Array:
    """`[T, 30, 4, 4]` the links of `LINK_NAMES` in the world, for `[T, 36]`."""
    links = np.empty((len(qpos), JOINT_COUNT + 1, 4, 4))
    _native.links(JOINT_TABLE, np.ascontiguousarray(qpos, float), links)
    return links


def link_positions(qpos: Array) -> Array:
    """`[T, 30, 3]` the links' origins in the world, m."""
    return link_transforms(qpos)[..., :3, 3]


def leg_transforms(pelvis: Array, angles: Array) -> Array:
    """`[T, 2, 6, 4, 4]` each leg's links, from the pelvis `[T, 4, 4]` and angles `[T, 12]`."""
    links = np.empty((len(angles), 2, 6, 4, 4))
    _native.legs(
        JOINT_TABLE, np.ascontiguousarray(pelvis, float), np.ascontiguousarray(angles, float), links
    )
    return links


def foot_transforms(qpos: Array) -> Array:
    """`[T, 2, 4, 4]` the left and right ankle roll link in the world."""
    return leg_transforms(pelvis_transforms(qpos), qpos[:, 7:19])[:, :, -1]


def transform_points(transforms: Array, points: Array) -> Array:
    """`[..., P, 3]` the points `[P, 3]` of a link, seen through its transforms `[..., 4, 4]`."""
    return (transforms[..., :3, :3] @ points.T + transforms[..., :3, 3:]).swapaxes(-1, -2)


def sole_points(qpos: Array) -> Array:
    """`[T, 2, 4, 3]` each foot's sole points in the world, m."""
    return transform_points(foot_transforms(qpos), SOLE_POINTS)


def standing_pose(origin: ArrayLike = (0.0, 0.0, 0.0)) -> Array:
    """`[36]` the even stance, on the floor at `origin`: x, y (m) and yaw (rad)."""
    qpos = np.concatenate([[0, 0, 0, 1, 0, 0, 0], STANCE_JOINTS])
    qpos[2] = -link_positions(qpos[None])[0, FOOT_LINKS[0], 2] - SOLE_POINTS[0, 2]
    return placed(qpos, origin)
