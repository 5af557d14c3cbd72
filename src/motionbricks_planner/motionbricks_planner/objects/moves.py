"""The motion to a key pose: the backbone fills it in, and IK holds it to its contacts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from g1_model import whole_body
from g1_model.arrays import Array
from g1_model.layout import END_FRAMES
from g1_model.pose import heading, rotate_xy, smoothstep, within_limits
from g1_model.robot import SOLE_POINTS
from g1_model.shapes import plan_distances
from motionbricks_planner.objects.key_poses import HANDS, SOLES, KeyPose, anchors, task
from motionbricks_planner.request import TARGET, Request

_SWING = (0.36, 0.82)  # The shares of a move at which a foot lifts and lands.
_CLEARANCE = 0.05  # m between a swinging foot and what it passes over.
_LEAN = np.array([0.6, 0.8])  # How much of the way to the standing foot the weight goes: x and y.
_GRAZE = 0.01  # m
_HEEL_RAISE = 0.7  # rad
_KEYFRAME_SPACING = 6
_SETTLING_FRAMES = 6


@dataclass(frozen=True, eq=False)
class Move:
    """From the present pose to `goal` in so many `frames`.

    Attributes:
        guided: `[17]` the anchors that are fixed at both ends, and so are held on the way too.
    """

    goal: KeyPose
    guided: Array
    frames: int

    @classmethod
    def between(cls, start: KeyPose, goal: KeyPose, frames: int) -> "Move":
        """The move from one key pose, or near it, to the next."""
        guided = np.zeros_like(goal.fixed)
        guided[SOLES], guided[HANDS] = True, (start.fixed & goal.fixed)[HANDS]
        shared = (goal.boxes[:, None] == start.boxes).all(axis=2).any(axis=1)
        return cls(KeyPose(goal.qpos, goal.fixed, goal.boxes[shared], {}), guided, frames)

    def fill(self, context: Array, generate: Callable[[Request], Array]) -> tuple[Array, Array]:
        """Poses `[frames, 36]` and contacts `[frames, 4]` that follow the `context` `[4, 36]`."""
        ends = np.vstack([context[-2:], self.goal.qpos])
        share = np.arange(1, self.frames + 1) / self.frames
        points, balance = anchors(ends), whole_body.centre_of_mass(ends)[:, :2]
        soles = points[1:, SOLES].reshape(2, 2, 4, 3)
        points, balance = self._eased(points, share), self._eased(balance, share)
        contacts = np.ones((self.frames, 4), bool)
        for foot in np.flatnonzero(np.abs(soles[1] - soles[0]).max(axis=(1, 2)) > 0.02):
            swing = ((share - _SWING[0]) / (_SWING[1] - _SWING[0])).clip(0, 1)
            points[:, 4 * foot : 4 * foot + 4] = self._swung(soles[:, foot], swing)
            contacts[(swing > 0) & (swing < 1), 2 * foot : 2 * foot + 2] = False
            over = smoothstep(share, 0, _SWING[0] + 0.08) * smoothstep(1 - share, 0, 0.35)
            standing = soles[0, 1 - foot, :, :2]
            yaw = heading(self.goal.qpos)
            way = rotate_xy(rotate_xy(standing.mean(axis=0) - balance, -yaw) * _LEAN, yaw)
            balance += over[:, None] * way
            behind = rotate_xy((standing - soles[0, foot, :, :2]).mean(axis=0), -yaw)[0]
            rolling = smoothstep(share, _SWING[0] - 0.2, _SWING[0] + 0.1)
            rolling *= smoothstep(1 - swing, 0.15, 0.6) * smoothstep(behind, 0.05, 0.35)
            _raise_heel(points[:, 4 * foot : 4 * foot + 4], _HEEL_RAISE * rolling)

        preferred = self._generated(context, points, generate)
        wanted = task(points, self.guided, balance, self.goal.boxes)
        qpos = _joined(_fitted(preferred, wanted), context, self.goal.qpos)
        return within_limits(np.vstack([context[-1], qpos]))[1:], contacts

    def _eased(self, values: Array, share: Array) -> Array:
        """`[T, ...]` a cubic that leaves `values[1]` as fast as it came, and rests at the last."""
        before, start, end = values
        launch = np.multiply.outer(share * (1 - share) ** 2, (start - before) * self.frames)
        return start + np.multiply.outer(smoothstep(share, 0, 1), end - start) + launch

    def _swung(self, ends: Array, swing: Array) -> Array:
        """`[T, 4, 3]` a sole between its two `ends` `[2, 4, 3]`, over whatever lies between."""
        start, end = ends
        sole = start + np.multiply.outer(smoothstep(swing, 0.12, 0.88), end - start)
        boxes = self.goal.boxes
        passed = plan_distances(sole[..., None, :2], boxes).min(axis=(0, 1)) < 0.02
        apex = (boxes[passed, 2] + boxes[passed, 6]).max(initial=ends[..., 2].max()) + _CLEARANCE
        rise, fall = smoothstep(swing, 0, 0.38)[:, None], smoothstep(swing, 0.62, 1)[:, None]
        sole[..., 2] = start[:, 2] + rise * (apex - start[:, 2]) + fall * (end[:, 2] - apex)
        return sole

    def _generated(
        self, context: Array, points: Array, generate: Callable[[Request], Array]
    ) -> Array:
        """The backbone's motion. It knows only a floor at 0, so the lowest sole stands for that."""
        floor = np.zeros(context.shape[1])
        floor[2] = points[:, SOLES, 2].min()
        request = Request(context - floor, END_FRAMES + self.frames)
        request.set_poses(TARGET, np.tile(self.goal.qpos - floor, (END_FRAMES, 1)))
        keys = np.arange(self.frames - END_FRAMES - 3, 1, -_KEYFRAME_SPACING)
        soles = points[keys, SOLES].reshape(-1, 2, 2, 2, 3).mean(axis=3)  # Heel and toe.
        heel, toe = SOLE_POINTS[::2, 0]
        ankles = (toe * soles[:, :, 0] - heel * soles[:, :, 1]) / (toe - heel) - floor[:3]
        ankles[..., 2] -= SOLE_POINTS[0, 2]
        for side, name in enumerate(("left_foot", "right_foot")):
            request.set(name, END_FRAMES + keys, ankles[:, side])
        qpos = generate(request)[END_FRAMES:] + floor
        return _joined(gaussian_filter1d(qpos, 2, axis=0, mode="nearest"), context, self.goal.qpos)


