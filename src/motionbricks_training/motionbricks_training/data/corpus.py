"""Retargets a folder of clips, with a cache, and judges which frames are fit to learn from."""

import csv
import hashlib
import os
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening
from tqdm import tqdm

from g1_model import metrics
from g1_model.arrays import Array
from g1_model.bvh import read_bvh
from g1_model.errors import InputError
from g1_model.files import read_arrays, replacing
from g1_model.footprints import planted_feet
from g1_model.kinematics import sole_points
from g1_model.motion import FORMAT_VERSION, FPS, Motion
from g1_model.retarget import ground, retarget

_RETARGETER_VERSION = 1  # Part of the cache's key: raise it when the retargeter's output changes.
_MIN_GOOD_SHARE, _MIN_GOOD_FRAMES = 0.4, 30
_REPORT_COLUMNS = [
    *("clip", "verdict", "reason", "split", "seconds", "good_share"),
    *("skate_cm_s", "penetration_cm", "max_joint_step_rad"),
]


@dataclass(frozen=True, eq=False)
class Clip:
    """G1 motion at 30 fps: `qpos [T, 36]`, `contacts [T, 4]` and which frames are `good [T]`."""

    name: str
    category: str
    qpos: Array
    contacts: Array
    good: Array

    @property
    def held_out(self) -> bool:
        """Generated clips, and each subject whose number is 7 modulo 8, are never trained on."""
        subject = re.fullmatch(r"(\d+)_\d+", Path(self.name).stem)
        return self.category.startswith("generated") or bool(subject and int(subject[1]) % 8 == 7)


def find_faults(qpos: Array, contacts: Array) -> dict[str, Array]:
    """For each kind of fault, the frames `[T]` that have it."""
    planted = planted_feet(contacts)
    slip = np.linalg.norm(np.gradient(sole_points(qpos), axis=0), axis=-1).min(axis=-1) * FPS
    step = np.abs(np.diff(qpos[:, 7:], axis=0, prepend=qpos[:1, 7:])).max(axis=1)
    upright = 1 - 2 * (qpos[:, 4] ** 2 + qpos[:, 5] ** 2)
    steady = binary_opening(planted, np.ones((3, 1)))
    return {
        "joint jump": step > 0.55,
        "not on flat ground": binary_opening(~planted.any(axis=1), np.ones(14)),
        "lying or crawling": (upright < 0.1) | (qpos[:, 2] < 0.3),
        "legs collide": metrics.leg_gap(qpos) < 0,
        "twisted foot": np.abs(qpos[:, [9, 15]]).max(axis=1) > 1.4,
        "foot slips": binary_opening((steady & (slip > 0.15)).any(axis=1), np.ones(3)),
    }


def good_frames(faults: dict[str, Array]) -> Array:
    """`[T]` the frames that are not at or next to a fault."""
    return ~binary_dilation(np.any(list(faults.values()), axis=0), iterations=2)


def load_corpus(folder: Path, cache: Path, report: Path) -> list[Clip]:
    """Retarget every `.bvh` and `.npz` under `folder`; return the accepted clips.

    Args:
        folder: Clips, and optionally `manifest.csv` with the columns `path` and `category`.
        cache: Where retargeted clips are kept, by content.
        report: A CSV file to write, with each clip's figures and verdict.
    """
    paths = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".bvh", ".npz") and cache.resolve() not in path.resolve().parents
    )
    if not paths:
        raise InputError(f"{folder} holds no .bvh or .npz clips")
    categories = _read_categories(folder / "manifest.csv")
    names = [path.relative_to(folder).as_posix() for path in paths]
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        kinds = [categories.get(name, "") for name in names]
        jobs = pool.map(partial(_judge, folder, cache), names, kinds, chunksize=4)
        results = list(tqdm(jobs, "retargeting", len(names), unit="clip", mininterval=1))
    with replacing(report) as path, path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, _REPORT_COLUMNS)
        writer.writeheader()
        writer.writerows(row for _, row in results)
    clips = [clip for clip, _ in results if clip]
    if not clips:
        raise InputError(f"every clip in {folder} was rejected; {report} says why")
    return clips


def _read_categories(manifest: Path) -> dict[str, str]:
    if not manifest.exists():
        return {}
    with manifest.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        rows = csv.DictReader(file, restval="")
        if not {"path", "category"} <= set(rows.fieldnames or ()):
            raise InputError(f"{manifest} must begin with the comma-separated header path,category")
        return {row["path"]: row["category"] for row in rows}


def _retarget_cached(path: Path, cache: Path) -> tuple[Motion, Array]:
    key = hashlib.sha256(path.read_bytes()).hexdigest()[:24]
    stored = cache / f"{key}-{_RETARGETER_VERSION}.npz"
    if not stored.exists():
        is_human = path.suffix.lower() == ".bvh"
        motion, contacts = retarget(read_bvh(path)) if is_human else ground(Motion.load(path))
        motion.save(stored, contacts=contacts)
    arrays = read_arrays(stored, FORMAT_VERSION)
    return Motion(arrays["qpos"]), arrays["contacts"]


def _judge(
    folder: Path, cache: Path, name: str, category: str
) -> tuple[Clip | None, dict[str, object]]:
    # The leading "./" keeps a spreadsheet from reading a file name as a formula.
    row: dict[str, object] = {"clip": f"./{name}", "verdict": "rejected"}
    try:
        motion, contacts = _retarget_cached(folder / name, cache)
    except InputError as error:
        return None, row | {"reason": f"unreadable: {error}"}
    faults = find_faults(motion.qpos, contacts)
    clip = Clip(name, category, motion.qpos, contacts, good_frames(faults))
    row |= {
        "seconds": round(motion.duration, 2),
        "good_share": round(clip.good.mean(), 3),
        "skate_cm_s": round(100 * metrics.skate(motion), 2),
        "penetration_cm": round(100 * metrics.penetration(motion), 2),
        "max_joint_step_rad": round(np.abs(np.diff(motion.qpos[:, 7:], axis=0)).max(), 2),
    }
    if clip.good.mean() < _MIN_GOOD_SHARE:
        return None, row | {"reason": max(faults, key=lambda kind: faults[kind].sum())}
    if clip.good.sum() < _MIN_GOOD_FRAMES:
        return None, row | {"reason": "too short"}
    return clip, row | {"verdict": "accepted", "split": "held out" if clip.held_out else "train"}
