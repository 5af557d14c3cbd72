"""Retargets a folder of clips, with a cache, and judges which frames are fit to learn from."""

import csv
import hashlib
import io
import json
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening
from tqdm import tqdm

from g1_model import metrics
from g1_model.arrays import Array, finite_array
from g1_model.bvh import read_bvh
from g1_model.errors import InputError
from g1_model.files import read_arrays, replacing
from g1_model.footprints import planted_feet
from g1_model.formats import find_motions, read_file
from g1_model.kinematics import sole_points
from g1_model.motion import FORMAT_VERSION, FPS, Motion
from g1_model.retarget import ground, retarget

_RETARGETER_VERSION = 4  # Part of the cache's key: raise it when the retargeter's output changes.
_MIN_GOOD_SHARE, _MIN_GOOD_FRAMES = 0.4, 30
_ASSUMED = " (assumed)"
_REPORT_COLUMNS = [
    *("clip", "verdict", "reason", "read_as", "seconds", "good_share"),
    *("skate_cm_s", "penetration_cm", "max_joint_step_rad"),
]


@dataclass(frozen=True, eq=False)
class Clip:
    """G1 motion at 30 fps: `qpos [T, 36]`, `contacts [T, 4]` and which frames are `good [T]`."""

    qpos: Array
    contacts: Array
    good: Array


@dataclass(frozen=True)
class Recording:
    """An accepted clip, which stays on disk until it is needed.

    Attributes:
        source: The user's file.
        stored: Its retargeted copy.
        kind: The first word of its category in the manifest; empty without one.
    """

    source: Path
    stored: Path
    kind: str

    @property
    def held_out(self) -> bool:
        """Generated clips, and each subject whose number is 7 modulo 8, are never trained on."""
        subject = re.fullmatch(r"(\d+)_\d+", self.source.stem)
        return self.kind == "generated" or bool(subject and int(subject[1]) % 8 == 7)

    def load(self) -> Clip:
        """Read the retargeted clip."""
        arrays = read_arrays(self.stored, FORMAT_VERSION)
        return Clip(arrays["qpos"], arrays["contacts"], arrays["good"])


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


def load_corpus(folder: Path, run: Path) -> list[Recording]:
    """Retarget every motion file under `folder`, and return the accepted ones.

    Args:
        folder: Clips, and optionally `manifest.csv` with the column `path` and any of
            `category`, `fps` and `format`.
        run: Gets `retargeted/`, a cache by content, and `report.csv`, with each clip's verdict.
    """
    manifest, report = folder / "manifest.csv", run / "report.csv"
    paths = [
        path
        for path in find_motions(folder)
        if path != manifest and run.resolve() not in path.resolve().parents
    ]
    if not paths:
        raise InputError(f"{folder} holds no clips: expected files that `convert` reads")
    listed = _read_manifest(manifest)
    names = [path.relative_to(folder).as_posix() for path in paths]
    notes = [listed.get(name, {}) for name in names]
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = pool.map(partial(_judge, run / "retargeted"), paths, notes, chunksize=4)
        verdicts = list(tqdm(jobs, "retargeting", len(paths), unit="clip", mininterval=1))
    accepted = []
    with replacing(report) as target, target.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, _REPORT_COLUMNS)
        writer.writeheader()
        for path, name, note, (stored, row) in zip(paths, names, notes, verdicts, strict=True):
            recording = Recording(path, stored, note.get("category", "").split("/")[0].strip())
            verdict = "rejected" if row["reason"] else "held out" if recording.held_out else "train"
            # The leading "./" keeps a spreadsheet from reading a file's name as a formula.
            writer.writerow({"clip": f"./{name}", "verdict": verdict} | row)
            accepted += [] if row["reason"] else [recording]
    if assumed := sum(_ASSUMED in str(row.get("read_as")) for _, row in verdicts):
        print(
            f"The rate of {assumed} of {len(paths)} clips was assumed, as {report} shows. "
            f"{manifest} can give it, in the columns path and fps.",
            file=sys.stderr,
        )
    if not accepted:
        raise InputError(f"every clip in {folder} was rejected; {report} says why")
    return accepted


def _read_manifest(manifest: Path) -> dict[str, dict[str, str]]:
    """For each path, the cells of its row by column, in lower case."""
    if not manifest.exists():
        return {}
    text = manifest.read_text(encoding="utf-8-sig", errors="replace")
    for delimiter in ",;\t":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter)
        for row in rows:
            header = [cell.strip().lower() for cell in row]
            if "path" in header and {"category", "fps", "format"} & set(header):
                entries = [dict(zip(header, map(str.strip, cells), strict=False)) for cells in rows]
                return {
                    PureWindowsPath(entry["path"]).as_posix(): {k: entry[k].lower() for k in entry}
                    for entry in entries
                    if "path" in entry
                }
    raise InputError(f"{manifest} has no header with the columns path and category, fps or format")


def _read(path: Path, fps: str, format: str) -> tuple[Motion, Array, str]:
    """A clip on the floor at 30 fps, its contacts, and how it was read."""
    if path.suffix.lower() == ".bvh":
        return *retarget(read_bvh(path)), "bvh"
    rate = float(finite_array(fps.replace(",", "."), (), "the manifest's fps")) if fps else None
    reading = read_file(path, rate, format or None)
    how = f"{reading.format} at {reading.motion.fps:g} fps" + _ASSUMED * reading.fps_assumed
    return *ground(reading.motion), how


def _judge(cache: Path, path: Path, note: dict[str, str]) -> tuple[Path, dict[str, object]]:
    """Where the retargeted clip is stored, and its figures; `reason` is why it is rejected."""
    fps, format = note.get("fps", ""), note.get("format", "")
    files = sorted(path.glob("*.csv")) if path.is_dir() else [path]
    content = b"".join(map(Path.read_bytes, files)) + f"{fps}{format}".encode()
    key = hashlib.sha256(content).hexdigest()[:24]
    stored = cache / f"{key}-{_RETARGETER_VERSION}.npz"
    if not stored.exists():
        try:
            motion, contacts, how = _read(path, fps, format)
        except InputError as error:
            return stored, {"reason": f"unreadable: {error}"}
        faults = find_faults(motion.qpos, contacts)
        good, reason = good_frames(faults), ""
        if good.mean() < _MIN_GOOD_SHARE:
            reason = max(faults, key=lambda kind: faults[kind].sum())
        elif good.sum() < _MIN_GOOD_FRAMES:
            reason = "too short"
        row = {
            "reason": reason,
            "read_as": how,
            "seconds": round(motion.duration, 2),
            "good_share": round(good.mean(), 3),
            "skate_cm_s": round(100 * metrics.skate(motion), 2),
            "penetration_cm": round(100 * metrics.penetration(motion), 2),
            "max_joint_step_rad": round(np.abs(np.diff(motion.qpos[:, 7:], axis=0)).max(), 2),
        }
        motion.save(stored, contacts=contacts, good=good, report=json.dumps(row))
    return stored, json.loads(str(read_arrays(stored, FORMAT_VERSION)["report"]))
