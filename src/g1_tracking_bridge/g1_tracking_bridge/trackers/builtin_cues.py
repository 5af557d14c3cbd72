"""What the built-in policy is told about its reference. Training and deployment share this code.

Vectors are in the heading frame: level, with its origin at the pelvis and X the way it faces.
Everything comes from the poses alone, so a reference's contact labels may be anything.
Heights count from the present frame's lowest sole point, as the robot's own senses give them.
"""

import numpy as np

from g1_model.arrays import Array
from g1_model.kinematics import SKELETON, link_transforms, transform_points
from g1_model.pose import heading, unwrapped
from g1_model.reference import Reference
from g1_model.robot import FOOT_LINKS, HAND_LINKS, JOINT_COUNT, MODEL, SOLE_POINTS

GRAVITY = 9.81  # m/s^2
DRIVEN = 15  # The policy drives the first joints: the legs and the waist.
LOOK_AHEAD = (0.1, 0.2, 0.4)  # s
_LEAD = 0.03  # s: half a tick and the usual delay, by which the motors' feed-forward is early.
_STEPPING_HEIGHT = 0.02  # m under a foot that count as a step

# A frame's features. Those before `up` are also shown for the future.
_FRAME_SIZES = {
    "height": 1,  # m, of the pelvis
    "velocity": 3,  # m/s, of the pelvis
    "yaw_rate": 1,  # rad/s
    "feet": 4,  # m: x and y of the left sole's middle, then the right's
    "lifts": 4,  # m: left heel and toe, right heel and toe
    "balance": 2,  # m: x and y of the centre of mass
    "up": 3,  # The vertical in the pelvis frame.
    "spin": 3,  # rad/s in the pelvis frame
    "hands": 6,  # m
    "joints": JOINT_COUNT,  # rad
    "speeds": JOINT_COUNT,  # rad/s
    "torques": JOINT_COUNT,  # N m that hold the limbs up, were the pelvis fixed
}
_GLANCE = sum(list(_FRAME_SIZES.values())[:6])
# A cue is the present frame, and then these.
_CUE_SIZES = _FRAME_SIZES | {
    "future": _GLANCE * len(LOOK_AHEAD),
    "feed_forward": 3 * JOINT_COUNT,  # Angles, speeds and torques, slightly ahead.
    "stepping": 1,  # 1 if a foot is in the air now or soon, and 0 in a stance.
    "floor": 1,  # m: that lowest sole point, in the world.
}
_STOPS = np.cumsum(list(_CUE_SIZES.values())).tolist()
CUE = {
    name: slice(stop - size, stop)
    for (name, size), stop in zip(_CUE_SIZES.items(), _STOPS, strict=True)
}

_MASSES = np.array([inertia.mass for inertia in MODEL.inertias])  # [30] kg
_CENTRES = np.array([[*inertia.lever, 1] for inertia in MODEL.inertias])[..., None]  # [30, 4, 1]
_CARRIED = np.diag(_MASSES)  # [30, 30] kg: the mass of each link that each link carries
for _joint in reversed(range(JOINT_COUNT)):
    _CARRIED[SKELETON.parents[_joint]] += _CARRIED[_joint + 1]
_TIMES = np.array([0, _LEAD, *LOOK_AHEAD])
_HEIGHTS = np.zeros(sum(_FRAME_SIZES.values()))  # 1 in the columns that count from the floor.
_HEIGHTS[CUE["height"]] = _HEIGHTS[CUE["lifts"]] = 1
# [24, 8] the mean x and y of each sole's four points, then the mean z of each pair of points.
_FOOT_FEATURES = np.hstack(
    [
        np.kron(np.eye(2), np.tile(np.eye(3)[:, :2], (4, 1))) / 4,
        np.kron(np.eye(4), np.tile(np.eye(3)[:, 2:], (2, 1))) / 2,
    ]
)


