"""How a real robot gets from hanging limp to standing, before any tracker balances it."""

import numpy as np

from g1_model.pose import smoothstep
from g1_model.robot import STANCE_JOINTS
from g1_model.unitree import LowCmd, LowState
from g1_tracking_bridge.legs import foot_loads

RAMP_TIME = 3.0  # s
LOADED_SHARE = 0.6  # of the robot's weight
LOADED_TIME = 0.3  # s
LOWER_IT = "lower the robot onto its feet; if it already stands on them, arm again"
# Stiff enough to carry the robot in its harness. They do not balance it.
_STIFFNESS = np.r_[[100, 100, 60, 150, 60, 40] * 2, 100, 100, 100, [40, 40, 30, 30, 20, 20, 20] * 2]
_DAMPING = np.r_[[4, 5, 2.5, 5, 2.5, 1.5] * 2, 3, 3.5, 3.5, [1.2, 1.2, 1, 1, 1, 1, 1] * 2]


class Rise:
    """Moves the joints slowly to the stance, and waits until the feet carry the robot.

    A balancing policy thrashes when its feet are in the air, so it must not start before that.

    Args:
        sensed: The state to begin from.
        ramp: False where another controller already holds the stance.

    Attributes:
        vouched: The operator says that the robot is on its feet, whatever the torques tell.
    """

    def __init__(self, sensed: LowState, ramp: bool) -> None:
        self.vouched = False
        self._start = sensed.q
        self._phase = 0.0 if ramp else 1.0
        self._loaded_for = 0.0

    @property
    def ramping(self) -> bool:
        """Whether the joints are still on their way."""
        return self._phase < 1

    @property
    def waiting_for(self) -> str:
        """What is not yet done, in words for the operator. Empty once the tracker may start."""
        if self.ramping:
            return "the joints are moving to the stance"
        if self.vouched or self._loaded_for >= LOADED_TIME:
            return ""
        return LOWER_IT

    def step(self, sensed: LowState, elapsed: float) -> LowCmd:
        """Go on for `elapsed` s."""
        self._phase = min(1.0, self._phase + elapsed / RAMP_TIME)
        loaded = not self.ramping and foot_loads(sensed).sum() > LOADED_SHARE
        self._loaded_for = self._loaded_for + elapsed if loaded else 0.0
        q = self._start + smoothstep(np.array(self._phase), 0, 1) * (STANCE_JOINTS - self._start)
        return LowCmd(sensed.mode_machine, q, kp=_STIFFNESS, kd=_DAMPING)
