"""The tracker's training loop and its schedule. It resumes from the weights that it last wrote."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from g1_model.errors import InputError
from motionbricks_training.tracker.environment import Environment
from motionbricks_training.tracker.networks import Agent
from motionbricks_training.tracker.ppo import HORIZON, Learner, collect
from motionbricks_training.tracker.references import References
from motionbricks_training.tracker.weights import WEIGHTS_FILE, load_agent, save_agent

_UPDATES_PER_DRAW = 150  # Then the robots are drawn anew.
_CHECKPOINT_SECONDS = 20.0

# Each setting at these shares of a run from scratch, with straight lines between.
_PROGRESS = (0.0, 0.1, 0.3, 0.7, 1.0)
_NOISE = (0.4, 0.33, 0.27, 0.2, 0.14)
_KL = (0.05, 0.04, 0.035, 0.025, 0.006)
_DISCOUNT = (0.95, 0.97, 0.98, 0.985, 0.985)
_DIFFICULTY = (0.0, 0.5, 1.0, 1.0, 1.0)
_COARSE_UNTIL = 0.3  # Until then, a tick is one step of physics and the normalisation adapts.
FINE_TUNING_START = 0.55


@dataclass(frozen=True)
class TrackerCfg:
    """A run's size.

    Attributes:
        samples: Control ticks to learn from, over all robots.
        robots: How many are simulated side by side.
        start: How far into the schedule to begin: 0, or `FINE_TUNING_START` for a trained agent.
    """

    samples: int = 40_000_000
    robots: int = 512
    seed: int = 0
    start: float = 0.0

    def __post_init__(self) -> None:
        for name, least in (("samples", 1), ("robots", 1), ("seed", 0)):
            if getattr(self, name) < least:
                raise InputError(f"{name} is {getattr(self, name)}; it must be at least {least}")


def train(
    agent: Agent,
    references: References,
    run: Path,
    cfg: TrackerCfg,
    report: Callable[[int, dict[str, float]], None],
) -> Agent:
    """Train `agent`, or the one in `run/weights.npz` if that exists, and keep it in that file.

    Args:
        agent: New, or to be fine-tuned.
        references: What to practise.
        run: The run's folder.
        cfg: The run's size.
        report: Called after each update with the samples done, and figures by name.
    """
    path, samples = run / WEIGHTS_FILE, 0
    if path.exists():
        agent, samples = load_agent(path)
    rng, learner = np.random.default_rng([cfg.seed, samples]), Learner(agent)
    torch.manual_seed(int(rng.integers(2**62)))
    saved, batch_size = time.monotonic(), HORIZON * cfg.robots
    for update, done in enumerate(range(samples, cfg.samples, batch_size)):
        progress = cfg.start + (1 - cfg.start) * done / cfg.samples
        noise, kl, discount, difficulty = (
            float(np.interp(progress, _PROGRESS, values))
            for values in (_NOISE, _KL, _DISCOUNT, _DIFFICULTY)
        )
        if update % _UPDATES_PER_DRAW == 0:
            substeps = 1 if progress < _COARSE_UNTIL else 2
            environment = Environment(references, cfg.robots, substeps, difficulty, rng)
        if progress < _COARSE_UNTIL:
            share = max(0.005, 1 / (1 + done / batch_size))
            agent.adapt(torch.from_numpy(environment.state), share)
        batch = collect(agent, environment, noise, discount)
        figures = batch.figures | learner.update(batch, noise, kl)
        samples = done + batch_size
        if samples >= cfg.samples or time.monotonic() - saved > _CHECKPOINT_SECONDS:
            save_agent(agent, samples, path)
            saved = time.monotonic()
        report(samples, figures)
    return agent
