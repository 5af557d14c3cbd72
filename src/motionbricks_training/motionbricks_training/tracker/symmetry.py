"""What a left-right mirror does to observations and actions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from g1_model.arrays import Array
from g1_model.robot import MIRROR_ORDER, MIRROR_SIGNS
from g1_tracking_bridge.trackers.builtin_cues import DRIVEN, LOOK_AHEAD
from g1_tracking_bridge.trackers.builtin_io import WRISTLESS


class Mirror(NamedTuple):
    """The mirror image of a vector `x` is `x[order] * signs`."""

    order: Array
    signs: Array


def swap(size: int) -> Mirror:
    """The two halves of a vector change places."""
    return _pair(np.ones(size // 2))


def _kept(signs: ArrayLike) -> Mirror:
    return Mirror(np.arange(np.size(signs)), np.array(signs, float))


def _pair(signs: ArrayLike) -> Mirror:
    size = np.size(signs)
    return Mirror(np.roll(np.arange(2 * size), size), np.tile(signs, 2))


def _joints(joints: Array) -> Mirror:
    return Mirror(np.searchsorted(joints, MIRROR_ORDER[joints]), MIRROR_SIGNS[joints])


def _joined(*parts: Mirror) -> Mirror:
    starts = np.cumsum([0, *(len(part.order) for part in parts[:-1])])
    order = [part.order + start for part, start in zip(parts, starts, strict=True)]
    return Mirror(np.concatenate(order), np.concatenate([part.signs for part in parts]))


_SAME, _YAW, _XY = _kept([1]), _kept([-1]), _kept([1, -1])
_VECTOR, _SPIN = _kept([1, -1, 1]), _kept([-1, 1, -1])
_FEET, _LIFTS, _VECTORS = _pair([1, -1]), _pair([1, 1]), _pair([1, -1, 1])
_LEGS, _WAIST = _joints(np.arange(12)), _joints(np.arange(12, DRIVEN))
_GLANCE = _joined(_SAME, _VECTOR, _YAW, _FEET, _LIFTS, _XY)

VALUE = _SAME
ACTION = _joined(_LEGS, _WAIST)
# In the order of `Controller.observe`.
OBSERVATION = _joined(
    *(_GLANCE, _VECTOR, _SPIN, _VECTORS, ACTION, _LEGS, *[_GLANCE] * len(LOOK_AHEAD)),
    *(_VECTOR, _joints(WRISTLESS), _SPIN, ACTION, _SPIN, _LEGS, _FEET, _LIFTS, _VECTORS),
    *(_SAME, _VECTOR, _VECTOR, _XY, _YAW, _SAME, ACTION, ACTION),
)
# In the order of `Environment.state`.
STATE = _joined(OBSERVATION, _VECTOR, _SAME, _LIFTS, _XY, _XY, _SAME, _SAME, _SAME)
