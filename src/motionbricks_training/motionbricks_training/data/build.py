"""Turns a folder of clips into the tables that training reads, one clip in memory at a time."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from g1_model import robot
from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.files import read_arrays, replacing, write_arrays
from g1_model.footing import runs
from g1_model.kinematics import SKELETON
from g1_model.layout import MIN_FRAMES, POSTURE_COLUMNS
from g1_model.pose import split_pose
from motionbricks_training.data.corpus import Clip, load_corpus
from motionbricks_training.data.frames import FORMAT_VERSION, FRAME, START
from motionbricks_training.data.joystick import rehearsals, warps
from motionbricks_training.data.warp import path_velocity, smooth_path, stepping, stride_mean

# The share of training windows that each kind of clip gets. Any other kind counts as the last.
_SHARES = {"joystick": 0.3, "locomotion": 0.15, "style": 0.16, "interaction": 0.1, "": 0.29}
_KINDS = list(_SHARES)
_CELLS = 1024  # Of velocity, in each kind.
_MAX_MINUTES = 100_000


def prepare(clips: Path, run: Path, joystick_minutes: float, rehearsed: Path | None = None) -> str:
    """Bring `run/dataset` up to date with a folder of clips, and say what it holds.

    Args:
        clips: As for `load_corpus`.
        run: The run's folder.
        joystick_minutes: How much joystick locomotion to add to the recordings.
        rehearsed: A graph whose own locomotion is added, so that fine-tuning does not forget it.
            Without one, the recordings' walks are warped.
    """
    if not 0 <= joystick_minutes <= _MAX_MINUTES:
        raise InputError(f"{joystick_minutes} minutes to add; expected 0 to {_MAX_MINUTES}")
    accepted = load_corpus(clips, run)
    training = [recording for recording in accepted if not recording.held_out]
    if not training:
        raise InputError("every accepted clip is held out, so there is nothing to train on")
    inputs = [(item.stored.name, item.kind) for item in training], joystick_minutes, bool(rehearsed)
    key, folder = hashlib.sha256(repr(inputs).encode()).hexdigest(), run / "dataset"
    constants = folder / "robot.npz"
    if not constants.exists() or str(read_arrays(constants, FORMAT_VERSION)["key"]) != key:
        constants.unlink(missing_ok=True)
        rng = np.random.default_rng(0)
        added = (
            rehearsals(rehearsed, joystick_minutes, rng)
            if rehearsed
            else warps(training, joystick_minutes, rng)
        )
        recorded = ((item.kind, item.load(), None) for item in training)
        _write_tables(
            folder, chain(recorded, (("joystick", clip, path) for clip, path in added)), rng
        )
        write_arrays(
            constants,
            FORMAT_VERSION,
            key=key,
            placements=SKELETON.placements,
            axes=SKELETON.axes,
            sole_points=robot.SOLE_POINTS,
            mirror_order=robot.MIRROR_ORDER,
            mirror_signs=robot.MIRROR_SIGNS,
        )
    minutes = (folder / "frames.bin").stat().st_size / FRAME.itemsize / 1800
    return (
        f"{len(training)} clips to train on ({minutes:.0f} minutes with joystick locomotion) and "
        f"{len(accepted) - len(training)} held out. {run / 'report.csv'} names the rejected ones."
    )


def _stretches(clip: Clip, path: Array | None) -> Iterator[Array]:
    """Rows of `FRAME`, for each stretch of good frames."""
    ground, body = split_pose(clip.qpos)
    if path is None:
        path = smooth_path(ground)
    rows = np.empty(len(ground), FRAME)
    rows["ground"], rows["sway"], rows["body"] = ground, ground - path, body
    rows["velocity"], rows["contacts"] = path_velocity(path), clip.contacts
    rows["stepping"] = stepping(clip.contacts)[:, None]
    rows["posture"] = stride_mean(body)[:, POSTURE_COLUMNS]
    return (rows[start:stop] for start, stop in runs(clip.good) if stop - start > 2 * MIN_FRAMES)


def _velocity_cells(rows: Array) -> Array:
    """The cell of each frame at which a window can begin."""
    velocity = rows["velocity"][:-MIN_FRAMES]
    cells = np.clip(np.round(abs(velocity) / [0.4, 0.3, 0.6]), 0, 7).astype(int)
    return cells @ [1, 8, 64] + 512 * (velocity[:, 0] < -0.2)


def _write_tables(
    folder: Path, clips: Iterable[tuple[str, Clip, Array | None]], rng: np.random.Generator
) -> None:
    counts, lengths = np.zeros((len(_KINDS), _CELLS)), []
    with replacing(folder / "frames.bin") as target, target.open("wb") as file:
        for name, clip, path in clips:
            kind = _KINDS.index(name if name in _KINDS else "")
            for rows in _stretches(clip, path):
                rows.tofile(file)
                lengths.append((kind, len(rows)))
                counts[kind] += np.bincount(_velocity_cells(rows), minlength=_CELLS)
    if not lengths:
        raise InputError(f"no clip has more than {2 * MIN_FRAMES} good frames in a row")
    # Recordings mostly stand still, so their rare velocities are favoured.
    odds = (counts + 1000) ** -0.3
    odds[0] = 1
    totals = (odds * counts).sum(axis=1)
    shares = np.array(list(_SHARES.values())) * (totals > 0)
    if not shares[1:-1].any():  # Clips without categories stand for every kind of recording.
        shares[-1] = (1 - _SHARES["joystick"]) * (totals[-1] > 0)
    repeats = odds * (shares / shares.sum() * counts.sum() / np.maximum(totals, 1e-9))[:, None]
    with (
        (folder / "frames.bin").open("rb") as frames,
        replacing(folder / "starts.bin") as target,
        target.open("wb") as file,
    ):
        first = 0
        for kind, length in lengths:
            cells = _velocity_cells(np.fromfile(frames, FRAME, length))
            offsets = np.repeat(np.arange(len(cells)), rng.poisson(repeats[kind, cells]))
            starts = np.empty(len(offsets), START)
            starts["row"], starts["room"], starts["warped"] = (
                first + offsets,
                length - offsets,
                kind == 0,
            )
            starts.tofile(file)
            first += length
