"""From a gamepad's axes and buttons to a velocity and a style."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.gamepads import LAYOUTS, Layout

__all__ = ["LAYOUTS", "Gamepad", "Reading"]


@dataclass(frozen=True, eq=False)
class Reading:
    """What one gamepad message asks for.

    Attributes:
        stick: `[3]` forward, left and anticlockwise, each -1 to 1. None without the deadman.
        face: The place in `Layout.face` of a button that has just gone down.
        next_style: Whether the right bumper has just gone down.
    """

    stick: Array | None
    face: int | None
    next_style: bool


class Gamepad:
    """Reads successive states of one gamepad.

    Args:
        layout: Where its controls are.
        dead_zone: The share of a stick's travel that counts as centred. The rest is stretched, so
            that speed rises from zero without a step.
    """

    def __init__(self, layout: Layout, dead_zone: float) -> None:
        self._layout = layout
        self._dead_zone = dead_zone
        self._held: set[int] = set()

    def read(self, axes: Sequence[float], buttons: Sequence[int]) -> Reading:
        """Interpret a state, or raise `InputError` if it is not finite or lacks a control."""
        layout = self._layout
        if len(axes) <= max(layout.axes) or len(buttons) <= layout.deadman:
            raise InputError(
                f"it has {len(axes)} axes and {len(buttons)} buttons, but joy_layout needs "
                f"{max(layout.axes) + 1} and {layout.deadman + 1}"
            )
        stick = finite_array([axes[index] for index in layout.axes], (3,), "stick")
        travel = np.clip((np.abs(stick) - self._dead_zone) / (1 - self._dead_zone), 0, 1)
        held = {index for index, down in enumerate(buttons) if down}
        pressed, self._held = held - self._held, held
        if layout.damp and layout.damp <= held:  # An emergency stop chooses no style.
            pressed = set()
        return Reading(
            stick=np.sign(stick) * travel if layout.deadman in held else None,
            face=next((place for place, key in enumerate(layout.face) if key in pressed), None),
            next_style=layout.next_style in pressed,
        )
