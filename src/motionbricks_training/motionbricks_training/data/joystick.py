"""Locomotion over the whole command range, to add to the recordings."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import trange

from g1_model.arrays import Array
from g1_model.layout import POSTURE_COLUMNS
from g1_model.pose import split_pose
from motionbricks_planner import Backbone, Planner
from motionbricks_training.data.corpus import Clip, Recording, find_faults, good_frames
from motionbricks_training.data.warp import as_gait, stride_mean, warp

_MAX_SOURCES = 2000  # Clips held in memory.
_EDGE = 10  # Frames at each end of a warp, whose first and last swing are cut short.


def warps(
    recordings: list[Recording], minutes: float, rng: np.random.Generator
) -> Iterator[tuple[Clip, Array]]:
    """About so many minutes of the recorded walks and runs, re-aimed; each with its path."""

    def some(items: list[Recording]) -> Iterator[Clip]:
        return (items[index].load() for index in rng.permutation(len(items))[:_MAX_SOURCES])

    candidates = [item for item in recordings if item.kind in ("locomotion", "")]
    gaits = [gait for clip in some(candidates) if (gait := as_gait(clip))]
    if not gaits:
        return
    bodies = [stride_mean(split_pose(clip.qpos)[1])[clip.good][::30] for clip in some(recordings)]
    postures = np.concatenate(bodies)[:, POSTURE_COLUMNS]
    upright = (abs(postures[:, [1, 3, 4]]).max(axis=1) < 0.25) & (postures[:, 2] < 0.6)
    postures = postures[upright] if upright.any() else postures
    odds = np.array(
        [len(gait.speed) + 150 * np.abs(np.diff(gait.activity)).sum() for gait in gaits]
    )
    for _ in trange(int(minutes * 8), desc="warping", unit="clip", mininterval=1):
        clip, path = warp(gaits[rng.choice(len(gaits), p=odds / odds.sum())], postures, rng)
        clip.good[:_EDGE] = clip.good[-_EDGE:] = False
        yield clip, path


def rehearsals(
    model: Path, minutes: float, rng: np.random.Generator
) -> Iterator[tuple[Clip, None]]:
    """So many minutes of a trained model's own locomotion, under random commands and styles."""
    backbone = Backbone.load(model)
    for _ in trange(int(minutes * 3), desc="rehearsing", unit="clip", mininterval=1):
        planner, command, played = Planner(backbone), np.zeros(3), []
        for now in np.arange(200) / 10:
            if rng.random() < 0.04:
                command = rng.uniform([-0.8, -0.5, -1.5], [2.5, 0.5, 1.5]) * (rng.random(3) < 0.6)
                planner.set_style(
                    rng.choice(list(planner.styles)) if rng.random() < 0.5 else "walk"
                )
            planner.set_velocity(command, now)
            reference = planner.tick(now)
            played.append((reference.qpos[:3], reference.contacts[:3]))
        qpos, contacts = map(np.concatenate, zip(*played, strict=True))
        yield Clip(qpos, contacts, good_frames(find_faults(qpos, contacts))), None
