"""Runs the parts of an evaluation, and lays their figures out as tables."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from g1_model.arrays import Array
from motionbricks_planner import Backbone
from motionbricks_planner.style_files import load_styles
from motionbricks_training.evaluation import driving, inbetweening, plots, tokens
from motionbricks_training.evaluation.inbetweening import Figures
from motionbricks_training.networks.backbone import BackboneNet

Table = tuple[str, dict[str, Figures]]  # A title, and figures by the name of their column.


def inbetweening_tables(
    backbone: Backbone, net: BackboneNet, sets: dict[str, Array], out: Path
) -> Iterator[Table]:
    """In-betweening on each set of windows; tokens, seeds and partial keyframes on the first."""
    for name, windows in sets.items():
        motions = {
            "backbone": inbetweening.generate(backbone, windows),
            "interpolation": inbetweening.straight(windows),
        }
        plots.plot_inbetweening(motions, windows, out / f"{name.replace(' ', '_')}.png")
        yield (
            f"In-betweening: {name}",
            {
                method: inbetweening.score(made, windows)
                | tokens.distribution_figures(net, made, windows)
                for method, made in {**motions, "real": windows}.items()
            },
        )
    if not backbone.mid_keyframes:
        return
    name, windows = next(iter(sets.items()))
    varied = inbetweening.diversity(backbone, windows[:25])
    yield "Tokens and seeds", {name: tokens.token_figures(net, windows) | varied}
    yield "Partial keyframes", {name: inbetweening.partial_keyframes(backbone, windows[:200])}


def command_tables(model: Path | None, count: int, out: Path) -> Iterator[Table]:
    """Up to `count` commands of the grid, and a walk in each style."""
    commands = np.random.default_rng(0).permutation(driving.command_grid())[:count]
    trials = [
        driving.steady_command(command, model)
        for command in tqdm(commands, "commands", mininterval=1)
    ]
    plots.plot_commands(trials, out / "commands.png")
    yield "Steady commands", driving.summarise(trials)
    styles = {
        name: driving.steady_command(np.array([0.6, 0, 0.3]), model, name) for name in load_styles()
    }
    yield "Styles", styles


def endurance_table(model: Path | None, count: int) -> Table:
    """`count` commands of the grid in one unbroken run with a noisy stick; 554 take an hour."""
    commands = np.resize(np.random.default_rng(1).permutation(driving.command_grid()), (count, 3))
    return "Noisy commands in one run", driving.summarise(driving.noisy_commands(commands, model))


def physics_table(model: Path | None, tracker: str) -> Table:
    """Random joystick for 10 minutes of walking, and 2 minutes in each other style."""
    return f"Random joystick under {tracker.partition(':')[0]}", {
        name: driving.joystick_figures(600 if name == "walk" else 120, name, tracker, model, seed)
        for seed, name in enumerate(load_styles())
    }


def markdown(table: Table) -> str:
    """A table under its heading."""
    title, columns = table
    names = dict.fromkeys(name for figures in columns.values() for name in figures)
    rows = [["", *columns], ["---"] * (len(columns) + 1)]
    for name in names:
        cells = (
            f"{round(figures[name], 3) + 0:.4g}" if name in figures else ""
            for figures in columns.values()
        )
        rows.append([name, *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    return "\n".join([f"## {title}", "", *lines, ""])
