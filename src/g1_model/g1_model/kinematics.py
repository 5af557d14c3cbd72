"""Forward kinematics of whole motions at once, on Pinocchio's model of the G1.

A call into Pinocchio handles one frame. These functions handle every frame in a few array
operations, which is what a replan's time allows.
"""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from g1_model.arrays import Array
from g1_model.pose import placed
from g1_model.robot import FOOT_LINKS, JOINT_COUNT, MODEL, SOLE_POINTS, STANCE_JOINTS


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

# A joint's transform is linear in (1, sin, cos) of its angle, by Rodrigues' formula.
_CROSS = np.zeros((JOINT_COUNT, 4, 4))
_CROSS[:, :3, :3] = [pin.skew(axis) for axis in np.eye(3)[SKELETON.axes]]
_TERMS = np.stack([np.eye(4) + _CROSS @ _CROSS, _CROSS, -_CROSS @ _CROSS], axis=1)
_TERMS = (SKELETON.placements[:, None] @ _TERMS).reshape(JOINT_COUNT, 3, 16)


# A rotation matrix is linear in the products of its quaternion's parts. Its terms are taken from
# Pinocchio once, because a call for each frame costs more than a leg's kinematics.
_SAMPLES = [pin.Quaternion(*q).normalized() for q in np.random.default_rng(0).normal(size=(40, 4))]
_PARTS = np.array([(q.w, q.x, q.y, q.z) for q in _SAMPLES])
_QUATERNION_TERMS = np.linalg.lstsq(
    (_PARTS[:, :, None] * _PARTS[:, None]).reshape(-1, 16),
    [q.matrix().ravel() for q in _SAMPLES],
    None,
)[0].round()


def _joint_transforms(angles: Array) -> Array:
    """`[J, T, 4, 4]` each link in its parent, for the first J joints' angles `[T, J]`."""
    terms = np.ones((*angles.T.shape, 3))
    terms[..., 1], terms[..., 2] = np.sin(angles.T), np.cos(angles.T)
    return (terms @ _TERMS[: len(terms)]).reshape(len(terms), -1, 4, 4)


def pelvis_transforms(qpos: Array) -> Array:
    """`[T, 4, 4]` the pelvis in the world."""
    transforms = np.zeros((len(qpos), 4, 4))
    quaternion = qpos[:, 3:7] / np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
    products = (quaternion[:, :, None] * quaternion[:, None]).reshape(-1, 16)
    transforms[:, :3, :3] = (products @ _QUATERNION_TERMS).reshape(-1, 3, 3)
    transforms[:, :3, 3] = qpos[:, :3]
    transforms[:, 3, 3] = 1
    return transforms


def link_transforms(qpos: Array) -> Array:
    """`[T, 30, 4, 4]` the links of `LINK_NAMES` in the world, for `[T, 36]`."""
    local = _joint_transforms(qpos[:, 7:])
    links = np.empty((JOINT_COUNT + 1, len(qpos), 4, 4))
    links[0] = pelvis_transforms(qpos)
    for joint, parent in enumerate(SKELETON.parents):
        np.matmul(links[parent], local[joint], out=links[joint + 1])
    return links.swapaxes(0, 1)


def link_positions(qpos: Array) -> Array:
    """`[T, 30, 3]` the links' origins in the world, m."""
    return link_transforms(qpos)[..., :3, 3]


def leg_transforms(pelvis: Array, angles: Array) -> Array:
    """`[T, 2, 6, 4, 4]` each leg's links, from the pelvis `[T, 4, 4]` and angles `[T, 12]`."""
    links = _joint_transforms(angles).reshape(2, 6, -1, 4, 4)
    for depth in range(6):
        links[:, depth] = (links[:, depth - 1] if depth else pelvis) @ links[:, depth]
    return links.transpose(2, 0, 1, 3, 4)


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
