"""The motion that the tracker practises: a row for each control tick."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import trange

from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.files import read_arrays, write_arrays
from g1_model.objects import Mount
from g1_model.pose import ground_pose
from g1_model.reference import Reference
from g1_tracking_bridge import PERIOD
from g1_tracking_bridge.trackers.builtin_cues import Cues
from g1_tracking_bridge.transitions import stopping
from motionbricks_planner import Backbone, Planner
from motionbricks_scenarios import rollout
from motionbricks_scenarios.object_trials import SHIPPED_TRIALS, Sizes, operator, random_scenario
from motionbricks_scenarios.rollout import TICKS_PER_PLAN
from motionbricks_scenarios.stack import Stack
from motionbricks_training.data.corpus import Recording
from motionbricks_training.tracker.plant import NO_SUPPORT

FORMAT_VERSION = 2
_DRIVE_PLANS = 150  # 15 s
_WALKING = np.array([[-0.7, -0.45, -1.3], [1.35, 0.45, 1.3]])  # A little beyond the envelope.
_JOGGING = (1.3, 2.3)  # m/s
_SHORTEST_CLIP = 60  # frames

_LEAD_IN = 8  # Plans of an approach that are kept.
# How often each interaction is practised. Those that bear weight are the hardest.
_PRACTICE = ["chair", "10 cm step", "box on a table", "step", "button", "chair", "10 cm step"]
_PRACTICE += ["box on the floor", "bar", "10 cm step", "chair", "step", "10 cm step"]
_FIRST_SEED = 10**6  # The trials that validate a tracker have lower ones.


class Take(NamedTuple):
    """Poses `[T, 36]` and their cues `[T, C]`, a tick apart, and a `support` `[7]`."""

    qpos: Array
    cues: Array
    support: Array = np.full(7, np.nan)


@dataclass(frozen=True, eq=False)
class References:
    """Takes, end to end.

    Attributes:
        qpos: `[T, 36]` the pose at each tick.
        cues: `[T, C]` what the tracker was told then, with the future as it stood then.
        remaining: `[T]` how many rows of the same take follow.
        supports: `[T, 7]` the box, as in `shapes`, that the robot sits or steps on; NaN in takes
            that have nothing to do with objects.
    """

    qpos: Array
    cues: Array
    remaining: Array
    supports: Array

    @classmethod
    def join(cls, takes: Iterable[Take]) -> "References":
        """Put at least one take together."""
        qpos, cues, boxes = zip(*takes, strict=True)
        supports = np.repeat(np.array(boxes), [len(take) for take in qpos], axis=0)
        remaining = np.concatenate([np.arange(len(take))[::-1] for take in qpos])
        return cls(
            np.concatenate(qpos), np.concatenate(cues, dtype=np.float32), remaining, supports
        )

    def save(self, path: Path) -> None:
        """Write an `.npz` file."""
        write_arrays(path, FORMAT_VERSION, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "References":
        """Read what `save` wrote."""
        arrays = read_arrays(path, FORMAT_VERSION)
        if arrays.keys() == {"qpos", "cues", "remaining"}:  # Version 1: no objects, one floor.
            arrays["cues"] = np.pad(arrays["cues"], [(0, 0), (0, 1)])
            arrays["supports"] = np.full((len(arrays["qpos"]), 7), np.nan)
        if arrays.keys() != cls.__annotations__.keys():
            raise InputError(f"{path} does not hold a tracker's references; delete it")
        return cls(**arrays)


def drives(backbone: Backbone, minutes: float, rng: np.random.Generator) -> Iterator[Take]:
    """About so many minutes of the planner under random commands, goals and styles.

    A third of the takes end as they would if the planner died: with the bridge's own stop.
    """
    for _ in trange(max(1, round(minutes * 4)), desc="planning", unit="take", mininterval=1):
        planner = Planner(backbone, seed=int(rng.integers(2**31)))
        command: Array | None = np.zeros(3)
        styled, jogs, change = rng.random() < 0.3, rng.random() < 0.35, rng.uniform(0.3, 1.5)
        pieces: list[Take] = []
        for now in np.arange(_DRIVE_PLANS) * TICKS_PER_PLAN * PERIOD:
            if pieces:
                planner.observe_odometry(ground_pose(pieces[-1][0][-1]), now)
            if now >= change:
                change = now + rng.uniform(0.4, 5.0)
                if styled and rng.random() < 0.5:
                    planner.set_style(rng.choice(list(planner.styles)))
                command = _draw_command(jogs, rng)
                if rng.random() < 0.08:
                    goal = ground_pose(pieces[-1][0][-1]) + rng.normal(size=3) * rng.random()
                    planner.set_goal([goal], now)
                    command, change = None, now + 4
            if command is not None:
                planner.set_velocity(command, now)
            reference = planner.tick(now)
            pieces.append(_played(reference, now, TICKS_PER_PLAN))
        if rng.random() < 1 / 3:
            pieces[-1] = _played(stopping(reference, now), now, round(3 / PERIOD))
        yield _joined(pieces)


def interactions(model: Path | None, minutes: float, rng: np.random.Generator) -> Iterator[Take]:
    """About so many minutes of the shipped objects' uses, each from the end of its approach."""
    ticks = minutes * 60 / PERIOD
    for name in cycle(_PRACTICE):
        if ticks <= 0:
            return
        take = _interaction(SHIPPED_TRIALS[name], model, int(rng.integers(_FIRST_SEED, 2**31)))
        ticks -= len(take.qpos)
        yield take