class Cues:
    """A reference, ready to be read at any time."""

    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._frames = _frame_features(reference.qpos, reference.fps)

    def cover(self, reference: Reference) -> bool:
        """Whether `reference` is the rest of this one, as between two replans."""
        own = self._reference
        offset = (reference.start - own.start) * own.fps
        if reference.fps != own.fps or offset < 0 or abs(offset - round(offset)) > 1e-3:
            return False
        rows = round(offset) + np.arange(len(reference.qpos))
        same = np.array_equal(own.qpos.take(rows, axis=0, mode="clip"), reference.qpos)
        return same and rows[-1] >= len(own.qpos) - 1

    def at(self, times: Array) -> Array:
        """`[N, C]` the columns of `CUE` at `times` `[N]` s. The reference's ends are held."""
        reference, count = self._reference, len(times)
        position = np.maximum((times[:, None] + (_TIMES - reference.start)) * reference.fps, 0)
        index = position.astype(int)
        frames = self._frames.take(index, axis=0, mode="clip")
        following = self._frames.take(index + 1, axis=0, mode="clip")
        frames += (position - index)[..., None] * (following - frames)
        floor = frames[:, :1, CUE["lifts"]].min(axis=2, keepdims=True)
        frames -= floor * _HEIGHTS
        lifts = frames[..., CUE["lifts"]]
        lift = np.minimum(lifts[..., ::2], lifts[..., 1::2]).max(axis=(1, 2))[:, None]
        return np.concatenate(
            [
                frames[:, 0],
                frames[:, 2:, :_GLANCE].reshape(count, -1),
                frames[:, 1, CUE["joints"].start :],
                np.minimum(np.maximum(lift * (2 / _STEPPING_HEIGHT) - 1, 0), 1),
                floor[:, 0],
            ],
            axis=1,
        )


def levelled(qpos: Array) -> Array:
    """`[T, 36]` the same poses above the origin, and facing along X."""
    w, x, y, z = qpos[:, 3:7].T
    size = np.hypot(w, z) + 1e-12
    result = qpos.copy()
    result[:, :2] = result[:, 6] = 0
    result[:, 3], result[:, 4], result[:, 5] = size, (w * x + z * y) / size, (w * y - z * x) / size
    return result


def foot_features(soles: Array) -> tuple[Array, Array]:
    """The `feet` `[T, 4]` and `lifts` `[T, 4]` of levelled sole points `[T, 2, 4, 3]`."""
    features = soles.reshape(-1, 24) @ _FOOT_FEATURES
    return features[:, :4], features[:, 4:]


def _frame_features(qpos: Array, fps: float) -> Array:
    """`[T, F]` the columns of `_FRAME_SIZES` for poses `[T, 36]`."""
    links, yaw = link_transforms(levelled(qpos)), unwrapped(heading(qpos))
    pelvis = links[:, 0, :3, :3]
    values = np.column_stack([qpos[:, :3], yaw, pelvis.reshape(-1, 9), qpos[:, 7:]])
    rates = np.gradient(values, 1 / fps, axis=0)
    rates[-1] = 0  # The last frame is held.
    velocity = (rates[:, 0] + 1j * rates[:, 1]) * np.exp(-1j * yaw)
    skew = pelvis.swapaxes(1, 2) @ rates[:, 4:13].reshape(-1, 3, 3)
    spin = skew[:, [2, 0, 1], [1, 2, 0]] + pelvis[:, 2] * rates[:, 3:4]

    moments = _CARRIED @ (links[..., :2, :] @ _CENTRES)[..., 0]  # [T, 30, 2] kg m
    levers = (moments - _CARRIED.sum(axis=1)[:, None] * links[..., :2, 3])[:, 1:]
    axes = links[:, np.arange(1, JOINT_COUNT + 1), :2, SKELETON.axes].swapaxes(0, 1)
    torques = GRAVITY * (axes[..., 0] * levers[..., 1] - axes[..., 1] * levers[..., 0])
    return np.column_stack(
        [
            qpos[:, 2],
            velocity.real,
            velocity.imag,
            rates[:, 2:4],
            *foot_features(transform_points(links[:, FOOT_LINKS], SOLE_POINTS)),
            moments[:, 0] / _MASSES.sum(),
            pelvis[:, 2],
            spin,
            (links[..., :3, 3][:, HAND_LINKS] - links[:, :1, :3, 3]).reshape(-1, 6),
            qpos[:, 7:],
            rates[:, 13:],
            torques,
        ]
    )
