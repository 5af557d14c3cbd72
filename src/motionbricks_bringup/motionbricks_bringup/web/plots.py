"""The last seconds of speed, planning time and the bridge's state."""

import html
import math
from collections import deque
from itertools import groupby
from typing import Any

import numpy as np
import viser

from g1_model.arrays import Array
from motionbricks_bringup.web.telemetry import Telemetry

SPAN = 20.0  # s of real time
SAMPLE_PERIOD = 0.2  # s
AXIS_COLOURS = {"forward": "#38bdf8", "left": "#fb923c", "turn": "#c084fc"}
STATE_COLOURS = {
    "passive": "#94a3b8",
    "standing_up": "#38bdf8",
    "ready": "#38bdf8",
    "tracking": "#4ade80",
    "stopping": "#facc15",
    "damping": "#f87171",
}
SILENT = "no bridge"
SILENT_COLOUR = "#64748b"


def state_strip(states: list[str]) -> str:
    """HTML for a bar in which each of the `states`, oldest first, has an equal share."""
    spans = (
        f'<span title="{html.escape(state)}" style="flex:{len(list(run))} 0 0;overflow:hidden;'
        f'background:{STATE_COLOURS.get(state, SILENT_COLOUR)}">{html.escape(state)}</span>'
        for state, run in groupby(states)
    )
    return (
        '<div style="display:flex;margin:0 .9em .6em;border-radius:4px;overflow:hidden;color:#111;'
        f'font-size:.75em;white-space:nowrap;text-indent:.4em">{"".join(spans)}</div>'
    )


def _caption(text: str) -> str:
    return f'<div style="margin:0 .9em .2em;font-size:.75em">{text}</div>'


def _plot(
    gui: viser.GuiApi, lines: list[Any], height: int, low: float, high: float
) -> viser.GuiUplotHandle:
    """A plot whose scale covers at least `low` to `high`."""
    limits: Any = {
        "min": {"soft": low, "mode": 1, "pad": 0.1},
        "max": {"soft": high, "mode": 1, "pad": 0.1},
    }
    series: list[Any] = [{}, *({**line, "points": {"show": False}} for line in lines)]
    ticks: Any = {"show": False}
    return gui.add_uplot(
        data=(np.zeros(1),) * (len(lines) + 1),
        series=tuple(series),
        scales={"x": {"time": False, "range": (-SPAN, 0)}, "y": {"range": limits}},
        axes=({"size": 20, "ticks": ticks}, {"size": 36, "space": 20, "ticks": ticks}),
        legend={"show": False},
        height=height,
        padding=(8, 10, 0, 0),
    )


class Plots:
    """Adds the plots to the panel's current folder."""

    def __init__(self, gui: viser.GuiApi) -> None:
        self._rows: deque[Array] = deque()  # Time, commanded [3], real [3] and planning time.
        self._states: deque[str] = deque()
        self._sampled = -math.inf
        colours = AXIS_COLOURS.values()
        self._speed_caption = gui.add_html("")
        commanded = [{"stroke": colour, "dash": (4, 4)} for colour in colours]
        self._speed = _plot(
            gui, commanded + [{"stroke": c, "width": 2} for c in colours], 150, -0.5, 1
        )
        self._plan_caption = gui.add_html("")
        self._plan = _plot(gui, [{"stroke": "#facc15", "width": 2}], 80, 0, 10)
        gui.add_html(_caption("Bridge"))
        self._strip = gui.add_html("")

    def update(self, telemetry: Telemetry, now: float) -> None:
        """Take a sample and redraw, if one is due."""
        if now - self._sampled < SAMPLE_PERIOD:
            return
        self._sampled, bridge = now, telemetry.bridge(now)
        velocity, plan_ms = telemetry.velocity(now), telemetry.plan_ms
        self._rows.append(np.array([now, *telemetry.commanded, *velocity, plan_ms]))
        self._states.append(bridge.state if bridge else SILENT)
        while self._rows[0][0] < now - SPAN:
            self._rows.popleft()
            self._states.popleft()
        rows = np.array(self._rows) - now * np.eye(8)[0]
        for plot, table in ((self._speed, rows[:, :7]), (self._plan, rows[:, [0, 7]])):
            # One NaN would blank a whole plot.
            plot.data = tuple(table[np.isfinite(table).all(axis=1)].T.copy())
        self._strip.content = state_strip(list(self._states))
        readings = " ".join(
            f'<span style="color:{colour}">{name} {_number(value, 2)}</span>'
            for (name, colour), value in zip(AXIS_COLOURS.items(), velocity, strict=True)
        )
        self._speed_caption.content = _caption(
            f"Speed, m/s and rad/s. Dashed is commanded.<br>{readings}"
        )
        self._plan_caption.content = _caption(f"Plan time: {_number(plan_ms, 1)} ms")


def _number(value: float, digits: int) -> str:
    return f"{round(value, digits) + 0.0:.{digits}f}" if math.isfinite(value) else "?"
