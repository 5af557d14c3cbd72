"""The motion that the tracker practises: a row for each control tick."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import trange

from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.files import read_arrays, write_arrays
from g1_model.pose import ground_pose
from g1_model.reference import Reference
from g1_tracking_bridge import PERIOD
from g1_tracking_bridge.trackers.builtin_cues import Cues
from g1_tracking_bridge.trackers.builtin_io import FORMAT_VERSION
from g1_tracking_bridge.transitions import stopping
from motionbricks_planner import Backbone, Planner
from motionbricks_training.data.corpus import Recording

_TICKS_PER_PLAN = 5
_DRIVE_PLANS = 150  # 15 s
_WALKING = np.array([[-0.7, -0.45, -1.3], [1.35, 0.45, 1.3]])  # A little beyond the envelope.
_JOGGING = (1.3, 2.3)  # m/s
_SHORTEST_CLIP = 60  # frames

Take = tuple[Array, Array]  # Poses `[T, 36]` and their cues `[T, C]`, a tick apart.


@dataclass(frozen=True, eq=False)
class References:
    """Takes, end to end.

    Attributes:
        qpos: `[T, 36]` the pose at each tick.
        cues: `[T, C]` what the tracker was told then, with the future as it stood then.
        remaining: `[T]` how many rows of the same take follow.
    """

    qpos: Array
    cues: Array
    remaining: Array

    @classmethod
    def join(cls, takes: Iterable[Take]) -> "References":
        """Put at least one take together."""
        qpos, cues = zip(*takes, strict=True)
        remaining = np.concatenate([np.arange(len(take))[::-1] for take in qpos])
        return cls(np.concatenate(qpos), np.concatenate(cues, dtype=np.float32), remaining)

    def save(self, path: Path) -> None:
        """Write an `.npz` file."""
        write_arrays(path, FORMAT_VERSION, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "References":
        """Read what `save` wrote."""
        arrays = read_arrays(path, FORMAT_VERSION)
        if arrays.keys() != {"qpos", "cues", "remaining"}:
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
        for now in np.arange(_DRIVE_PLANS) * _TICKS_PER_PLAN * PERIOD:
            if pieces:
                planner.observe_odometry(ground_pose(pieces[-1][0][-1]), now)
            if now >= change:
                change = now + rng.uniform(0.4, 4.0)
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
            pieces.append(_played(reference, now, _TICKS_PER_PLAN))
        if rng.random() < 1 / 3:
            pieces[-1] = _played(stopping(reference, now), now, round(3 / PERIOD))
        qpos, cues = map(np.concatenate, zip(*pieces, strict=True))
        yield qpos, cues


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
    if rng.random() < 0.25:  # A joystick is often at its stops, or on an axis.
        command = _WALKING[rng.integers(2, size=3), range(3)] * (rng.random(3) < 0.6)
    if jogs and rng.random() < 0.7:
        command[0] = rng.uniform(*_JOGGING)
    return command * (rng.random() > 0.22)


def _played(reference: Reference, now: float, ticks: int) -> Take:
    times = now + np.arange(ticks) * PERIOD
    return reference.sample(times), Cues(reference).at(times)
