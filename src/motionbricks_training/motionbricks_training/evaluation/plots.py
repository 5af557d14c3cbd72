"""Pictures of an evaluation."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from g1_model.arrays import Array
from g1_model.files import replacing
from g1_model.kinematics import sole_points
from motionbricks_training.evaluation.inbetweening import Figures, errors


def plot_inbetweening(motions: dict[str, Array], windows: Array, path: Path) -> None:
    """The error over time of each method's motions `[N, T, 36]`, and the feet in three windows."""
    figure = Figure((13, 3.2), layout="constrained")
    overall, *examples = figure.subplots(1, 4)
    for colour, (name, made) in enumerate({**motions, "real": windows}.items()):
        overall.plot(100 * errors(made, windows).mean(axis=(0, 2)), f"C{colour}", label=name)
        for axes, qpos in zip(examples, made, strict=False):
            axes.plot(100 * sole_points(qpos)[..., 2].min(axis=-1), f"C{colour}")
            axes.set(xlabel="frame", ylabel="height of each foot, cm")
    overall.set(xlabel="frame", ylabel="body error, cm")
    overall.legend()
    _save(figure, path)


def plot_commands(trials: list[Figures], path: Path) -> None:
    """Each figure of the command grid against forward speed, coloured by yaw rate."""
    names = list(trials[0])[3:]
    figure = Figure((15, 6), layout="constrained")
    for axes, name in zip(figure.subplots(2, (len(names) + 1) // 2).flat, names, strict=False):
        forward, values, yaw_rate = np.array(
            [[t["forward"], t[name], t["yaw_rate"]] for t in trials]
        ).T
        axes.scatter(forward, values, 8, abs(yaw_rate))
        axes.set(xlabel="forward, m/s", title=name)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as partial:
        figure.savefig(partial, dpi=100)
