"""The buttons that arm and stop the robot. The bridge reads them, so they need no planner."""

from collections.abc import Sequence

from g1_model.gamepads import Layout
from g1_tracking_bridge.bridge import Bridge


def is_emergency(layout: Layout, buttons: Sequence[int]) -> bool:
    """Whether one state of a gamepad's buttons is an emergency stop."""
    held = {index for index, down in enumerate(buttons) if down}
    return {layout.select, layout.start} <= held or bool(layout.damp and layout.damp <= held)


class Buttons:
    """Reads successive states of one gamepad.

    Args:
        layout: Where its controls are.
        name: What to call it in a reason.
    """

    def __init__(self, layout: Layout, name: str) -> None:
        self._layout, self._name = layout, name
        self._start_held = True  # A button that is down from the outset has not been pressed.

    def press(self, buttons: Sequence[int], bridge: Bridge) -> None:
        """Act on a state. A stop counts while it is held, and a refused arm raises `InputError`."""
        layout = self._layout
        held = {index for index, down in enumerate(buttons) if down}
        start_was_held, self._start_held = self._start_held, layout.start in held
        if is_emergency(layout, buttons):
            bridge.damp(f"emergency stop from the {self._name}")
        elif layout.select in held:
            bridge.stop(f"stopped from the {self._name}")
        elif {layout.deadman, layout.start} <= held and not start_was_held:
            bridge.arm()
