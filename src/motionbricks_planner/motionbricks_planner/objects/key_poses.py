"""Turns a keyframe set into a whole pose, which IK fits to the object's size and height."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from g1_model import whole_body
from g1_model.arrays import Array
from g1_model.kinematics import foot_transforms, link_transforms, sole_points
from g1_model.objects import KeyframeSet
from g1_model.pose import in_world, join_pose, rotate_xy, yaw_rotation
from g1_model.robot import FOOT_LINKS, HAND_LINKS, SOLE_POINTS
from g1_model.shapes import FINGERTIP, PALM, link_points
from motionbricks_planner.objects.site import Site

TOLERANCE = 0.015  # m that a hard keyframe may be missed by.
_ITERATIONS, _ROUNDS = 10, 4
_BALANCE_POINT = np.array([0.03, 0.0])  # m from the ankles.
# Hands that hold an object point forward and a little down, which keeps it upright.
_HOLDING = Rotation.from_rotvec([0, 0.4, 0])
_HAND_AXES = np.array([[0.15, 0, 0], [0, 0, 0.15]])

# Every point of the body that a key pose can fix: its link, where it is in that, and its weight.
_ANCHORS = [
    *((link, point, 4.0) for link in FOOT_LINKS for point in SOLE_POINTS),
    (0, np.zeros(3), 2.0),
    *((link, point, 2.0) for point in (PALM, FINGERTIP) for link in HAND_LINKS),
    *((link, PALM + axis, 0.15) for link in HAND_LINKS for axis in _HAND_AXES),
]
_LINKS, _POINTS, _WEIGHTS = map(np.array, zip(*_ANCHORS, strict=True))
SOLES, PALMS, HANDS = slice(0, 8), slice(9, 11), slice(9, None)
_ROWS = {"pelvis": 8, "left_hand": 9, "right_hand": 10, "left_tip": 11, "right_tip": 12}
_AXES = slice(13, None)
_FEET = ("left_foot", "right_foot")


@dataclass(frozen=True, eq=False)
class KeyPose:
    """A pose to move to.

    Attributes:
        qpos: `[36]`.
        fixed: `[17]` which of the `anchors` it puts somewhere on purpose.
        boxes: `[B, 7]` what to keep out of on the way.
        targets: `[3]` m for each of its set's targets, by name.
        miss: How far it falls short of them or of its balance, or is inside something, m.
    """

    qpos: Array
    fixed: Array
    boxes: Array
    targets: dict[str, Array]
    miss: float = 0.0

    @classmethod
    def held(cls, qpos: Array, boxes: Array, holding: bool) -> "KeyPose":
        """The pose `[36]` that the robot is in, to come back to."""
        fixed = np.zeros(len(_LINKS), bool)
        fixed[SOLES] = True
        fixed[PALMS] = fixed[_AXES] = holding
        return cls(qpos, fixed, boxes, {})


def anchors(qpos: Array) -> Array:
    """`[T, 17, 3]` in the world: sole points, pelvis, palms, fingertips, and the hands' axes."""
    return link_points(link_transforms(qpos), _LINKS, _POINTS)


def target_positions(qpos: Array) -> dict[str, Array]:
    """`[3]` m: where a pose `[36]` has each thing that a `KeyPose` can have a target for."""
    ankles = foot_transforms(qpos[None])[0, :, :3, 3] + [0, 0, SOLE_POINTS[0, 2]]
    points = anchors(qpos[None])[0]
    return dict(zip(_FEET, ankles, strict=True)) | {name: points[i] for name, i in _ROWS.items()}


def task(points: Array, fixed: Array, balance: Array | None, boxes: Array) -> whole_body.Task:
    """The task of having the `fixed` `[17]` anchors at `points` `[T, 17, 3]`."""
    weights = np.repeat(_WEIGHTS[fixed, None], 3, axis=1)
    return whole_body.Task(_LINKS[fixed], _POINTS[fixed], points[:, fixed], weights, balance, boxes)


