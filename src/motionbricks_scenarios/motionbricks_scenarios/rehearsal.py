"""The trial in simulation that a clip has to pass before a robot is given it."""

from motionbricks_planner.clip import Clip
from motionbricks_scenarios.expectations import Expectations
from motionbricks_scenarios.scenario import Event, Scenario

DELAYS = (0.02, 0.0, 0.04)  # s between tracker and motors; the first is the usual one.
# A robot that stumbles through a clip has not passed, even if it stays on its feet.
EXPECTED = Expectations(tracking_error=0.4, stands_still=True)
_TAKING_STANCE = 2.0  # s
_SETTLING = 2.5  # s


def rehearsal(clip: Clip, delay: float, style: str = "walk", height: float = 0.0) -> Scenario:
    """Stand in a style, with the pelvis at `height` m unless that is 0, and play `clip`."""
    events = (Event(0, style=style, height=height or None), Event(0.5, play=clip))
    restyling = _TAKING_STANCE if style != "walk" or height else 0.5
    return Scenario(restyling + clip.duration + _SETTLING, events, delay=delay, expect=EXPECTED)