def _fitted(qpos: Array, wanted: whole_body.Task) -> Array:
    """The motion `[T, 36]`, smoothly changed to do its task."""
    # Each frame alone leaves a box by the nearest face, and a limb would jump through the edge
    # between two. Smoothed changes draw it round that edge, a little further each time.
    for iterations in (4, 1, 1, 1, 1, 1, 1, 1):
        change = whole_body.solve(qpos, wanted, iterations) - qpos
        qpos = qpos + gaussian_filter1d(change, 2, axis=0)
        if whole_body.intrusion(qpos, wanted.boxes).max() < _GRAZE:
            break
    return whole_body.solve(qpos, wanted, 3)


def _raise_heel(sole: Array, pitch: Array) -> None:
    """Turn a flat sole `[T, 4, 3]` about its toes by `pitch` `[T]` rad, as a trailing foot must."""
    length = SOLE_POINTS[2, 0] - SOLE_POINTS[0, 0]
    along = (sole[:, 2:] - sole[:, :2]).mean(axis=1)
    lift = np.outer(length * np.sin(pitch), [0, 0, 1])
    sole[:, :2] += ((1 - np.cos(pitch))[:, None] * along + lift)[:, None]


def _joined(qpos: Array, context: Array, goal: Array) -> Array:
    """`[T, 36]` bent to go on from the `context` `[4, 36]` and to come to rest at `goal` `[36]`."""
    ends = np.vstack([context[-2:], goal])
    ends[:, 3:7] *= np.sign((ends[:, 3:7] * qpos[[0, 0, -1], 3:7]).sum(axis=1, keepdims=True))
    before, start, end = ends
    count = np.arange(1, len(qpos) + 1)[:, None]
    coasting = start + count * (start - before)
    result = coasting + smoothstep(count, 0, _SETTLING_FRAMES) * (qpos - coasting)
    result = end + smoothstep(len(qpos) - count, 0, _SETTLING_FRAMES) * (result - end)
    result[:, 3:7] /= np.linalg.norm(result[:, 3:7], axis=1, keepdims=True)
    return result