def stance_of(soles: Array) -> Array:
    """`[3]` the ground pose between the ankles, of flat sole points `[2, 4, 3]`."""
    x, y = (soles[:, 2:, :2] - soles[:, :2, :2]).sum(axis=(0, 1))
    yaw = np.arctan2(y, x)
    return np.append(
        soles[..., :2].mean(axis=(0, 1)) - rotate_xy(SOLE_POINTS.mean(0)[:2], yaw), yaw
    )


def key_pose(site: Site, key: KeyframeSet, start: Array, holding: bool) -> KeyPose:
    """The pose of a set that is moved to from `start` `[36]`, perhaps `holding` the object."""
    points, soles = anchors(start[None])[0], sole_points(start[None])[0]
    fixed, stance = KeyPose.held(start, site.obstacles, False).fixed, stance_of(soles)
    boxes, targets = site.prop.boxes[:0] if holding else site.prop.boxes, {}
    body = boxes[:0]  # The object, where this pose has it in its hands.
    for name, formula in key.targets.items():
        frame, (x, y, z) = site.locate(key, formula, stance)
        *place, yaw = in_world(frame, np.array([x, y, 0]))
        position = np.array([*place, z])
        if name in _FEET:
            flat = yaw_rotation(stance[2]).apply(SOLE_POINTS * [1, 1, 0])
            soles[_FEET.index(name)] = position + flat
            targets[name] = position
        elif name == "grip":
            turn = yaw_rotation(yaw)
            sockets = site.prop.sockets(site.size) + np.outer([1, -1], [0, key.spread, 0])
            points[PALMS] = palms = position + turn.apply(sockets)
            points[_AXES] = (palms[:, None] + (turn * _HOLDING).apply(_HAND_AXES)).reshape(4, 3)
            fixed[PALMS] = fixed[_AXES] = True
            targets |= {"left_hand": palms[0], "right_hand": palms[1]}
            body = np.array([[*position, yaw, *site.size / 2]]) if holding else body
        else:
            points[_ROWS[name]], fixed[_ROWS[name]], targets[name] = position, True, position
            # A fingertip may press into the object's body.
            boxes = site.prop.boxes[1:] if name.endswith("tip") else boxes
    points[SOLES], stance = soles.reshape(8, 3), stance_of(soles)
    preferred = join_pose(stance[None], key.posture[None])
    preferred[:, 2] += soles[..., 2].min()
    balance = (stance[:2] + rotate_xy(_BALANCE_POINT, stance[2]))[None] if key.balanced else None
    boxes = np.vstack([boxes, site.obstacles])
    solid = np.vstack([boxes, body])
    # Limbs first pass through things, or they would be caught on the wrong side.
    qpos = whole_body.solve(preferred, task(points[None], fixed, balance, solid[:0]), _ITERATIONS)
    wanted = task(points[None], fixed, balance, solid)
    for _ in range(_ROUNDS):
        qpos = whole_body.solve(preferred, wanted, _ITERATIONS, qpos)
        if (miss := _miss(qpos, wanted)) < TOLERANCE / 3:
            break
    return KeyPose(qpos[0], fixed, boxes, targets, miss)


def _miss(qpos: Array, wanted: whole_body.Task) -> float:
    """How far a pose `[1, 36]` is from doing its task, m. Hands' axes and balance count less."""
    reached = link_points(link_transforms(qpos), wanted.links, wanted.points)
    misses = np.linalg.norm(reached - wanted.targets, axis=2)[0]
    misses *= np.sqrt(wanted.weights[:, 0]).clip(max=1)
    centre = whole_body.centre_of_mass(qpos)[:, :2]
    off = 0 if wanted.balance is None else np.linalg.norm(centre - wanted.balance)
    return float(max(misses.max(), off / 3, whole_body.intrusion(qpos, wanted.boxes)[0]))
