"""Turns accepted clips into the memory-mapped frame tables that training reads."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import trange

from g1_model import robot
from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.files import replacing, write_arrays
from g1_model.footing import runs
from g1_model.kinematics import SKELETON
from g1_model.layout import MIN_FRAMES, POSTURE_COLUMNS
from motionbricks_planner.features import split_pose
from motionbricks_training.data.corpus import Clip
from motionbricks_training.data.frames import FORMAT_VERSION, FRAME, START
from motionbricks_training.data.warp import (
    as_gait,
    path_velocity,
    smooth_path,
    stepping,
    stride_mean,
    warp,
)

# The share of training windows that each kind of clip gets, by its category's first word.
_SHARES = {"warped": 0.46, "locomotion": 0.28, "style": 0.12, "interaction": 0.06, "": 0.08}
_EDGE = 10  # Frames at each end of a warp, whose first and last swing are cut short.


def build_dataset(clips: list[Clip], folder: Path, warp_minutes: float, seed: int = 0) -> None:
    """Write the tables `train` and `held_out`, and the robot's constants, into `folder`."""
    rng = np.random.default_rng(seed)
    training = [clip for clip in clips if not clip.held_out]
    if not training:
        raise InputError("every accepted clip is held out, so there is nothing to train on")
    _write_table(
        folder, "train", [*_recorded(training), *_warped(training, warp_minutes, rng)], rng
    )
    _write_table(folder, "held_out", list(_recorded([c for c in clips if c.held_out])), rng)
    write_arrays(
        folder / "robot.npz",
        FORMAT_VERSION,
        placements=SKELETON.placements,
        axes=SKELETON.axes,
        sole_points=robot.SOLE_POINTS,
        mirror_order=robot.MIRROR_ORDER,
        mirror_signs=robot.MIRROR_SIGNS,
    )


def _rows(clip: Clip, path: Array | None = None) -> Iterator[tuple[str, Array]]:
    """The clip's kind, and its rows, for each stretch of good frames."""
    kind = clip.category.split("/")[0].lower()
    ground, body = split_pose(clip.qpos)
    if path is None:
        path = smooth_path(ground)
    rows = np.empty(len(ground), FRAME)
    rows["ground"], rows["sway"], rows["body"] = ground, ground - path, body
    rows["velocity"], rows["contacts"] = path_velocity(path), clip.contacts
    rows["stepping"] = stepping(clip.contacts)[:, None]
    rows["posture"] = stride_mean(body)[:, POSTURE_COLUMNS]
    for start, stop in runs(clip.good):
        if stop - start > 2 * MIN_FRAMES:
            yield kind if kind in _SHARES else "", rows[start:stop]


def _recorded(clips: list[Clip]) -> Iterator[tuple[str, Array]]:
    for clip in clips:
        yield from _rows(clip)


def _warped(
    clips: list[Clip], minutes: float, rng: np.random.Generator
) -> Iterator[tuple[str, Array]]:
    candidates = [clip for clip in clips if clip.category.lower().startswith("locomotion")]
    gaits = [gait for clip in candidates if (gait := as_gait(clip))]
    if not gaits:
        return
    postures = np.concatenate(
        [stride_mean(split_pose(clip.qpos)[1])[clip.good][::30, POSTURE_COLUMNS] for clip in clips]
    )
    postures = postures[(abs(postures[:, [1, 3, 4]]).max(axis=1) < 0.25) & (postures[:, 2] < 0.6)]
    odds = np.array(
        [len(gait.speed) + 150 * np.abs(np.diff(gait.activity)).sum() for gait in gaits]
    )
    for _ in trange(int(minutes * 8), desc="warping", unit="clip", mininterval=1):
        clip, path = warp(gaits[rng.choice(len(gaits), p=odds / odds.sum())], postures, rng)
        clip.good[:_EDGE] = clip.good[-_EDGE:] = False
        yield from _rows(clip, path)


def _write_table(
    folder: Path, name: str, stretches: list[tuple[str, Array]], rng: np.random.Generator
) -> None:
    frames = np.concatenate([np.empty(0, FRAME), *(rows for _, rows in stretches)])
    starts = np.empty(len(frames), START)
    if stretches:
        room = np.concatenate([np.arange(len(rows), 0, -1) for _, rows in stretches])
        kinds = np.concatenate([np.full(len(r), list(_SHARES).index(k)) for k, r in stretches])
        odds = _velocity_balance(frames["velocity"], kinds) * (room > MIN_FRAMES)
        odds *= np.array(list(_SHARES.values()))[kinds] / np.bincount(kinds, odds)[kinds]
        starts["row"] = rng.choice(len(frames), len(frames), p=odds / odds.sum())
        starts["room"] = room[starts["row"]]
        starts["warped"] = kinds[starts["row"]] == 0
    for suffix, table in (("frames", frames), ("starts", starts)):
        with replacing(folder / f"{name}_{suffix}.npy") as path:
            np.save(path, table)


def _velocity_balance(velocity: Array, kinds: Array) -> Array:
    """`[N]` weights that favour rare velocities in recordings, which mostly stand still."""
    cells = np.clip(np.round(abs(velocity) / [0.4, 0.3, 0.6]), 0, 7).astype(int)
    cell = cells @ [1, 8, 64] + 512 * (velocity[:, 0] < -0.2) + 1024 * kinds
    return np.where(kinds == 0, 1, (np.bincount(cell)[cell] + 1000.0) ** -0.3)
