"""The panel beside the scene."""

from typing import Any

import numpy as np
import viser

from motionbricks_bringup.web.pilot import Pilot
from motionbricks_bringup.web.plots import Plots
from motionbricks_bringup.web.scene import LAYERS
from motionbricks_bringup.web.server import Server
from motionbricks_bringup.web.telemetry import Telemetry

PUSHES = {"←": (0, 1), "↑": (1, 0), "↓": (-1, 0), "→": (0, -1)}  # Forward and left.


def _offer(dropdown: viser.GuiDropdownHandle, options: list[str]) -> None:
    if options and tuple(options) != dropdown.options:
        dropdown.options = options


class Panel:
    """Style, objects, pushes, plots and layers. Every tab sees the same panel."""

    def __init__(self, server: Server, pilot: Pilot, telemetry: Telemetry) -> None:
        self._pilot, self._telemetry = pilot, telemetry
        gui, later = server.viser.gui, server.later
        gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
        gui.main_panel.dock_right()
        # Any, because viser's types call a dropdown's value read-only.
        self._style: Any = gui.add_dropdown("Style", [""])
        self._style.on_update(later(self._on_style))
        self._shown_style = ""
        self._object: Any = gui.add_dropdown("Object", [""], visible=False)
        self._use = gui.add_button_group("", ["Interact", "Release"], visible=False)
        self._use.on_click(later(self._on_use))
        self._push = gui.add_button_group("Push", list(PUSHES), hint="As the robot faces")
        self._push.on_click(later(self._on_push))
        self._strength = gui.add_slider("Push, m/s", 0.1, 1.5, 0.1, 0.4)
        self._plots = Plots(gui)
        with gui.add_folder("Show", expand_by_default=False):
            self._follow = gui.add_checkbox("Follow", True, hint="Keep the robot in the middle")
            self._layers = [gui.add_checkbox(name, True) for name in LAYERS]

    @property
    def following(self) -> bool:
        """Whether the camera is to stay with the robot."""
        return self._follow.value

    @property
    def layers(self) -> set[str]:
        """Those of `LAYERS` that are ticked."""
        return {box.label for box in self._layers if box.value}

    def select(self, name: str) -> None:
        """Make an object the one that the buttons act on."""
        if name in self._object.options:
            self._object.value = name

    def update(self, now: float) -> None:
        """Offer what there is, and what is allowed."""
        telemetry, allowed = self._telemetry, not self._pilot.refusal()
        _offer(self._style, telemetry.styles)
        if telemetry.style != self._shown_style and telemetry.style in self._style.options:
            self._style.value = self._shown_style = telemetry.style
        self._style.disabled = not allowed
        _offer(self._object, sorted({box.name for box in telemetry.boxes}))
        self._object.visible = self._use.visible = allowed and bool(telemetry.boxes)
        self._push.visible = self._strength.visible = self._pilot.may_disturb()
        self._plots.update(telemetry, now)

    def _on_style(self, event: viser.GuiEvent) -> None:
        if event.client_id is not None:  # Otherwise it is our own update.
            self._shown_style = ""  # The planner's answer decides what is shown.
            self._pilot.set_style(self._style.value)

    def _on_use(self, event: viser.GuiEvent) -> None:
        if event.client_id is not None:
            self._pilot.interact(event.client_id, self._object.value, self._use.value == "Release")

    def _on_push(self, _: viser.GuiEvent) -> None:
        self._pilot.push(np.array(PUSHES[self._push.value]) * self._strength.value)
