"""Hand and foot keyframes, which the networks meet roughly and IK meets exactly."""

from collections.abc import Sequence

import numpy as np
import scipy  # Its `interpolate` loads at first use, which saves the planner 20 MB.

from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.ik import LinkTarget, reach
from g1_model.kinematics import link_positions
from g1_model.layout import LIMBS
from g1_model.motion import FPS
from g1_model.pose import ground_pose
from g1_model.robot import FOOT_LINKS, HAND_LINKS, JOINT_COUNT, LOWER_LIMITS, UPPER_LIMITS, WAIST
from motionbricks_planner.keyframe import Keyframe

_LINKS = FOOT_LINKS + HAND_LINKS
_UPPER_BODY = np.arange(WAIST.start, JOINT_COUNT)
_FADE = 12  # Frames over which a correction fades.
_NEAR = 0.08  # m. A smaller miss is left to IK.
_MAX_MISS = 0.05  # m
_LEAN_RANGE = np.array([[-0.1, -0.1, -0.3], [0.1, 0.1, 0.0]])  # m that the pelvis may shift.


class LimbTargets:
    """The limb keyframes of one motion of T frames.

    Args:
        keyframes: All of its keyframes.
        fixed: `[T]` the frames whose pose is given, where limbs have no say.
        rooted: `[T]` the frames whose root is given.
    """

    def __init__(self, keyframes: Sequence[Keyframe], fixed: Array, rooted: Array) -> None:
        self._fixed, self._rooted = fixed, rooted
        self._positions = np.zeros((len(fixed), len(LIMBS), 3))
        self._given = np.zeros((len(fixed), len(LIMBS)), bool)
        for key in keyframes:
            for limb, name in enumerate(LIMBS):
                if getattr(key, name) is not None and not fixed[key.frame]:
                    self._positions[key.frame, limb] = getattr(key, name)
                    self._given[key.frame, limb] = True
        self._hands_keyed = self._given[:, 2] | self._given[:, 3]

    def _misses(self, qpos: Array) -> Array:
        """`[T, 4, 3]` from each limb to its keyframe; zero where it has none."""
        if not self._given.any():
            return np.zeros_like(self._positions)
        return (self._positions - link_positions(qpos)[:, _LINKS]) * self._given[..., None]

    def _mean_miss(self, qpos: Array, limbs: slice) -> Array:
        count = np.maximum(self._given[:, limbs].sum(axis=1, keepdims=True), 1)
        return self._misses(qpos)[:, limbs].sum(axis=1) / count

    def path_keyframes(self, qpos: Array) -> tuple[Array, Array]:
        """Frames `[N]` at which the root should be elsewhere, and ground poses `[N, 3]` for it."""
        shift = self._mean_miss(qpos, slice(None)) * [1, 1, 0] * ~self._rooted[:, None]
        frames = np.flatnonzero(np.linalg.norm(shift, axis=1) > _NEAR)
        return frames, ground_pose(qpos[frames]) + shift[frames]

    def place_feet(self, feet: Array) -> tuple[Array, Array]:
        """Feet `[T, 2, 4, 4]` bent through the keyframes, and `[T, 2]` where they are held."""
        result = feet.copy()
        for side in range(2):
            misses = self._positions[:, side] - feet[:, side, :3, 3]
            result[:, side, :3, 3] += _fade(misses, self._given[:, side], self._fixed)
        return result, self._given[:, :2] | self._fixed[:, None]

    def lean(self, qpos: Array) -> Array:
        """`[T, 36]` with the pelvis shifted by what arms and waist cannot reach."""
        keyed, result = self._hands_keyed, qpos.copy()
        shift = np.clip(1.3 * self._mean_miss(self.place_hands(qpos), slice(2, 4)), *_LEAN_RANGE)
        result[:, :2] += _fade(shift[:, :2], keyed & ~self._rooted, self._rooted)
        result[:, 2:3] += _fade(shift[:, 2:], keyed, self._fixed)
        return result

    def place_hands(self, qpos: Array) -> Array:
        """`[T, 36]` with waist and arms bent through the keyframes."""
        keyed, solved = self._hands_keyed, qpos.copy()
        if not keyed.any():
            return qpos
        for frame in np.flatnonzero(keyed):
            targets = [
                LinkTarget(_LINKS[limb], self._positions[[frame], limb], 20.0)
                for limb in (2, 3)
                if self._given[frame, limb]
            ]
            solved[frame] = reach(qpos[[frame]], targets, _UPPER_BODY, FPS)[0]
        bent, free = qpos + _fade(solved - qpos, keyed, self._fixed), ~self._fixed
        bent[free, 7:] = np.clip(bent[free, 7:], LOWER_LIMITS, UPPER_LIMITS)
        return bent

    def checked(self, qpos: Array) -> Array:
        """Return `qpos` if it meets every keyframe."""
        distances = np.linalg.norm(self._misses(qpos), axis=-1)
        frame, limb = np.unravel_index(distances.argmax(), distances.shape)
        if distances[frame, limb] > _MAX_MISS:
            raise InputError(
                f"the {LIMBS[limb]} keyframe at frame {frame} is out of reach: the nearest motion "
                f"misses it by {distances[frame, limb]:.2f} m"
            )
        return qpos


def _fade(changes: Array, keyed: Array, fixed: Array) -> Array:
    """`[T, C]` a smooth curve through `changes` where `keyed`, and zero where fixed or far off."""
    if not keyed.any():
        return np.zeros_like(changes)
    time = np.arange(len(fixed))
    known = keyed | fixed | (np.abs(time[:, None] - time[keyed]).min(axis=1) >= _FADE)
    curve = scipy.interpolate.PchipInterpolator(time[known], (changes * keyed[:, None])[known])
    return curve(np.minimum(time, time[known][-1]))
