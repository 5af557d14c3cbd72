"""One picture of a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from g1_model.files import replacing
from motionbricks_scenarios.run import Run
from motionbricks_scenarios.scenario import Scenario
from motionbricks_scenarios.scores import step_velocity

_ASKED: dict[str, Any] = {"color": "#888888", "linestyle": "--", "linewidth": 1.2}
_DONE: dict[str, Any] = {"color": "#1565c0", "linewidth": 1.4}
_FAILED = "#c62828"
_SPEEDS = {"forward": "forward, m/s", "left": "left, m/s", "yaw": "yaw rate, rad/s"}
_MAX_POINTS = 3000


def plot_run(scenario: Scenario, run: Run, path: Path, failures: Sequence[float] = ()) -> None:
    """Write a `.png` file of path, velocities and height, with `failures` (s) marked."""
    figure = Figure(figsize=(11, 4.2), dpi=90)
    axes = figure.subplot_mosaic(
        [["path", "forward", "yaw"], ["path", "left", "height"]],
        gridspec_kw={"left": 0.06, "right": 0.99, "top": 0.93, "hspace": 0.42, "wspace": 0.22},
    )
    shown = slice(None, None, 1 + len(run.qpos) // _MAX_POINTS)
    time = np.arange(len(run.qpos))[shown] / run.fps
    qpos, reference = run.qpos[shown], run.reference[shown]

    floor = axes["path"]
    floor.plot(*reference[:, :2].T, label="asked", **_ASKED)
    floor.plot(*qpos[:, :2].T, label="robot", marker="o", markevery=[0], **_DONE)
    if goals := [event.goal[:2] for event in scenario.events if event.goal]:
        floor.plot(*np.transpose(goals), "*", color="#ef6c00", markersize=11, label="goal")
    floor.set_title("path, m", fontsize=10)
    floor.set_aspect("equal", "datalim")
    floor.legend(fontsize=9)

    curves = zip(
        (_SPEEDS | {"height": "pelvis height, m"}).items(),
        [*run.command[shown].T, reference[:, 2]],
        [*step_velocity(run)[shown].T, qpos[:, 2]],
        strict=True,
    )
    for (name, title), asked, done in curves:
        axes[name].plot(time, asked, **_ASKED)
        axes[name].plot(time, done, **_DONE)
        axes[name].set_title(title, fontsize=10)
        for moment in failures:
            axes[name].axvline(moment, color=_FAILED, linewidth=1)
    for name in ("left", "height"):
        axes[name].set_xlabel("s", labelpad=0)
    with replacing(path) as partial:
        figure.savefig(partial)
