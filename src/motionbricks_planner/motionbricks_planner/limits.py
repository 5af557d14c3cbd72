"""How fast the robot may be asked to move."""

from dataclasses import dataclass, fields
from functools import lru_cache

import numpy as np

from g1_model.arrays import Array
from g1_model.errors import InputError

_MAX_TURN_ACCELERATION = 1.5  # m/s^2: forward speed times yaw rate.


@dataclass(frozen=True)
class VelocityLimits:
    """The largest speeds, m/s and rad/s. The defaults are the range that the backbone knows."""

    forward: float = 2.5
    backward: float = 0.8
    sideways: float = 0.5
    yaw_rate: float = 1.5

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, int | float) or not value >= 0:
                raise InputError(f"the {field.name} limit is {value!r}; expected 0 or more")

    def within(self, other: "VelocityLimits") -> "VelocityLimits":
        """The stricter of two limits, on each axis."""
        return _stricter(self, other)

    def clamp(self, velocity: Array) -> Array:
        """The nearest feasible velocity to each of `[..., 3]`: forward, left and yaw rate."""
        if velocity.ndim > 1:
            return np.apply_along_axis(self.clamp, -1, velocity)
        forward, left, turn = velocity.tolist()
        forward = min(max(forward, -self.backward), self.forward)
        # A runner can neither side-step nor turn as a walker does.
        sideways = min(self.sideways, 0.5 - 0.25 * min(max((forward - 1.2) / 0.8, 0), 1))
        yaw_rate = min(self.yaw_rate, _MAX_TURN_ACCELERATION / max(forward, 1e-6))
        return np.array(
            [forward, min(max(left, -sideways), sideways), min(max(turn, -yaw_rate), yaw_rate)],
            float,
        )


@lru_cache(64)
def _stricter(one: VelocityLimits, other: VelocityLimits) -> VelocityLimits:
    return VelocityLimits(*map(min, vars(one).values(), vars(other).values()))