def _interaction(sizes: Sizes, model: Path | None, seed: int) -> Take:
    scenario, operate, pieces = random_scenario(sizes, seed), operator(), list[Take]()

    def record(stack: Stack, now: float) -> bool:
        pieces.append(_played(stack.reference, now, TICKS_PER_PLAN))
        if not any(done.marks for done in stack.interactions):
            del pieces[:-_LEAD_IN]
        return operate(stack, now)

    rollout(scenario, "none", seed, model, until=record)
    prop = scenario.objects[-1]
    return _joined(pieces)._replace(
        support=prop.boxes[0] if prop.type.mount is Mount.FLOOR else NO_SUPPORT
    )


def _joined(pieces: list[Take]) -> Take:
    return Take(
        np.vstack([take.qpos for take in pieces]), np.vstack([take.cues for take in pieces])
    )


def recorded(
    recordings: list[Recording], minutes: float, rng: np.random.Generator
) -> Iterator[Take]:
    """Up to about so many minutes of faultless stretches, from recordings that are not held out."""
    ticks = minutes * 60 / PERIOD
    for index in rng.permutation(len(recordings)):
        if ticks <= 0 or recordings[index].held_out:
            continue
        clip = recordings[index].load()
        edges = np.flatnonzero(np.diff(np.r_[False, clip.good, False])).reshape(-1, 2)
        for first, stop in edges[edges[:, 1] - edges[:, 0] >= _SHORTEST_CLIP][:1]:
            reference = Reference(0.0, clip.qpos[first:stop], clip.contacts[first:stop])
            # The look-ahead must not see the clip freeze at its end.
            count = int(min(reference.end - 0.45, 10) / PERIOD)
            ticks -= count
            yield _played(reference, 0.0, count)


def _draw_command(jogs: bool, rng: np.random.Generator) -> Array:
    command = rng.uniform(*_WALKING)
    if rng.random() < 0.45:  # A joystick is often at its stops, or on an axis.
        command = _WALKING[rng.integers(2, size=3), range(3)] * (rng.random(3) < 0.8)
    if jogs and rng.random() < 0.7:
        command[0] = rng.uniform(*_JOGGING)
    return command * (rng.random() > 0.22)


def _played(reference: Reference, now: float, ticks: int) -> Take:
    times = now + np.arange(ticks) * PERIOD
    return Take(reference.sample(times), Cues(reference).at(times))
