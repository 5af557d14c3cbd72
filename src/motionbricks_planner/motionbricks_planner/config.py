"""The planner's settings."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from g1_model.errors import InputError
from motionbricks_planner.limits import VelocityLimits


@dataclass(frozen=True)
class PlannerCfg:
    """The planner's settings.

    Attributes:
        limits: Commands are clamped to them, and to the style's.
        command_timeout: A velocity that is not repeated within this time stops the robot, s.
        goal_tolerance: How near a goal counts as reached, m; `goal_yaw_tolerance` in rad.
        style_dir: A folder of more styles.
        tracker: What follows the motion, as `--tracker` names it. Under any but `none`,
            accelerations are bounded, and only validated interactions are done.
        unvalidated: Do the other interactions too. It is for validating them in simulation.
    """

    limits: VelocityLimits = field(default_factory=VelocityLimits)
    command_timeout: float = 0.5
    goal_tolerance: float = 0.02
    goal_yaw_tolerance: float = 0.05
    style_dir: str | Path | None = None
    tracker: str = "builtin"
    unvalidated: bool = False

    def __post_init__(self) -> None:
        for name in ("command_timeout", "goal_tolerance", "goal_yaw_tolerance"):
            if not 0 < getattr(self, name) < math.inf:
                raise InputError(f"{name} is {getattr(self, name)}; it must be above 0 and finite")

    @property
    def physical(self) -> bool:
        """Whether the motion is followed under physics, and not just played back."""
        return self.tracker != "none"
