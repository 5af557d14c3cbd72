"""Inverse kinematics of the whole robot, base included, for many frames at once.

It serves poses among objects: points of the body reach targets, the weight stays over the feet,
and the links keep out of boxes and out of each other.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from g1_model.arrays import Array
from g1_model.kinematics import SKELETON, link_transforms
from g1_model.pose import root_rotation
from g1_model.robot import JOINT_COUNT, LINK_NAMES, LOWER_LIMITS, MODEL, UPPER_LIMITS
from g1_model.shapes import NO_BOXES, Spheres, box_distances, link_points

# The unknowns: a shift (m), a turn about the pelvis's axes (rad), and the joints.
_UNKNOWNS = 6 + JOINT_COUNT
_MOVES = np.zeros((JOINT_COUNT + 1, _UNKNOWNS - 3))  # Whether each axis turns each link.
_MOVES[0, :3] = 1
for _joint, _parent in enumerate(SKELETON.parents):
    _MOVES[_joint + 1] = _MOVES[_parent]
    _MOVES[_joint + 1, 3 + _joint] = 1
_MASS_SHARES = np.array([inertia.mass for inertia in MODEL.inertias])
_MASS_SHARES /= _MASS_SHARES.sum()
_MASS_CENTRES = np.array([inertia.lever for inertia in MODEL.inertias])
_ALL_LINKS = np.arange(JOINT_COUNT + 1)
_KNEES, _ELBOWS = [3, 9], [18, 25]
_LOWER, _UPPER = LOWER_LIMITS + 0.03, UPPER_LIMITS - 0.03  # A tracker needs room to correct.
_LOWER[_KNEES], _UPPER[_ELBOWS] = 0.25, 1.4  # Straight limbs are singular.

_SPHERES = Spheres.along_capsules(0.07)
_NAMES = np.array(LINK_NAMES)[_SPHERES.links]


def _among(*words: str) -> Array:
    return np.array([any(word in name for word in words) for name in _NAMES])


_ARM, _LEG, _LEFT = _among("shoulder", "elbow", "wrist"), _among("hip", "knee"), _among("left")
_MAY_TOUCH = np.outer(_ARM, _LEG | _among("torso", "pelvis")) | np.outer(
    _among("knee", "hip_yaw") & _LEFT, _among("knee", "hip_yaw") & ~_LEFT
)
_PAIRS = np.argwhere(_MAY_TOUCH).T
# m to keep from boxes. Feet, forearms and the seat of the body are meant to touch them.
_MARGINS = np.where(_among("ankle", "elbow", "wrist", "pelvis", "hip"), 0.0, 0.02)
_SELF_MARGIN = 0.012  # m
_CONTACT_WEIGHT, _BALANCE_WEIGHT = 3.0, 0.6
_MAX_STEP = 0.3  # m or rad

# How dear a change from the preferred pose is, beside a miss of weight 1.
_ARM_COSTS = [1, 3, 3, 1, 3, 1.5, 3]
_STIFFNESS = 1e-4 * np.array(
    [10, 10, 100, 60, 25, 60, *[0.3, 5, 5, 0.3, 0.3, 1] * 2, 15, 30, 40, *_ARM_COSTS * 2]
)
_DAMPING = 3 * _STIFFNESS + 3e-4


@dataclass(frozen=True, eq=False)
class Task:
    """What T poses should do.

    Attributes:
        links: `[P]` indices of `LINK_NAMES`.
        points: `[P, 3]` m in those links.
        targets: `[T, P, 3]` m in the world.
        weights: `[P, 3]` of a squared miss along each of the world's axes.
        balance: `[T, 2]` m: where the centre of mass should be on the floor plan, if anywhere.
        boxes: `[B, 7]` what to keep out of.
    """

    links: Array
    points: Array
    targets: Array
    weights: Array
    balance: Array | None = None
    boxes: Array = field(default_factory=lambda: NO_BOXES)


def centre_of_mass(qpos: Array) -> Array:
    """`[T, 3]` m in the world, for poses `[T, 36]`."""
    return _MASS_SHARES @ link_points(link_transforms(qpos), _ALL_LINKS, _MASS_CENTRES)


def intrusion(qpos: Array, boxes: Array) -> Array:
    """`[T]` about how deep the robot is in the boxes `[B, 7]`, m."""
    centres = link_points(link_transforms(qpos), _SPHERES.links, _SPHERES.centres)
    distances = box_distances(centres[:, :, None], boxes)[0]
    return (_SPHERES.radii[:, None] - distances).max(axis=(1, 2), initial=0)


def solve(preferred: Array, task: Task, iterations: int, guess: Array | None = None) -> Array:
    """The poses `[T, 36]` nearest to `preferred` that do the task, by Gauss-Newton from `guess`."""
    qpos, wanted = (preferred if guess is None else guess).copy(), root_rotation(preferred)
    joints, rotation = qpos[:, 7:], root_rotation(qpos)
    for _ in range(iterations):
        normal, gradient = _normal_equations(_Linearised(qpos), task)
        turn = (rotation.inv() * wanted).as_rotvec()
        gap = preferred - qpos
        gradient += _STIFFNESS * np.hstack([gap[:, :3], turn, gap[:, 7:]])
        step = _bounded_step(normal + np.diag(_DAMPING), gradient, joints)
        step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / _MAX_STEP)
        rotation = rotation * Rotation.from_rotvec(step[:, 3:6])
        qpos[:, :3] += step[:, :3]
        qpos[:, 3:7] = rotation.as_quat(scalar_first=True)
        np.clip(joints + step[:, 6:], _LOWER, _UPPER, out=joints)
    return qpos


def _bounded_step(normal: Array, gradient: Array, joints: Array) -> Array:
    """`[T, 35]` the step, with joints held at limits that they would pass; the rest make up."""
    step = np.linalg.solve(normal, gradient[..., None])[..., 0]
    for _ in range(2):
        allowed = step.copy()
        allowed[:, 6:] = step[:, 6:].clip(_LOWER - joints, _UPPER - joints)
        hold = 1e3 * (np.abs(allowed - step) > 1e-3)
        if not hold.any():
            break
        normal, gradient = normal + hold[..., None] * np.eye(_UNKNOWNS), gradient + hold * allowed
        step = np.linalg.solve(normal, gradient[..., None])[..., 0]
    return step


class _Linearised:
    """How points of the body move with the unknowns, near T poses."""

    def __init__(self, qpos: Array) -> None:
        self.transforms = links = link_transforms(qpos)
        axes = links[:, _ALL_LINKS[1:], :3, SKELETON.axes].swapaxes(0, 1)
        self._axes = np.concatenate([links[:, 0, :3, :3].swapaxes(1, 2), axes], axis=1)
        self._moments = np.cross(links[..., :3, 3][:, np.r_[0, 0, _ALL_LINKS]], self._axes)

    def rows(self, points: Array, ways: Array, links: Array) -> Array:
        """`[T, R, 35]` how fast world `points` `[T, R, 3]` of `links` go along `ways`."""
        turning = np.cross(points, ways) @ self._axes.swapaxes(1, 2)
        turning += ways @ self._moments.swapaxes(1, 2)
        return np.concatenate([ways, turning * _MOVES[links]], axis=2)

    def along_axes(self, points: Array, links: Array) -> Array:
        """`[T, P, 3, 35]` the Jacobians of world `points` `[T, P, 3]`."""
        ways = np.tile(np.eye(3), (*points.shape[:2], 1))
        rows = self.rows(points.repeat(3, axis=1), ways, links.repeat(3))
        return rows.reshape(*points.shape, _UNKNOWNS)


def _normal_equations(body: _Linearised, task: Task) -> tuple[Array, Array]:
    count = len(body.transforms)
    points = link_points(body.transforms, task.links, task.points)
    scale = np.sqrt(task.weights)
    rows = [(body.along_axes(points, task.links) * scale[..., None]).reshape(count, -1, _UNKNOWNS)]
    misses = [((task.targets - points) * scale).reshape(count, -1)]
    if task.balance is not None:
        masses = link_points(body.transforms, _ALL_LINKS, _MASS_CENTRES)
        motion = np.einsum("l,tlij->tij", _MASS_SHARES, body.along_axes(masses, _ALL_LINKS))
        rows.append(_BALANCE_WEIGHT * motion[:, :2])
        misses.append(_BALANCE_WEIGHT * (task.balance - (_MASS_SHARES @ masses)[:, :2]))
    for pushes, depths in _contacts(body, task.boxes):
        rows.append(pushes * (depths > 0)[..., None] * _CONTACT_WEIGHT)
        misses.append(depths.clip(min=0) * _CONTACT_WEIGHT)
    jacobian = np.concatenate(rows, axis=1)
    transposed = jacobian.swapaxes(1, 2)
    return transposed @ jacobian, (transposed @ np.hstack(misses)[..., None])[..., 0]


def _contacts(body: _Linearised, boxes: Array) -> list[tuple[Array, Array]]:
    """Rows `[T, R, 35]` that part what overlaps in any frame, and the overlaps `[T, R]`, m."""
    links, radii = _SPHERES.links, _SPHERES.radii
    centres = link_points(body.transforms, links, _SPHERES.centres)
    distances, ways = box_distances(centres[:, :, None], boxes)
    depths = (radii + _MARGINS)[:, None] - distances
    sphere, box = np.nonzero((depths > 0).any(axis=0))
    in_boxes = body.rows(centres[:, sphere], ways[:, sphere, box], links[sphere])

    gaps = centres[:, _PAIRS[0]] - centres[:, _PAIRS[1]]
    lengths = np.sqrt(np.einsum("tpi,tpi->tp", gaps, gaps))
    overlaps = radii[_PAIRS].sum(axis=0) + _SELF_MARGIN - lengths
    near = (overlaps > 0).any(axis=0)
    apart = gaps[:, near] / lengths[:, near, None]
    first, second = (body.rows(centres[:, ends], apart, links[ends]) for ends in _PAIRS[:, near])
    return [(in_boxes, depths[:, sphere, box]), (first - second, overlaps[:, near])]
